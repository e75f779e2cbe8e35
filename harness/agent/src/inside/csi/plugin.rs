//! What the kubelet calls. Field numbers are those of `csi.v1` and `pluginregistration`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use prost::Message;
use unkind_core::vocabulary::Hostname;
use unkind_core::vocabulary::values::Name;

use super::grpc;
use crate::inside::disks::mounting::{bind, forget, is_mount_point, mount_disk, unmount};
use crate::inside::disks::store::folder_of;
use crate::inside::filing::discard;
use crate::inside::output::announce;
use crate::protocol::{DRIVER, DiskName, ZONE_LABEL};
use crate::wait::seconds;

const SOCKET: &str = "/var/lib/kubelet/plugins_registry/unkind.sock";
const STAGES_VOLUMES: i32 = 1;

#[derive(Message)]
struct PluginInfo {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(string, repeated, tag = 4)]
    versions: Vec<String>,
}

#[derive(Message)]
struct RegistrationStatus {
    #[prost(bool, tag = 1)]
    is_registered: bool,
}

#[derive(Message)]
struct NodeInfo {
    #[prost(string, tag = 1)]
    id: String,
    #[prost(message, optional, tag = 3)]
    topology: Option<Topology>,
}

#[derive(Message)]
struct Topology {
    #[prost(btree_map = "string, string", tag = 1)]
    segments: BTreeMap<String, String>,
}

#[derive(Message)]
struct Capabilities {
    #[prost(message, repeated, tag = 1)]
    all: Vec<Capability>,
}

#[derive(Message)]
struct Capability {
    #[prost(message, required, tag = 1)]
    call: CallKind,
}

#[derive(Message)]
struct CallKind {
    #[prost(int32, tag = 1)]
    kind: i32,
}

/// The request to stage a volume.
#[derive(Message)]
struct Stage {
    #[prost(string, tag = 1)]
    volume: String,
    #[prost(string, tag = 3)]
    staging: String,
}

#[derive(Message)]
struct Publish {
    #[prost(string, tag = 1)]
    volume: String,
    #[prost(string, tag = 3)]
    staging: String,
    #[prost(string, tag = 4)]
    target: String,
    #[prost(bool, tag = 6)]
    is_read_only: bool,
}

/// The request to unstage a volume, or to unpublish it.
#[derive(Message)]
struct Withdraw {
    #[prost(string, tag = 1)]
    volume: String,
    #[prost(string, tag = 2)]
    path: String,
}

struct Plugin {
    node: Hostname,
    zone: Option<Name>,
    /// The kubelet asks again when a call hangs on a stalled disk.
    busy: Mutex<BTreeSet<DiskName>>,
}

/// A kubelet cannot register a plugin while the API is down, and tries again only when a socket appears.
fn offer_again() -> std::io::Result<()> {
    std::thread::sleep(seconds(1));
    let hidden = Path::new(SOCKET).with_file_name(".unkind");
    fs::rename(SOCKET, &hidden).and_then(|()| fs::rename(hidden, SOCKET))
}

/// Only an empty folder is removed, so a mount that stays loses no data.
fn withdraw(target: &Path) -> Result<()> {
    unmount(target)?;
    if target.exists() { Ok(fs::remove_dir(target)?) } else { Ok(()) }
}

impl Plugin {
    fn work_on(&self, volume: &str, work: impl FnOnce(&DiskName) -> Result<()>) -> Result<Vec<u8>> {
        let (disk, busy) =
            (DiskName::parse(volume)?, || self.busy.lock().unwrap_or_else(PoisonError::into_inner));
        ensure!(busy().insert(disk.clone()), "an earlier call for {disk} is still under way");
        let outcome = work(&disk);
        busy().remove(&disk);
        outcome.map(|()| Vec::new())
    }

    fn stage(&self, disk: &DiskName, at: &Path) -> Result<()> {
        match folder_of(disk) {
            _ if is_mount_point(at)? => Ok(()),
            folder if folder.exists() => bind(&folder, at, false),
            _ => mount_disk(disk, self.node, at, 0o777),
        }
    }

    fn answer(&self, method: &str, request: &[u8]) -> Result<Vec<u8>> {
        match method.rsplit('/').next().unwrap_or_default() {
            "GetInfo" => {
                let (kind, name) = ("CSIPlugin".to_owned(), DRIVER.to_owned());
                Ok(PluginInfo { kind, name, versions: vec!["1.0.0".to_owned()] }.encode_to_vec())
            }
            "NotifyRegistrationStatus" => {
                if !RegistrationStatus::decode(request)?.is_registered {
                    std::thread::spawn(|| offer_again().inspect_err(|error| eprintln!("{error}")));
                }
                Ok(Vec::new())
            }
            "NodeGetInfo" => {
                let within =
                    |zone: &Name| Topology { segments: [(ZONE_LABEL.to_owned(), zone.to_string())].into() };
                Ok(NodeInfo { id: self.node.to_string(), topology: self.zone.as_ref().map(within) }
                    .encode_to_vec())
            }
            "NodeGetCapabilities" => {
                Ok(Capabilities { all: vec![Capability { call: CallKind { kind: STAGES_VOLUMES } }] }
                    .encode_to_vec())
            }
            "NodeStageVolume" => {
                let Stage { volume, staging } = Message::decode(request)?;
                self.work_on(&volume, |disk| self.stage(disk, staging.as_ref()))
            }
            "NodePublishVolume" => {
                let Publish { volume, staging, target, is_read_only } = Message::decode(request)?;
                self.work_on(&volume, |disk| {
                    // After a reboot the kubelet may believe that it is still staged.
                    self.stage(disk, staging.as_ref())?;
                    if is_mount_point(target.as_ref())? {
                        Ok(())
                    } else {
                        bind(staging.as_ref(), target.as_ref(), is_read_only)
                    }
                })
            }
            "NodeUnpublishVolume" => {
                let Withdraw { volume, path } = Message::decode(request)?;
                self.work_on(&volume, |_| withdraw(path.as_ref()))
            }
            "NodeUnstageVolume" => {
                let Withdraw { volume, path } = Message::decode(request)?;
                self.work_on(&volume, |disk| unmount(path.as_ref()).and_then(|()| forget(disk)))
            }
            _ => bail!("the driver has no {method}"),
        }
    }
}

pub fn serve(node: Hostname, zone: Option<Name>) -> Result<()> {
    let (plugin, socket) = (Plugin { node, zone, busy: Mutex::default() }, Path::new(SOCKET));
    fs::create_dir_all(socket.parent().unwrap_or(socket))?;
    discard(socket)?;
    let listener = UnixListener::bind(socket)?;
    announce()?;
    let answer = |method: &str, request: &[u8]| {
        plugin.answer(method, request).inspect_err(|error| eprintln!("{method}: {error:#}"))
    };
    std::thread::scope(|threads| {
        for peer in listener.incoming().flatten() {
            threads.spawn(|| grpc::converse(peer, answer));
        }
    });
    Ok(())
}
