//! An output folder that has files in it already.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files::{JSON_FILE, JUNIT_FILE, PAGE_FILE, SUMMARY_FILE};

/// Each file of a report, with a text that every release has put in it.
const MARKS: [(&str, &str); 4] = [
    (JSON_FILE, "\"planned\":"),
    (JUNIT_FILE, "<testsuites name=\"unkind\""),
    (SUMMARY_FILE, "## unkind: "),
    (PAGE_FILE, "<title>unkind: "),
];

/// The files of an earlier report. Somebody else's file under one of their names is an error.
pub fn earlier_report(out: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (name, mark) in MARKS {
        let path = out.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            read => read.with_context(|| format!("reading {}", path.display()))?,
        };
        let is_ours = bytes.is_empty() || String::from_utf8_lossy(&bytes).contains(mark);
        ensure!(
            is_ours,
            "unkind did not write {}, and will not replace it; choose another folder",
            path.display()
        );
        files.push(path);
    }
    Ok(files)
}

/// If the new runs were killed, the old report would pass for theirs.
pub fn remove_earlier_report(out: &Path) -> Result<()> {
    let remove =
        |path: &PathBuf| fs::remove_file(path).with_context(|| format!("removing {}", path.display()));
    earlier_report(out)?.iter().try_for_each(remove)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::suite::Report;

    #[test]
    fn a_report_is_removed_whole_unless_one_of_its_files_is_somebody_elses() {
        let out = tempfile::tempdir().unwrap();
        let count = || fs::read_dir(&out).unwrap().count();
        for (name, _) in MARKS {
            Report::new(Vec::new(), None, 0).write(out.path()).unwrap();
            fs::write(out.path().join(name), "mine").unwrap();
            assert!(remove_earlier_report(out.path()).unwrap_err().to_string().contains(name));
            assert_eq!((count(), fs::read_to_string(out.path().join(name)).unwrap().as_str()), (4, "mine"));
            fs::remove_file(out.path().join(name)).unwrap();
            remove_earlier_report(out.path()).unwrap();
            assert_eq!(count(), 0);
        }
    }
}
