//! Where a probe's requests start.

use std::fmt;

use anyhow::{Context, Result};
use schemars::{JsonSchema, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use unkind_agent::protocol::Sandbox;
use unkind_core::vocabulary::{Hostname, Pods, Selector, Shape, Target};

use crate::cluster::Cluster;

/// A machine, or with `{pod: PODS}` the network namespace of one of them that runs.
#[derive(Clone, Debug)]
pub struct Vantage(Place);

#[derive(Clone, Debug)]
enum Place {
    AnyNode,
    Machine(Target),
    Pod(Pods),
}

impl Vantage {
    pub fn outside() -> Self {
        Self(Place::Machine(Target::Hostname(Hostname::Client)))
    }

    /// A node, since only nodes have routes to services and pods.
    pub fn inside() -> Self {
        Self(Place::AnyNode)
    }

    pub fn validate(&self, shape: &Shape) -> Result<()> {
        match &self.0 {
            Place::Machine(target) => shape.has(std::slice::from_ref(target)),
            Place::AnyNode | Place::Pod(_) => Ok(()),
        }
    }

    /// Where to start from. A role is resolved here, once.
    pub async fn posting(&self, cluster: &Cluster) -> Result<Posting> {
        match &self.0 {
            Place::AnyNode => {
                let nodes = [cluster.shape.worker_hosts(), cluster.shape.control_plane_hosts()].concat();
                Ok(Posting::Machines(nodes))
            }
            Place::Machine(Target::Hosting(pods)) => Posting::beside(pods, cluster, false),
            Place::Machine(target) => {
                Ok(Posting::Machines(cluster.resolve(std::slice::from_ref(target)).await?))
            }
            Place::Pod(pods) => Posting::beside(pods, cluster, true),
        }
    }
}

/// Where an agent runs.
#[derive(Clone, Copy, PartialEq)]
pub struct Post {
    pub host: Hostname,
    /// The process id of the sandbox of the pod that it follows.
    pub pod: Option<i32>,
    /// Whether it is in that pod's network.
    pub is_inside: bool,
}

impl Post {
    pub fn on(host: Hostname) -> Self {
        Self { host, pod: None, is_inside: false }
    }
}

/// The places from which a probe may sample, and the one that it uses.
pub enum Posting {
    /// The first is in use.
    Machines(Vec<Hostname>),
    Pod {
        pods: Pods,
        uid: String,
        node: Hostname,
        is_inside: bool,
    },
}

impl Posting {
    /// With the first running pod by name: inside its network, or on its node.
    pub fn beside(pods: &Pods, cluster: &Cluster, is_inside: bool) -> Result<Self> {
        let states = cluster.pods.states();
        let (node, pod) =
            states.follow(pods, None, |_| true).with_context(|| format!("no running pod matches {pods}"))?;
        Ok(Self::Pod { pods: pods.clone(), uid: pod.uid.clone(), node, is_inside })
    }

    /// The place to use now, if there is any.
    pub fn post(&mut self, cluster: &Cluster) -> Option<Post> {
        let is_on = |host: &Hostname| cluster.machines.is_on(*host);
        match self {
            Self::Machines(hosts) => {
                if !hosts.first().is_some_and(is_on) {
                    // A node that has just started again may not route to Services yet.
                    hosts.sort_by_cached_key(|host| (!is_on(host), cluster.machines.power(*host).1));
                }
                hosts.first().copied().filter(is_on).map(Post::on)
            }
            Self::Pod { pods, uid, node, is_inside } => {
                let up: Vec<_> = cluster.shape.nodes().into_iter().filter(is_on).collect();
                let states = cluster.pods.states();
                let is_up = |pod: &Sandbox| {
                    states.pods().any(|(node, other)| other.id == pod.id && up.contains(&node))
                };
                let found = states.follow(pods, up.contains(node).then_some(uid.as_str()), is_up);
                if let Some((host, pod)) = found {
                    (*node, *uid) = (host, pod.uid.clone());
                }
                let post =
                    Post { host: *node, pod: found.and_then(|(_, pod)| pod.pid), is_inside: *is_inside };
                (up.contains(node) && (post.pod.is_some() || !post.is_inside)).then_some(post)
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Role {
    pod: Option<Pods>,
    hosting: Option<Pods>,
    labelled: Option<Selector>,
}

struct PlaceVisitor;

impl<'de> Visitor<'de> for PlaceVisitor {
    type Value = Place;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a machine such as `worker`, or `{pod: app=web}`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Place, E> {
        Target::deserialize(text.into_deserializer()).map(Place::Machine)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Place, A::Error> {
        match Role::deserialize(MapAccessDeserializer::new(map))? {
            Role { pod: Some(pods), hosting: None, labelled: None } => Ok(Place::Pod(pods)),
            Role { pod: None, hosting: Some(pods), labelled: None } => {
                Ok(Place::Machine(Target::Hosting(pods)))
            }
            Role { pod: None, hosting: None, labelled: Some(nodes) } => {
                Ok(Place::Machine(Target::Labelled(nodes)))
            }
            _ => Err(A::Error::custom("give exactly one of `pod`, `hosting`, `labelled`")),
        }
    }
}

impl<'de> Deserialize<'de> for Vantage {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(PlaceVisitor).map(Self)
    }
}

impl JsonSchema for Vantage {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "vantage".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"anyOf": [
            generator.subschema_for::<Target>(),
            {"type": "object", "properties": {"pod": generator.subschema_for::<Pods>()}},
        ]})
    }
}
