//! The exchange with the kernel's netfilter.

use anyhow::Result;
use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_netfilter::{NetfilterHeader, NetfilterMessage, NetfilterMessageInner};
use netlink_sys::Socket;
use nix::libc::NETLINK_NETFILTER;

pub fn framed(header: NetfilterHeader, inner: NetfilterMessageInner, flags: u16) -> Vec<u8> {
    let mut message = NetlinkMessage::from(NetfilterMessage::new(header, inner));
    message.header.flags = NLM_F_REQUEST | flags;
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);
    bytes
}

/// It stays with the network in which it was opened.
pub struct Netfilter(Socket);

impl Netfilter {
    pub fn open() -> Result<Self> {
        let socket = Socket::new(NETLINK_NETFILTER)?;
        socket.bind_auto()?;
        // The kernel answers within the call that asks, so there is never a reason to wait.
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    /// Sends requests, and returns the answers that come before the first acknowledgement or end.
    pub fn exchange(&self, requests: &[u8]) -> Result<Vec<NetfilterMessageInner>> {
        self.0.send(requests, 0)?;
        let mut answers = Vec::new();
        loop {
            let (datagram, _) = self.0.recv_from_full()?;
            let mut rest = datagram.as_slice();
            while !rest.is_empty() {
                let message = NetlinkMessage::<NetfilterMessage>::deserialize(rest)?;
                rest = rest.get((message.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
                match message.payload {
                    NetlinkPayload::InnerMessage(answer) => answers.push(answer.inner),
                    NetlinkPayload::Error(error) if error.code.is_some() => return Err(error.to_io().into()),
                    _ => return Ok(answers),
                }
            }
        }
    }
}
