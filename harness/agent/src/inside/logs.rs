//! This machine's logs, read where they lie.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::print;
use super::supervisor;
use crate::protocol::{AUDIT_LOG, Call, DISK_PLUGIN, DISK_SERVER, Log, standing_file};

const PODS: &str = "/var/log/pods";

/// Of a longer log, only the end is saved.
const MOST_BYTES: u64 = 8 << 20;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path()).collect();
    paths.sort();
    paths
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The log files of a pod's containers, each with its container's name.
pub fn of_pod(folder_name: &str) -> Vec<(String, PathBuf)> {
    let files = |container: PathBuf| {
        let logs = entries(&container).into_iter().filter(|log| log.extension() == Some("log".as_ref()));
        logs.map(move |log| (file_name(&container), log))
    };
    entries(&Path::new(PODS).join(folder_name)).into_iter().flat_map(files).collect()
}

fn read_from(path: &Path, offset: u64) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn ending(path: &Path) -> Option<String> {
    let start = fs::metadata(path).ok()?.len().saturating_sub(MOST_BYTES);
    Some(String::from_utf8_lossy_owned(read_from(path, start).ok()?))
}

pub fn print_all() -> Result<()> {
    let mut logs: BTreeMap<String, String> = BTreeMap::new();
    for (name, units) in [("kubelet", "-ukubelet"), ("containerd", "-ucontainerd"), ("systemd", "-tsystemd")]
    {
        // `--merge`, because each boot has a machine id of its own.
        let journal = Call::new(["journalctl", "--merge", "-q", "-n40000", "-oshort-iso-precise", units]);
        logs.extend(journal.run().ok().map(|text| (name.to_owned(), text)));
    }
    for (name, path) in [("etcd", supervisor::LOG), ("audit", AUDIT_LOG)] {
        logs.extend(ending(Path::new(path)).map(|text| (name.to_owned(), text)));
    }
    for (name, daemon) in [("disks", DISK_SERVER), ("disk-plugin", DISK_PLUGIN)] {
        logs.extend(ending(&standing_file(daemon).with_extension("log")).map(|text| (name.to_owned(), text)));
    }
    for pod in entries(Path::new(PODS)).iter().map(|folder| file_name(folder)) {
        let without_uid = pod.rsplit_once('_').map_or(pod.as_str(), |(name, _)| name);
        for (container, file) in of_pod(&pod) {
            logs.entry(format!("{without_uid}_{container}")).or_default().extend(ending(&file));
        }
    }
    let mut logs = logs.into_iter().filter(|(_, text)| !text.is_empty());
    logs.try_for_each(|(name, text)| print(&Log { name, text }))
}

/// Follows growing files. Files that it first meets later are read from their start.
#[derive(Default)]
pub struct Tail(BTreeMap<PathBuf, u64>);

impl Tail {
    pub fn from_the_end_of(files: &[PathBuf]) -> Self {
        let length = |file: &PathBuf| Some((file.clone(), fs::metadata(file).ok()?.len()));
        Self(files.iter().filter_map(length).collect())
    }

    pub fn pass_over(&mut self, files: &[PathBuf]) {
        self.0.extend(Self::from_the_end_of(files).0);
    }

    /// The whole lines added since the last call.
    pub fn new_lines(&mut self, files: &[PathBuf]) -> Vec<String> {
        let mut lines = Vec::new();
        for file in files {
            let offset = self.0.entry(file.clone()).or_default();
            let was_rotated = fs::metadata(file).is_ok_and(|now| now.len() < *offset);
            *offset = if was_rotated { 0 } else { *offset };
            let mut bytes = read_from(file, *offset).unwrap_or_default();
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
            *offset += bytes.len() as u64;
            lines.extend(String::from_utf8_lossy(&bytes).lines().map(str::to_owned));
        }
        lines
    }
}
