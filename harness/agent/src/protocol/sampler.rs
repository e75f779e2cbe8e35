//! The part of a probe that runs in the agent.

use std::net::{Ipv4Addr, SocketAddrV4};

use serde::{Deserialize, Serialize};
use unkind_core::history::{Sample, Stamped};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::values::Pattern;
use unkind_core::vocabulary::{Calls, Component};

use super::launch::Launch;
use super::pods::Containers;
use super::requests::{HealthCheck, HttpRequest};

pub const CLUSTER_DNS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 10);

/// The gauge by which the agent tells the harness. It is not recorded.
pub const FIRST_ANSWER: &str = "first-answer";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    Http(Box<HttpRequest>),
    Grpc(HealthCheck),
    Tcp {
        address: SocketAddrV4,
        keep_alive: bool,
    },
    Dns(Question),
    Logs(LogFilter),
    Audit(Subject),
    Calls(Calls),
    /// The path of the file.
    Certificate(String),
    Command(Errand),
    Pulse,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub name: String,
    pub expected: Expected,
    pub keep_alive: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expected {
    Any,
    Including(String),
    /// The first answer, once there has been one.
    Unchanged(Option<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogFilter {
    pub matching: Pattern,
    pub source: LogSource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LogSource {
    Unit(Component),
    ExternalEtcd,
    Pods(Containers),
}

/// Objects as the audit log names them. The core group and no namespace are empty text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub group: String,
    pub resource: String,
    pub namespace: String,
    pub name: Option<String>,
}

/// A command to run again and again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errand {
    pub launch: Launch,
    pub inside: Option<Containers>,
    /// The process id of the sandbox to prefer.
    pub pod: Option<i32>,
}

/// A DNS name in the form in which answers are compared.
pub fn plain_name(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase()
}

/// A line from an agent that samples.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "nearly every line is a sample")]
pub enum Reading {
    /// Stamped by the agent's clock.
    Sample(Stamped<Sample>),
    /// That clock, which the harness asks for with any byte on standard input.
    Clock(Moment),
}
