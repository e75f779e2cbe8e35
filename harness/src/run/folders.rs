//! Naming and making the folders that runs land in.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use unkind_core::vocabulary::{Release, Settings};

/// In characters, each of up to four bytes, under a limit of 255 bytes for a name.
const LONGEST: usize = 60;
const NAMESAKES: usize = 10_000;

pub fn run_name(scenario: &str, Release { kubernetes, etcd }: &Release, settings: &Settings) -> String {
    let settings: String = settings.iter().map(|(name, value)| format!("-{name}-{value}")).collect();
    path_safe(&format!("{scenario}-{kubernetes}-etcd-{etcd}{settings}"))
}

fn path_safe(text: &str) -> String {
    let safe = |c: char| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    text.trim_start_matches(['.', '-']).chars().map(safe).take(LONGEST).collect()
}

/// Makes a folder that nobody else has made, adding a number to the name if it must.
pub fn fresh(parent: &Path, name: &str) -> Result<PathBuf> {
    for number in 1..=NAMESAKES {
        let path = parent.join(if number == 1 { name.to_owned() } else { format!("{name}-{number}") });
        match std::fs::create_dir(&path) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).with_context(|| format!("creating {}", path.display())),
        }
    }
    bail!("{} has {NAMESAKES} folders called {name}; choose another `--out`", parent.display())
}

/// The output folder, made and shown to be writable.
pub fn output(asked: Option<&Path>) -> Result<PathBuf> {
    let folder = asked.unwrap_or(Path::new("reports"));
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    match asked {
        Some(_) => Ok(folder.to_owned()),
        None => fresh(folder, &jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ").to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(path_safe("../a; b/сеть"), "_a__b_сеть");
        assert_eq!(path_safe(&"x".repeat(500)).len(), LONGEST);
    }

    #[test]
    fn namesakes_get_folders_of_their_own() {
        let parent = tempfile::tempdir().unwrap();
        assert!(fresh(parent.path(), "run").unwrap().ends_with("run"));
        assert!(fresh(parent.path(), "run").unwrap().ends_with("run-2"));
    }
}
