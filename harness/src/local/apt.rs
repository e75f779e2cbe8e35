//! Debian packages, through the host's apt and mirror but with a state of our own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::{User, geteuid};
use unkind_agent::wait::seconds;

use super::archive;
use super::home::{Home, Lock};
use super::program::Program;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// The host's hooks would touch the host, and its default release is not in our list.
const SETTINGS: &str = "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n\
                        #clear APT::Update::Post-Invoke-Success;\n#clear APT::Default-Release;\n";
const NEEDS_DEBIAN: &str = "the `packages` source and the private engine need a Debian host; \
                            elsewhere use your own Docker with `--source upstream`";

#[derive(Clone, Copy)]
pub enum Suite {
    Bookworm,
    Trixie,
    Sid,
}

impl Suite {
    fn name(self) -> &'static str {
        match self {
            Self::Bookworm => "bookworm",
            Self::Trixie => "trixie",
            Self::Sid => "sid",
        }
    }
}

/// Downloads just these packages into a folder. Each may end in `=VERSION*`.
pub async fn download(home: &Home, suite: Suite, packages: &[&str], into: &Path) -> Result<()> {
    let apt = Apt::open(home, suite).await?;
    apt.get(into)?.arg("download").args(packages).in_folder(into).run().await.map(drop)
}

/// Downloads these packages and all that they depend on into a folder.
pub async fn download_closure(home: &Home, suite: Suite, packages: &[&str], into: &Path) -> Result<()> {
    let apt = Apt::open(home, suite).await?;
    let install = ["install", "--yes", "--download-only", "--no-install-recommends"];
    apt.get(into)?.args(install).args(packages).run().await.map(drop)
}

/// Unpacks every package in a folder under `root`, and runs none of their scripts.
pub async fn unpack(packages: &Path, root: &Path) -> Result<()> {
    let files = packages.join("files.tar");
    for entry in fs::read_dir(packages)? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            Program::new("dpkg-deb").arg("--fsys-tarfile").arg(package).save_to(&files).run().await?;
            archive::unpack(&files, root).await?;
        }
    }
    Ok(())
}

/// One suite's package lists, up to date and ours alone.
struct Apt {
    state: PathBuf,
    _lock: Lock,
}

impl Apt {
    async fn open(home: &Home, suite: Suite) -> Result<Self> {
        let suite = suite.name();
        let lock = home.lock(&format!("apt-{suite}")).await?;
        let apt = Self { state: home.folder(&format!("apt/{suite}"))?, _lock: lock };
        let stamp = apt.state.join("updated");
        let age = fs::metadata(&stamp).ok().and_then(|stamp| stamp.modified().ok()?.elapsed().ok());
        if age.is_none_or(|age| age > seconds(3600)) {
            let mirror = mirror().await.context(NEEDS_DEBIAN)?;
            let line = format!("deb [signed-by={KEYRING} target=Packages] {mirror} {suite} main\n");
            fs::create_dir_all(apt.state.join("lists/partial"))?;
            fs::create_dir_all(apt.state.join("empty"))?;
            fs::write(apt.state.join("sources.list"), line)?;
            fs::write(apt.state.join("settings"), SETTINGS)?;
            fs::write(apt.state.join("status"), "")?;
            let update = apt.get(&apt.state)?.args(["update", "--error-on=any"]);
            update.run().await.context("cannot read Debian's lists; does `apt-get update` work?")?;
            fs::write(stamp, suite)?;
        }
        Ok(apt)
    }

    fn get(&self, archives: &Path) -> Result<Program> {
        fs::create_dir_all(archives.join("partial"))?;
        let user = User::from_uid(geteuid())?.map_or("root".to_owned(), |user| user.name);
        let mut apt = Program::new("apt-get").args(["-q", "-c"]).arg(self.state.join("settings"));
        for (option, name) in [
            ("State::Lists", "lists"),
            ("State::status", "status"),
            ("Cache", ""),
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "empty"),
            ("Etc::PreferencesParts", "empty"),
        ] {
            apt = apt.arg("-o").arg(format!("Dir::{option}={}", self.state.join(name).display()));
        }
        Ok(apt
            .args(["-o", &format!("Dir::Cache::Archives={}", archives.display())])
            .args(["-o", &format!("APT::Sandbox::User={user}")])
            .args(["-o", "Debug::NoLocking=1", "-o", "Acquire::Languages=none"])
            .limit(seconds(900)))
    }
}

async fn mirror() -> Result<String> {
    let system = fs::read_to_string("/etc/os-release")?;
    let codename = system.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    let codename = codename.context("this system has no release name")?.trim_matches('"');
    let format = "$(REPO_URI) $(RELEASE) $(COMPONENT)";
    let list = Program::new("apt-get").args(["indextargets", "--no-release-info", "--format", format]);
    let targets = list.run().await?;
    let mirror = mirror_in(&targets, codename).with_context(|| format!("apt has no `{codename} main`"));
    mirror.map(str::to_owned)
}

fn mirror_in<'a>(targets: &'a str, codename: &str) -> Option<&'a str> {
    let ending = format!(" {codename} main");
    targets.lines().find_map(|line| line.strip_suffix(&ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_that_of_the_hosts_own_release() {
        let targets = "file:/a bookworm-security main\nfile:/b bookworm stable\nfile:/c bookworm main\n";
        assert_eq!(mirror_in(targets, "bookworm"), Some("file:/c"));
        assert_eq!(mirror_in(targets, "trixie"), None);
    }
}
