//! Telling that files have changed. They are polled, since editors replace them and clusters use up inotify.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Of the files in folders, only this many are followed.
const MOST_FILES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: (i64, i64),
}

/// By each file's real path. A file that is missing has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamps(BTreeMap<PathBuf, Stamp>);

/// An editor's backup or lock, or a tool's own folder.
fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"#") || name.ends_with(b"~")
}

impl Stamps {
    /// Of these files, and of all in these folders but what is `ignored` there.
    pub fn of(paths: &[PathBuf], ignored: &[PathBuf]) -> Self {
        let real =
            |paths: &[PathBuf]| Vec::from_iter(paths.iter().filter_map(|path| path.canonicalize().ok()));
        let (mut waiting, ignored, mut stamps) = (real(paths), real(ignored), BTreeMap::new());
        while let Some(path) = waiting.pop() {
            let Ok(found) = fs::metadata(&path) else { continue };
            if found.is_file() {
                let modified = (found.mtime(), found.mtime_nsec());
                stamps.insert(path, Stamp { inode: found.ino(), length: found.len(), modified });
            } else if !path.is_symlink() && stamps.len() + waiting.len() < MOST_FILES {
                let inside = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
                waiting.extend(inside.filter(|path| !is_clutter(path) && !ignored.contains(path)));
            }
        }
        Self(stamps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_changes_with_its_files_but_not_with_clutter_or_what_is_ignored() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        let stamps = || Stamps::of(&[path("."), path("absent")], &[path("out")]);
        ["deep", "out"].into_iter().for_each(|folder| fs::create_dir(path(folder)).unwrap());
        std::os::unix::fs::symlink(root.path(), path("deep/circle")).unwrap();
        for (name, matters) in [
            ("deep/a.yaml", true),
            ("deep/a.yaml", true),
            (".a.swp", false),
            ("a.yaml~", false),
            ("out/1", false),
        ] {
            let before = stamps();
            fs::write(path("draft"), "same").and_then(|()| fs::rename(path("draft"), path(name))).unwrap();
            assert_eq!(stamps() != before, matters, "{name}");
        }
    }
}
