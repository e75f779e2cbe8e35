//! Other people's programs that the agent runs: systemctl, kubeadm and etcdutl.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::Result;

use super::filing::discard;
use super::processes::await_file;
use crate::protocol::{Call, ETCD_DATA, ETCD_PROGRAMS, Launch};

const SNAPSHOT: &str = "/var/lib/snapshot.db";
const SPARE_PROGRAMS: &str = "/run/unkind-spare";

fn words(first: &[&str], rest: Vec<String>) -> Vec<String> {
    first.iter().map(ToString::to_string).chain(rest).collect()
}

pub fn systemctl(arguments: Vec<String>) -> Result<()> {
    await_file("/run/systemd/private")?;
    Launch { words: words(&["systemctl"], arguments), ..Launch::default() }.take_over()
}

/// Preflight wants to pull images, which a sealed cluster cannot and need not. Before 1.31 it also
/// insists on a crictl, only to ask whether they are there.
pub fn upgrade(mut arguments: Vec<String>) -> Result<()> {
    let crictl = Path::new(SPARE_PROGRAMS).join("crictl");
    fs::create_dir_all(SPARE_PROGRAMS)?;
    discard(&crictl)?;
    symlink("/bin/true", crictl)?;
    arguments.push("--ignore-preflight-errors=all".to_owned());
    let path = format!("{}:{SPARE_PROGRAMS}", std::env::var("PATH")?);
    Launch { words: words(&["kubeadm", "upgrade"], arguments), env: [("PATH".to_owned(), path)].into() }
        .take_over()
}

pub fn restore_etcd(flags: Vec<String>) -> Result<()> {
    // Before 3.5 there is no etcdutl.
    let etcdutl = format!("{ETCD_PROGRAMS}/etcdutl");
    let tool = if Path::new(&etcdutl).exists() { etcdutl } else { format!("{ETCD_PROGRAMS}/etcdctl") };
    // Inside the data folder, which may be a volume of its own.
    let draft = format!("{ETCD_DATA}/restored");
    fs::create_dir_all(ETCD_DATA)?;
    fs::set_permissions(ETCD_DATA, Permissions::from_mode(0o700))?;
    std::io::copy(&mut std::io::stdin().lock(), &mut fs::File::create(SNAPSHOT)?)?;
    Call::new(words(&[&tool, "snapshot", "restore", SNAPSHOT, "--data-dir", &draft], flags)).run()?;
    fs::rename(format!("{draft}/member"), format!("{ETCD_DATA}/member"))?;
    [draft.as_str(), SNAPSHOT].into_iter().try_for_each(|path| discard(Path::new(path)))
}
