//! The folder that the proxies share: the faults in force, their counts and the log.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use unkind_core::history::SeenCall;
use unkind_core::vocabulary::{ApiCall, Client};

use crate::protocol::api_proxy::{ApiFault, LoggedCall, ProxyFile, ProxySetting};

/// How soon an idle watch hears of a fault or a heal.
const PAUSE: Duration = Duration::from_millis(20);

/// Tells when a fault has come or gone.
pub type Changes = watch::Receiver<Vec<u16>>;

pub fn setting() -> Result<ProxySetting> {
    Ok(serde_json::from_slice(&fs::read(ProxyFile::Setting.path())?)?)
}

/// Of the faults in force, oldest first.
pub fn ids() -> Vec<u16> {
    let files = fs::read_dir(ProxyFile::Faults.path()).into_iter().flatten().flatten();
    let mut ids: Vec<_> = files.filter_map(|file| file.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable();
    ids
}

/// `None` once it is healed.
pub fn fault(id: u16) -> Option<ApiFault> {
    serde_json::from_slice(&fs::read(ProxyFile::Fault(id).path()).ok()?).ok()
}

pub fn changes() -> Changes {
    let (sender, changes) = watch::channel(Vec::new());
    tokio::spawn(async move {
        loop {
            let now = ids();
            sender.send_if_modified(|before| std::mem::replace(before, now.clone()) != now);
            tokio::time::sleep(PAUSE).await;
        }
    });
    changes
}

/// Returns where it ends. The kernel orders the appends of all machines.
fn append(file: ProxyFile, bytes: &[u8]) -> Result<usize> {
    let mut file = File::options().create(true).append(true).open(file.path())?;
    file.write_all(bytes)?;
    Ok(file.stream_position()?.try_into()?)
}

impl ApiFault {
    /// Counts the call, so ask only once about each.
    pub fn hits(&self, clients: &[Client], call: &ApiCall) -> Result<bool> {
        let is_hit = clients.contains(&self.calls.client)
            && self.calls.include(call)
            && self.choice.takes(append(ProxyFile::Matched(self.id), b".")?);
        if is_hit {
            append(ProxyFile::Hit(self.id), b".")?;
        }
        Ok(is_hit)
    }
}

/// A call that is logged when this is dropped, however it has ended.
pub struct Entry(pub LoggedCall);

impl Entry {
    pub fn new(clients: &[Client], seen: SeenCall) -> Self {
        Self(LoggedCall { clients: clients.to_vec(), seen })
    }

    fn log(&self) -> Result<usize> {
        append(ProxyFile::Log, (serde_json::to_string(&self.0)? + "\n").as_bytes())
    }
}

impl Drop for Entry {
    /// A call that is missing would make a count look right, so the proxy ends and the run is in doubt.
    fn drop(&mut self) {
        if let Err(error) = self.log() {
            eprintln!("a call could not be logged: {error:#}");
            std::process::exit(1);
        }
    }
}
