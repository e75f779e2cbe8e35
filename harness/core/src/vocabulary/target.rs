//! The names of a cluster's machines, and the ways to point at them.

use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::selector::{Pods, Selector};
use super::values::scalar;

/// One container of a cluster. Numbers start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hostname {
    ControlPlane(u8),
    Worker(u8),
    Etcd(u8),
    /// kind's proxy in front of several API servers.
    LoadBalancer,
    /// The proxy in front of the ingress.
    Edge,
    /// Where requests "from outside" start.
    Client,
}
scalar!(Hostname, "machine");

impl Hostname {
    pub fn is_node(self) -> bool {
        matches!(self, Self::ControlPlane(_) | Self::Worker(_))
    }
}

impl FromStr for Hostname {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbered = text.rsplit_once('-').and_then(|(role, n)| Some((role, n.parse().ok()?)));
        match (numbered.unwrap_or((text, 1)), text) {
            (_, "load-balancer") => Ok(Self::LoadBalancer),
            (_, "edge") => Ok(Self::Edge),
            (_, "client") => Ok(Self::Client),
            (("control-plane", number @ 1..), _) => Ok(Self::ControlPlane(number)),
            (("worker", number @ 1..), _) => Ok(Self::Worker(number)),
            (("etcd", number @ 1..), _) if numbered.is_some() => Ok(Self::Etcd(number)),
            _ => Err(format!("`{text}` is not a machine such as `worker-2`")),
        }
    }
}

impl fmt::Display for Hostname {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ControlPlane(1) => f.write_str("control-plane"),
            Self::ControlPlane(number) => write!(f, "control-plane-{number}"),
            Self::Worker(1) => f.write_str("worker"),
            Self::Worker(number) => write!(f, "worker-{number}"),
            Self::Etcd(number) => write!(f, "etcd-{number}"),
            Self::LoadBalancer => f.write_str("load-balancer"),
            Self::Edge => f.write_str("edge"),
            Self::Client => f.write_str("client"),
        }
    }
}

/// Names for a message: `worker, worker-2`.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Group {
    Workers,
    ControlPlanes,
    /// Every machine with an etcd member.
    Etcd,
    /// Every Kubernetes node.
    All,
}

/// A machine, a group, or a role that is resolved when it is hit.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Hostname(Hostname),
    Group(Group),
    Leader,
    /// The last etcd member that does not lead.
    Follower,
    Hosting(Pods),
    /// The nodes that have these labels.
    Labelled(Selector),
}

const WORDS: [(&str, Target); 6] = [
    ("workers", Target::Group(Group::Workers)),
    ("control-planes", Target::Group(Group::ControlPlanes)),
    ("etcd", Target::Group(Group::Etcd)),
    ("all", Target::Group(Group::All)),
    ("leader", Target::Leader),
    ("follower", Target::Follower),
];

const EXAMPLES: [&str; 15] = [
    "control-plane",
    "control-plane-2",
    "worker",
    "worker-2",
    "etcd-1",
    "etcd-2",
    "load-balancer",
    "edge",
    "client",
    "workers",
    "control-planes",
    "etcd",
    "all",
    "leader",
    "follower",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Role {
    hosting: Option<Pods>,
    labelled: Option<Selector>,
}

struct TargetVisitor;

impl<'de> Visitor<'de> for TargetVisitor {
    type Value = Target;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a target such as `worker`, `etcd-1` or `{hosting: app=web}`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Target, E> {
        let word = WORDS.into_iter().find(|(word, _)| *word == text).map(|(_, target)| target);
        word.or(text.parse().ok().map(Target::Hostname)).ok_or(E::unknown_variant(text, &EXAMPLES))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Target, A::Error> {
        match Role::deserialize(MapAccessDeserializer::new(map))? {
            Role { hosting: Some(pods), labelled: None } => Ok(Target::Hosting(pods)),
            Role { hosting: None, labelled: Some(selector) } => Ok(Target::Labelled(selector)),
            _ => Err(A::Error::custom("give exactly one of `hosting`, `labelled`")),
        }
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TargetVisitor)
    }
}

impl JsonSchema for Target {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "target".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"anyOf": [
            {"enum": EXAMPLES},
            {"type": "string", "pattern": "^(control-plane|worker|etcd)-[0-9]+$"},
            {"type": "object", "properties": {
                "hosting": generator.subschema_for::<Pods>(),
                "labelled": generator.subschema_for::<Selector>(),
            }},
        ]})
    }
}
