//! The running binary with all that it links, so that it can be the agent in any image.

use std::cmp::Reverse;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use unkind_agent::protocol::AGENT_COMMAND;
use unkind_agent::wait::seconds;

use crate::local::{Home, Program, digest, make_executable, once};

/// Still this binary after a rebuild has replaced its file.
const RUNNING: &str = "/proc/self/exe";
const LOADER: &str = "ld.so";
const KEPT: usize = 5;

pub async fn prepare(home: &Home) -> Result<PathBuf> {
    let binary = fs::metadata(RUNNING).context("cannot read the running binary")?;
    let identity = format!("{} {} {}", binary.len(), binary.mtime(), binary.mtime_nsec());
    let name = digest(&[identity.as_bytes()]);
    let made = once(home, "agents", &name, |draft| async move {
        prune(&home.folder("agents")?)?;
        fill(&draft.out).await
    });
    made.await.context("cannot prepare the agent")
}

async fn fill(folder: &Path) -> Result<()> {
    fs::copy(RUNNING, folder.join("unkind"))?;
    let listing = Program::new("ldd").arg(folder.join("unkind")).run().await?;
    for (name, path) in libraries(&listing) {
        fs::copy(path, folder.join(name)).with_context(|| format!("cannot copy {path}"))?;
    }
    ensure!(folder.join(LOADER).exists(), "`ldd` names no loader; build unkind for a `-gnu` target");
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
    fn the_loader_is_renamed_and_the_kernels_library_left_out() {
        let listing =
            "\tlinux-vdso.so.1 (0x1)\n\tlibc.so.6 => /lib/libc.so.6 (0x2)\n\t/lib/ld-linux.so.2 (0x3)";
        let expected = [("libc.so.6", "/lib/libc.so.6"), ("ld.so", "/lib/ld-linux.so.2")];
        assert_eq!(libraries(listing), expected);
    }
}
