//! Adding, changing, reading and removing a table.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use netlink_packet_core::{NLM_F_ACK, NLM_F_APPEND, NLM_F_CREATE, NLM_F_DUMP};
use netlink_packet_netfilter::nftables::{NfTablesMessage, RuleAttribute, RuleMessage};
use netlink_packet_netfilter::none::ControlMessage;
use netlink_packet_netfilter::{NetfilterHeader, NetfilterMessageInner, NetfilterProtoFamily};

use super::encode;
use crate::inside::netlink::{Netfilter, framed};
use crate::protocol::filter::{Rule, Table};

/// The subsystem that a batch is for.
const NF_TABLES: u16 = 10;

pub fn add(table: &Table) -> Result<()> {
    let added = change(encode::creation(table));
    added.context("the kernel refused the packet filter; it needs nf_tables, and NFQUEUE to slow packets")
}

/// No packet meets a mix of the old groups and the new, and none that waits in a queue is lost.
pub fn regroup(table: &str, groups: &[Vec<Rule>]) -> Result<()> {
    change(encode::regrouping(table, groups)).context("changing the packet filter")
}

pub fn delete(table: &str) -> Result<()> {
    change(vec![NfTablesMessage::DeleteTable(encode::named(table))]).context("removing the packet filter")
}

/// How many packets a table has counted, or `None` if there is no such table.
pub fn counted(table: &str) -> Result<Option<u64>> {
    match Netfilter::open()?.exchange(&request(NfTablesMessage::GetTable(encode::named(table)), NLM_F_ACK)) {
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::NotFound) => {
            return Ok(None);
        }
        outcome => outcome?,
    };
    let of_table = RuleMessage { attributes: vec![RuleAttribute::Table(table.to_owned())] };
    let answers = Netfilter::open()?.exchange(&request(NfTablesMessage::GetRule(of_table), NLM_F_DUMP))?;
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
        let is_new = !matches!(message, NfTablesMessage::DeleteTable(_) | NfTablesMessage::DeleteRule(_));
        let flags = if is_new { NLM_F_CREATE | NLM_F_APPEND } else { 0 };
        // A failure is answered in any case, and before the last message is.
        batch.extend(request(message, if index + 1 == count { flags | NLM_F_ACK } else { flags }));
    }
    batch.extend(bracket(ControlMessage::BatchEnd));
    Netfilter::open()?.exchange(&batch).map(drop)
}

fn request(message: NfTablesMessage, flags: u16) -> Vec<u8> {
    framed(NetfilterHeader::new(NetfilterProtoFamily::IPv4, 0, 0), message.into(), flags)
}
