//! The far end of a fault of the network.

use std::fmt;

use schemars::json_schema;
use serde::Deserializer;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use unkind_core::vocabulary::{Pods, Selector};

use crate::actions::prelude::*;

#[derive(Clone, Debug)]
pub enum Peer {
    Machines(Target),
    Pods(Pods),
    Service { name: Name, namespace: Option<Name> },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Written {
    pods: Option<Pods>,
    service: Option<Name>,
    namespace: Option<Name>,
    hosting: Option<Pods>,
    labelled: Option<Selector>,
}

struct PeerVisitor;

impl<'de> Visitor<'de> for PeerVisitor {
    type Value = Peer;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a target such as `worker`, `{pods: app=db}` or `{service: db}`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Peer, E> {
        if text.contains('=') {
            return Err(E::custom(format!("`{text}` is no machine; for pods, write `{{pods: {text}}}`")));
        }
        Target::deserialize(text.into_deserializer()).map(Peer::Machines)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Peer, A::Error> {
        let Written { pods, service, namespace, hosting, labelled } =
            Written::deserialize(MapAccessDeserializer::new(map))?;
        let within = |pods: Pods| Pods { namespace: pods.namespace.or(namespace.clone()), ..pods };
        match (pods, service, hosting, labelled) {
            (Some(pods), None, None, None) => Ok(Peer::Pods(within(pods))),
            (None, Some(name), None, None) => Ok(Peer::Service { name, namespace }),
            (None, None, Some(pods), None) => Ok(Peer::Machines(Target::Hosting(within(pods)))),
            (None, None, None, Some(selector)) => Ok(Peer::Machines(Target::Labelled(selector))),
            _ => Err(A::Error::custom("give exactly one of `pods`, `service`, `hosting`, `labelled`")),
        }
    }
}

impl<'de> Deserialize<'de> for Peer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(PeerVisitor)
    }
}

impl JsonSchema for Peer {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "peer".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Target>(), generator.subschema_for::<Written>()]})
    }
}

/// Those of them that are machines.
pub fn machines(peers: &[Peer]) -> Vec<Target> {
    let target = |peer: &Peer| if let Peer::Machines(target) = peer { Some(target.clone()) } else { None };
    peers.iter().filter_map(target).collect()
}
