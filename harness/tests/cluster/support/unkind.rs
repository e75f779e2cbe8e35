//! Invoking the binary, with the private engine and the ordinary state folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::files::{fixture, only_entry, repository};
use super::process::{Launch, Transcript};

pub const BINARY: &str = env!("CARGO_BIN_EXE_unkind");

pub fn unkind(verb: &str) -> Command {
    let absent = Path::new(env!("CARGO_TARGET_TMPDIR")).join("absent.sock");
    let mut command = Command::new(BINARY);
    command.arg(verb).current_dir(repository()).env("NO_COLOR", "1");
    command.env("DOCKER_HOST", format!("unix://{}", absent.display())).env_remove("DOCKER_CONTEXT");
    command
}

pub fn run(scenario: impl AsRef<Path>, out: &Path) -> Command {
    let mut command = unkind("run");
    command.arg(scenario.as_ref()).args(["--source", "packages", "--out"]).arg(out);
    command
}

pub fn prepare(scenario: impl AsRef<Path>) -> Command {
    let mut command = unkind("prepare");
    command.arg(scenario.as_ref()).args(["--source", "packages"]);
    command
}

/// The state folder, with the private engine and all that a single node needs in it.
pub fn prepared_home() -> PathBuf {
    const LEAD: &str = "everything is prepared, in ";
    let said = prepare(fixture("healthy.yaml")).exits(0);
    said.line_with(LEAD).split_once(LEAD).unwrap().1.into()
}

/// The private engine's unpacked packages.
pub fn engine_parts(home: &Path) -> PathBuf {
    only_entry(&home.join("parts"), "docker-")
}

pub fn ps() -> Transcript {
    unkind("ps").exits(0)
}

#[track_caller]
pub fn assert_nothing_is_left(after: &Transcript) {
    let listed = ps().stdout;
    assert!(listed.is_empty(), "these are left:\n{listed}after\n{after}");
}

/// The right to boot clusters. Tests take turns, or they would starve each other's probes and see
/// each other's containers in `ps`.
pub struct Turn {
    _lock: MutexGuard<'static, ()>,
}

impl Turn {
    pub fn take() -> Self {
        static CLUSTERS: Mutex<()> = Mutex::new(());
        Self { _lock: CLUSTERS.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}

impl Drop for Turn {
    /// What a failed test leaves must not fail the next.
    fn drop(&mut self) {
        if std::thread::panicking() {
            // On a thread of its own, since a second panic on this one would abort every test.
            let _ = std::thread::spawn(|| unkind("clean").arg("--kept").exits(0)).join();
        }
    }
}
