//! The scenarios, shapes and recipes that are built into the binary.

use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

pub static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../scenarios");

pub static CLUSTERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../clusters");

/// Only its digest is used, by which a harness knows an agent that was built elsewhere.
pub static AGENT_SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/agent/src");

pub fn shape(name: &str) -> Option<&'static str> {
    let file = CLUSTERS.files().find(|file| file.path().file_stem() == Some(name.as_ref()))?;
    file.contents_utf8()
}

pub fn shapes() -> Vec<String> {
    CLUSTERS.files().map(|file| stem(file.path())).collect()
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The name and the bytes of every built-in file under a folder.
pub fn contents<'a>(folder: &'a Dir<'a>) -> Vec<&'a [u8]> {
    let of = |entry: &'a DirEntry<'a>| match entry {
        DirEntry::Dir(inner) => contents(inner),
        DirEntry::File(file) => vec![file.path().as_os_str().as_encoded_bytes(), file.contents()],
    };
    folder.entries().iter().flat_map(of).collect()
}
