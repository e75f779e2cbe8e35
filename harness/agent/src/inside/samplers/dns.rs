//! One question to the cluster's DNS service.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::Result;
use hickory_proto::op::{Message, ResponseCode};
use hickory_proto::rr::{RData, Record};
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use super::dns_socket::DnsSocket;
use super::notes::noting;
use crate::inside::conntrack::Conntrack;
use crate::inside::dns::ask;
use crate::protocol::{CLUSTER_DNS, Expected, FIRST_ANSWER, Question, plain_name};
use crate::sampling::schedule::{self, Samples};

impl Expected {
    fn accepts(&mut self, mut answers: Vec<String>) -> bool {
        // Servers shuffle their records.
        answers.sort();
        match self {
            _ if answers.is_empty() => false,
            Self::Any => true,
            Self::Including(wanted) => answers.contains(wanted),
            Self::Unchanged(first) => *first.get_or_insert_with(|| answers.join(" ")) == answers.join(" "),
        }
    }

    fn outcome(&mut self, message: &Message) -> Outcome {
        let text = |record: &Record| match &record.data {
            RData::A(address) => Some(address.to_string()),
            RData::PTR(name) => Some(plain_name(&name.0.to_ascii())),
            _ => None,
        };
        match message.metadata.response_code {
            ResponseCode::NoError if self.accepts(message.answers.iter().filter_map(text).collect()) => {
                Outcome::Ok
            }
            ResponseCode::NoError => Outcome::Wrong,
            ResponseCode::NXDomain => Outcome::Nxdomain,
            ResponseCode::ServFail => Outcome::Servfail,
            _ => Outcome::Failed,
        }
    }
}

impl Question {
    pub fn samples(self, cadence: Cadence, conntrack: Conntrack) -> Samples {
        let (Self { name, mut expected, keep_alive }, server) = (self, SocketAddrV4::new(CLUSTER_DNS, 53));
        let kept = keep_alive.then(|| Arc::new(DnsSocket::new(server, conntrack)));
        let send = move |notes| {
            let (name, kept) = (name.clone(), kept.clone());
            async move {
                match kept {
                    Some(socket) => socket.ask(&name, &notes).await,
                    None => ask(&name, server).await,
                }
            }
        };
        noting(cadence, send, move |sample, answer: Result<Message>, took| {
            schedule::reply(sample, answer.map(|message| expected.outcome(&message)), took);
            if let Expected::Unchanged(Some(first)) = &expected {
                sample.set(FIRST_ANSWER, first.clone());
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_real_answer_sets_what_is_right() {
        let mut expected = Expected::Unchanged(None);
        for (answers, right) in [("", false), ("a b", true), ("b a", true), ("c", false), ("a b", true)] {
            assert_eq!(
                expected.accepts(answers.split_whitespace().map(str::to_owned).collect()),
                right,
                "{answers}"
            );
        }
    }
}
