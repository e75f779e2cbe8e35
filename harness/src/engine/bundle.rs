//! The agent as a folder: a Linux build of this program with all that it links, so that it runs in any image.
//!
//! Where the engine can run this very binary, the folder is made from it. Elsewhere, as on a Mac, one that
//! `unkind pack-agent` made on Linux must lie beside it.

use std::cmp::Reverse;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use unkind_agent::protocol::AGENT_COMMAND;
use unkind_agent::wait::seconds;

use crate::local::built_in::{AGENT_SOURCE, contents};
use crate::local::{Home, Platform, Program, digest, make_executable, once, open_to_all};

/// Still this binary after a rebuild has replaced its file.
const RUNNING: &str = "/proc/self/exe";
const LOADER: &str = "ld.so";
const KEPT: usize = 5;
/// The file that says what a folder was built from and for.
const STAMP: &str = "stamp";
/// Names a packed agent, to be used whatever the engine is.
const PACKED_VARIABLE: &str = "UNKIND_AGENT";

pub async fn prepare(home: &Home, platform: Platform) -> Result<PathBuf> {
    let packed = match std::env::var_os(PACKED_VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(folder) => Some(PathBuf::from(folder)),
        None if platform == Platform::HOST => None,
        None => Some(std::env::current_exe()?.canonicalize()?.with_file_name("agent")),
    };
    packed.iter().try_for_each(|folder| check(folder, platform))?;
    let binary = packed.as_ref().map_or(RUNNING.into(), |folder| folder.join("unkind"));
    let binary = fs::metadata(&binary).with_context(|| format!("cannot read {}", binary.display()))?;
    let identity = format!("{} {} {}", binary.len(), binary.mtime(), binary.mtime_nsec());
    let name = digest(&[identity.as_bytes()]);
    let made = once(home, "agents", &name, |draft| async move {
        prune(&home.folder("agents")?)?;
        match packed {
            Some(folder) => copy(&folder, &draft.out),
            None => fill(&draft.out).await,
        }
    });
    made.await.context("cannot prepare the agent")
}

/// Writes this binary as an agent, for a harness on another platform.
pub async fn pack(folder: &Path) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "only a Linux build can be the agent");
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let is_free = folder.join(STAMP).exists() || fs::read_dir(folder)?.next().is_none();
    ensure!(is_free, "{} holds other files; name an empty folder", folder.display());
    fill(folder).await?;
    open_to_all(folder)
}

fn stamp(platform: Platform) -> String {
    format!(
        "unkind {} for {platform}, from {}\n",
        env!("CARGO_PKG_VERSION"),
        digest(&contents(&AGENT_SOURCE))
    )
}

/// An agent from other sources might misread its tasks.
fn check(folder: &Path, platform: Platform) -> Result<()> {
    let cure = "A release archive has it beside the binary, and in a checkout `just agent` builds it";
    let (place, wanted) = (folder.display(), stamp(platform));
    let found = fs::read_to_string(folder.join(STAMP)).map_err(|_| {
        anyhow!("the engine needs an agent for {platform}, and there is none in {place}. {cure}")
    })?;
    ensure!(found == wanted, "{place} holds {}, but {} is needed. {cure}", found.trim(), wanted.trim());
    Ok(())
}

fn copy(packed: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(packed)? {
        let entry = entry?;
        fs::copy(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}

async fn fill(folder: &Path) -> Result<()> {
    fs::copy(RUNNING, folder.join("unkind"))?;
    let listing = Program::new("ldd").arg(folder.join("unkind")).run().await?;
    for (name, path) in libraries(&listing) {
        fs::copy(path, folder.join(name)).with_context(|| format!("cannot copy {path}"))?;
    }
    ensure!(folder.join(LOADER).exists(), "`ldd` names no loader; build unkind for a `-gnu` target");
    fs::write(folder.join(STAMP), stamp(Platform::HOST))?;
    let script = folder.join("agent");
    fs::write(&script, format!("#!/bin/sh\nexec {} \"$@\"\n", AGENT_COMMAND.join(" ")))?;
    make_executable(&script)
}

/// Each file that `ldd` lists: its name in the bundle, and its path here.
fn libraries(listing: &str) -> Vec<(&str, &str)> {
    let files = listing.lines().filter_map(|line| {
        let (entry, _address) = line.trim().rsplit_once(" (")?;
        let (name, path) = entry.split_once(" => ").unwrap_or((entry, entry));
        let name = name.rsplit('/').next()?;
        path.starts_with('/').then_some((if name.starts_with("ld-") { LOADER } else { name }, path))
    });
    files.collect()
}

/// Spares recent bundles, which a running cluster may have mounted.
fn prune(folder: &Path) -> Result<()> {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut bundles: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    bundles.sort_by_key(|(made, _)| Reverse(*made));
    for (made, path) in bundles.into_iter().skip(KEPT) {
        if made.elapsed().is_ok_and(|age| age > seconds(24 * 3600)) {
            let _ = fs::remove_dir_all(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_agent_must_be_there_and_be_for_the_engines_processor() {
        let folder = tempfile::tempdir().unwrap();
        let [x86, arm] = ["amd64", "arm64"].map(|cpu| Platform::of_engine("linux", cpu).unwrap());
        let refusal = |platform| check(folder.path(), platform).unwrap_err().to_string();
        assert!(refusal(arm).contains("an agent for linux-arm64, and there is none"));
        fs::write(folder.path().join(STAMP), stamp(x86)).unwrap();
        assert!(refusal(arm).contains("for linux-amd64"));
        check(folder.path(), x86).unwrap();
    }

    #[test]
    fn the_loader_is_renamed_and_the_kernels_library_left_out() {
        let listing =
            "\tlinux-vdso.so.1 (0x1)\n\tlibc.so.6 => /lib/libc.so.6 (0x2)\n\t/lib/ld-linux.so.2 (0x3)";
        let expected = [("libc.so.6", "/lib/libc.so.6"), ("ld.so", "/lib/ld-linux.so.2")];
        assert_eq!(libraries(listing), expected);
    }
}
