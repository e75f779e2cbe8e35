//! Where a probe's requests start.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};
use schemars::{JsonSchema, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Remote, Samples};
use crate::cluster::Cluster;
use crate::history::Cadence;
use crate::scenario::{Host, Pods, Shape, Target};

/// A machine, or with `{pod: PODS}` the network namespace of the first of them that runs.
#[derive(Clone, Debug)]
pub struct Vantage(Place);

#[derive(Clone, Debug)]
enum Place {
    Machine(Target),
    Pod(Pods),
}

impl Vantage {
    pub fn outside() -> Self {
        Self(Place::Machine(Target::Host(Host::Client)))
    }

    /// A node, since only nodes have routes to services and pods.
    pub fn inside(shape: &Shape) -> Self {
        let node = if shape.workers > 0 { Host::Worker(1) } else { Host::ControlPlane(1) };
        Self(Place::Machine(Target::Host(node)))
    }

    pub fn validate(&self, shape: &Shape) -> Result<()> {
        match &self.0 {
            Place::Machine(target) => shape.has(std::slice::from_ref(target)),
            Place::Pod(_) => Ok(()),
        }
    }

    pub async fn start(&self, cluster: &Arc<Cluster>, remote: Remote, cadence: Cadence) -> Result<Samples> {
        match &self.0 {
            Place::Machine(target) => {
                remote.start_on(cluster, cluster.resolve_one(target).await?, &[], cadence)
            }
            Place::Pod(pods) => {
                let (node, pid) = sandbox(cluster, pods)?;
                remote.start_on(
                    cluster,
                    node,
                    &["nsenter".to_owned(), format!("--net=/proc/{pid}/ns/net")],
                    cadence,
                )
            }
        }
    }
}

/// The node and the process id of the first running pod by name.
pub fn sandbox(cluster: &Cluster, pods: &Pods) -> Result<(Host, i32)> {
    let census = cluster.census();
    let running = census.pods().filter(|(_, pod)| pod.is_running() && pod.is_in(pods));
    let first = running.min_by_key(|(_, pod)| pod.title()).and_then(|(node, pod)| Some((node, pod.pid?)));
    first.with_context(|| format!("no running pod matches {pods}"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Role {
    pod: Option<Pods>,
    hosting: Option<Pods>,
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
            Role { pod: Some(pods), hosting: None } => Ok(Place::Pod(pods)),
            Role { pod: None, hosting: Some(pods) } => Ok(Place::Machine(Target::Hosting(pods))),
            _ => Err(A::Error::custom("give exactly one of `pod`, `hosting`")),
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
