//! The exchange with the kernel.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use netlink_packet_core::{
    NLM_F_ACK, NLM_F_APPEND, NLM_F_CREATE, NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_netfilter::nftables::{NfTablesMessage, RuleAttribute, RuleMessage};
use netlink_packet_netfilter::none::ControlMessage;
use netlink_packet_netfilter::{
    NetfilterHeader, NetfilterMessage, NetfilterMessageInner, NetfilterProtoFamily,
};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_NETFILTER;

use super::encode;
use crate::protocol::filter::Table;

/// The subsystem that a batch is for.
const NF_TABLES: u16 = 10;

pub fn add(table: &Table) -> Result<()> {
    let added = change(encode::creation(table));
    added.context("the kernel refused the packet filter; it needs nf_tables, and NFQUEUE to slow packets")
}

pub fn delete(table: &str) -> Result<()> {
    change(vec![NfTablesMessage::DeleteTable(encode::named(table))]).context("removing the packet filter")
}

/// How many packets a table has counted, or `None` if there is no such table.
pub fn counted(table: &str) -> Result<Option<u64>> {
    match exchange(&request(NfTablesMessage::GetTable(encode::named(table)), NLM_F_ACK)) {
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::NotFound) => {
            return Ok(None);
        }
        outcome => outcome?,
    };
    let of_table = RuleMessage { attributes: vec![RuleAttribute::Table(table.to_owned())] };
    let answers = exchange(&request(NfTablesMessage::GetRule(of_table), NLM_F_DUMP))?;
    let packets = answers.iter().map(|answer| match answer {
        NetfilterMessageInner::NfTables(NfTablesMessage::NewRule(rule)) => encode::packets(rule),
        _ => 0,
    });
    Ok(Some(packets.sum()))
}

/// Makes all of the changes or none.
fn change(messages: Vec<NfTablesMessage>) -> Result<()> {
    let bracket = |message: ControlMessage| {
        framed(NetfilterHeader::new(NetfilterProtoFamily::Unspec, 0, NF_TABLES), message.into(), 0)
    };
    let mut batch = bracket(ControlMessage::BatchBegin);
    let count = messages.len();
    for (index, message) in messages.into_iter().enumerate() {
        let is_new = !matches!(message, NfTablesMessage::DeleteTable(_));
        let flags = if is_new { NLM_F_CREATE | NLM_F_APPEND } else { 0 };
        // A failure is answered in any case, and before the last message is.
        batch.extend(request(message, if index + 1 == count { flags | NLM_F_ACK } else { flags }));
    }
    batch.extend(bracket(ControlMessage::BatchEnd));
    exchange(&batch).map(drop)
}

fn request(message: NfTablesMessage, flags: u16) -> Vec<u8> {
    framed(NetfilterHeader::new(NetfilterProtoFamily::IPv4, 0, 0), message.into(), flags)
}

fn framed(header: NetfilterHeader, inner: NetfilterMessageInner, flags: u16) -> Vec<u8> {
    let mut message = NetlinkMessage::from(NetfilterMessage::new(header, inner));
    message.header.flags = NLM_F_REQUEST | flags;
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);
    bytes
}

/// Sends requests, and returns the answers that come before the first acknowledgement or end.
fn exchange(requests: &[u8]) -> Result<Vec<NetfilterMessageInner>> {
    let mut socket = Socket::new(NETLINK_NETFILTER)?;
    socket.bind_auto()?;
    // The kernel answers within the call that asks, so there is never a reason to wait.
    socket.set_non_blocking(true)?;
    socket.send(requests, 0)?;
    let mut answers = Vec::new();
    loop {
        let (datagram, _) = socket.recv_from_full()?;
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
