//! Answers the machines and the harness about disks.

use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::store::Store;
use super::{device, line};
use crate::protocol::{Backing, DiskRequest, DiskStatus, Provisioning};

struct Server {
    store: Store,
    controller: Option<oneshot::Sender<Provisioning>>,
}

/// Gives the disks, and word of when claims are to be served.
pub fn start() -> Result<(Store, oneshot::Receiver<Provisioning>)> {
    let (listener, store, (sender, receiver)) = (line::listen()?, Store::default(), oneshot::channel());
    let mut server = Server { store: store.clone(), controller: Some(sender) };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let outcome = line::hear(&stream).and_then(|(request, enclosed)| server.grant(request, enclosed));
            // Its machine may have lost its power.
            line::answer(stream, outcome).ok();
        }
    });
    Ok((store, receiver))
}

impl Server {
    fn grant(&mut self, request: DiskRequest, enclosed: Option<OwnedFd>) -> Result<DiskStatus> {
        let store = &self.store;
        match &request {
            DiskRequest::Provision(settings) => {
                self.controller.take().map(|controller| controller.send(settings.clone()));
            }
            DiskRequest::Provide { disk, bytes, host } => {
                store.create(disk, *bytes, Backing::Device)?;
                store.attach(disk, *host)?;
            }
            DiskRequest::Open { disk, host } => {
                let (disk, connection) = (store.get(disk)?, enclosed.context("no FUSE connection came")?);
                let lease = disk.gate().open(*host)?;
                std::thread::spawn(move || {
                    device::serve(disk, lease, connection).unwrap_or_else(|error| eprintln!("{error}"));
                });
            }
            DiskRequest::Cut(host) => store.cut(*host),
            DiskRequest::Afflict { disk, fault, ailment } => {
                store.get(disk)?.gate().ailments.insert(*fault, *ailment);
            }
            // Its claim may have been deleted.
            DiskRequest::Cure { disk, fault } => {
                store.get(disk).map(|disk| disk.gate().ailments.remove(fault)).ok();
            }
            DiskRequest::Status(_) => {}
        }
        let status = request.disk().and_then(|disk| store.get(disk).ok()).map(|disk| disk.gate().status());
        Ok(status.unwrap_or_default())
    }
}
