//! The socket of the disks' server. It is no part of the network, so no partition cuts it.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use anyhow::{Context, Result};
use rustix::cmsg_space;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

use crate::inside::processes::await_file;
use crate::protocol::{DISKS_FOLDER, DiskRequest, DiskStatus};
use crate::wait::seconds;

type Answer = Result<DiskStatus, String>;

fn socket() -> String {
    format!("{DISKS_FOLDER}/socket")
}

pub fn listen() -> Result<UnixListener> {
    // A socket's file appears before it listens.
    let draft = format!("{}.new", socket());
    let listener = UnixListener::bind(&draft).context("listening for the users of disks")?;
    std::fs::rename(draft, socket())?;
    Ok(listener)
}

pub fn ask(request: &DiskRequest, enclosed: Option<BorrowedFd>) -> Result<DiskStatus> {
    await_file(&socket())?;
    let stream = UnixStream::connect(socket()).context("the disks' server has gone")?;
    stream.set_read_timeout(Some(seconds(50)))?;
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut enclosures = SendAncillaryBuffer::new(&mut space);
    if enclosed.is_some() {
        enclosures.push(SendAncillaryMessage::ScmRights(enclosed.as_slice()));
    }
    sendmsg(&stream, &[IoSlice::new(&serde_json::to_vec(request)?)], &mut enclosures, SendFlags::empty())?;
    serde_json::from_reader::<_, Answer>(stream)?.map_err(anyhow::Error::msg)
}

pub fn hear(stream: &UnixStream) -> Result<(DiskRequest, Option<OwnedFd>)> {
    let (mut text, mut space) = (vec![0; 1 << 15], [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))]);
    let mut enclosures = RecvAncillaryBuffer::new(&mut space);
    let heard = recvmsg(stream, &mut [IoSliceMut::new(&mut text)], &mut enclosures, RecvFlags::CMSG_CLOEXEC)?;
    let enclosed = enclosures.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    text.truncate(heard.bytes);
    Ok((serde_json::from_slice(&text)?, enclosed))
}

pub fn answer(stream: UnixStream, outcome: Result<DiskStatus>) -> Result<()> {
    let answer: Answer = outcome.map_err(|error| format!("{error:#}"));
    Ok(serde_json::to_writer(stream, &answer)?)
}
