//! Questions to the cluster's DNS service.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use hickory_proto::op::{Message, ResponseCode};
use hickory_proto::rr::{RData, Record};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::destination::Destination;
use super::following::{Aim, Following};
use super::{Probe, Remote, Samples, Vantage, exactly_one, schedule};
use crate::agent::dns::ask;
use crate::cluster::Cluster;
use crate::cluster::network::CLUSTER_DNS;
use crate::history::{Cadence, Outcome, Sample, Stamped};
use crate::scenario::metric::{Metric, REQUESTS};
use crate::scenario::values::{Name, Text};
use crate::scenario::{Pods, Scope};

/// The gauge by which the agent tells the harness. It is not recorded.
const FIRST_ANSWER: &str = "first-answer";

/// Asks the cluster's DNS service one question every 100ms, with no cache and no retry.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DnsProbe {
    /// A host name, or an IPv4 address to look up in reverse. A name with no dot is a service in `default`.
    name: Option<Name>,
    /// In place of `name`: looks up the address of the first of these pods that is ready.
    pod: Option<Pods>,
    /// What the answer must hold. For a host name, the default is the first answer seen.
    answer: Option<Text>,
    /// A machine, or `{pod: SELECTOR}`. A node by default.
    from: Option<Vantage>,
}

pub fn metrics() -> Vec<Metric> {
    let own = [
        Metric::outcome("nxdomain", Outcome::Nxdomain, "the name does not exist"),
        Metric::outcome("servfail", Outcome::Servfail, "the server failed"),
        Metric::outcome("wrong", Outcome::Wrong, "an answer other than the expected one, or an empty one"),
    ];
    [&REQUESTS[..], &own].concat()
}

#[async_trait]
impl Probe for DnsProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[("name", self.name.is_some()), ("pod", self.pod.is_some())])?;
        self.from.iter().try_for_each(|from| from.validate(scope.shape))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let name = self.name.as_ref().map(|name| match name.contains('.') {
            true => name.to_string(),
            false => format!("{name}.default.svc.cluster.local"),
        });
        let address = match self.pod.clone() {
            Some(pods) => Some(Destination::Pod(pods).address(cluster, None).await?),
            None => None,
        };
        // Kept here, since an agent that starts later could take a lie for the first answer.
        let first: Arc<OnceLock<String>> = Arc::default();
        let (answer, known) = (self.answer.clone(), first.clone());
        let remote = move |Aim { to: pod, .. }| {
            let name = name
                .clone()
                .or(pod.map(|pod| pod.ip().to_string()))
                .context("there is nothing to look up")?;
            let expected = match &answer {
                Some(answer) => Expected::Including(plain(answer)),
                None if name.parse::<Ipv4Addr>().is_ok() => Expected::Any,
                None => Expected::Unchanged(known.get().cloned()),
            };
            Ok(Remote::Dns(Question { name, expected }))
        };
        let posting = self.from.clone().unwrap_or_else(Vantage::inside).posting(cluster).await?;
        let samples = Following { cluster: cluster.clone(), posting, address, remote, cadence }.samples();
        let learn = move |mut sample: Stamped<Sample>| {
            if let Some(answer) = sample.item.gauges.remove(FIRST_ANSWER) {
                first.get_or_init(|| answer.to_string());
            }
            sample
        };
        Ok(samples.map_ok(learn).boxed())
    }
}

fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Expected {
    Any,
    Including(String),
    /// The first answer, once there has been one.
    Unchanged(Option<String>),
}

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
            RData::PTR(name) => Some(plain(&name.0.to_ascii())),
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    name: String,
    expected: Expected,
}

impl Question {
    pub fn samples(self, cadence: Cadence) -> Samples {
        let Self { name, mut expected } = self;
        let begin = move || {
            let name = name.clone();
            Ok((Sample::default(), async move { ask(&name, SocketAddrV4::new(CLUSTER_DNS, 53)).await }))
        };
        schedule::staged(cadence, begin, move |sample, answer: Result<Message>, took| {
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
