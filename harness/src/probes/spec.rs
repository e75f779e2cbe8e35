//! A probe as a scenario writes it: one kind, and the keys that all kinds share.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::values::Span;
use unkind_core::vocabulary::{Probed, Scope, limits, listed};

use super::kinds::{KEYS, probe_kinds, read_options, schemas};
use super::probe::Probe;
use super::workload;
use crate::cluster::Cluster;

const SLOWEST: Duration = seconds(60);

#[derive(Debug)]
pub struct ProbeSpec {
    pub probe: Box<dyn Probe>,
    /// Whether it must be free of errors at the baseline.
    pub baseline: bool,
    /// Whether it is meant to match nothing.
    pub may_be_empty: bool,
    every: Option<Span>,
    timeout: Option<Span>,
}

impl ProbeSpec {
    pub fn cadence(&self) -> Cadence {
        Cadence {
            every: self.every.map_or(self.probe.every(), |Span(every)| every),
            timeout: self.timeout.map_or(self.probe.timeout(), |Span(timeout)| timeout),
        }
    }

    pub fn validate(&self, scope: &Scope) -> Result<()> {
        let Cadence { every, timeout } = self.cadence();
        let (least, most) = (Span(limits::FASTEST_PROBE), Span(SLOWEST));
        ensure!(
            (least..=most).contains(&Span(every)),
            "`every` is {}; the limit is {least} to {most}",
            Span(every)
        );
        ensure!(!timeout.is_zero() && timeout <= SLOWEST, "`timeout` must be above 0 and at most {most}");
        self.probe.validate(scope)
    }

    /// A writer sends the further requests that `linearizable` needs only if the scenario asks for that.
    pub async fn start(&self, cluster: &Arc<Cluster>, is_checked: bool) -> Result<Samples> {
        let cadence = self.cadence();
        let samples = self.probe.start(cluster, cadence).await?;
        let store = if is_checked { self.probe.store(cluster, cadence).await? } else { None };
        Ok(match store {
            Some(store) => workload::beside(samples, store, cadence),
            None => samples,
        })
    }

    pub fn as_probed(&self, name: &str) -> Probed {
        Probed {
            name: name.to_owned(),
            may_be_empty: self.may_be_empty,
            asks_ingress: self.probe.asks_ingress(),
        }
    }

    pub fn sends_requests(&self) -> bool {
        self.probe.metrics().iter().any(|metric| metric.measure.is_about_requests())
    }
}

/// Refuses a key while it is being read, so that the mistake points at it.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        let key = String::deserialize(from)?;
        KEYS.iter().copied().find(|known| *known == key).ok_or_else(|| D::Error::unknown_field(&key, KEYS))
    }
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = ProbeSpec;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a probe such as `{http: {ingress: /}}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<ProbeSpec, A::Error> {
        let (mut chosen, mut every, mut timeout, mut baseline) = (None, None, None, true);
        let mut may_be_empty = false;
        while let Some(key) = map.next_key_seed(Key)? {
            match (key, &chosen) {
                ("every", _) => every = Some(map.next_value()?),
                ("timeout", _) => timeout = Some(map.next_value()?),
                ("baseline", _) => baseline = map.next_value()?,
                ("may-be-empty", _) => may_be_empty = map.next_value()?,
                (kind, None) => chosen = Some((kind, read_options(kind, &mut map)?)),
                (kind, Some((first, _))) => {
                    return Err(A::Error::custom(format!(
                        "a probe has one kind, not both `{first}` and `{kind}`"
                    )));
                }
            }
        }
        let names = || listed(probe_kinds().into_iter().map(|(name, _)| name));
        let (_, probe) =
            chosen.ok_or_else(|| A::Error::custom(format!("a probe needs a kind: {}", names())))?;
        Ok(ProbeSpec { probe, baseline, may_be_empty, every, timeout })
    }
}

impl<'de> Deserialize<'de> for ProbeSpec {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(SpecVisitor)
    }
}

impl JsonSchema for ProbeSpec {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "probe".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = schemas(generator);
        for (key, mut schema, about) in [
            (
                "every",
                generator.subschema_for::<Span>(),
                "The time between samples. Each kind has its own default.",
            ),
            (
                "timeout",
                generator.subschema_for::<Span>(),
                "How long one sample may take: 1s by default, 3s for `metric`, and 5s for `command` and `store`.",
            ),
            (
                "baseline",
                generator.subschema_for::<bool>(),
                "With `false`, the probe may see errors at the baseline.",
            ),
            (
                "may-be-empty",
                generator.subschema_for::<bool>(),
                "With `true`, the probe is meant to match nothing, and that is no cause for a warning or a doubt.",
            ),
        ] {
            schema.insert("description".to_owned(), about.into());
            properties.push((key, schema));
        }
        let properties: serde_json::Map<_, _> =
            properties.into_iter().map(|(key, schema)| (key.to_owned(), schema.to_value())).collect();
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_has_one_kind_and_may_set_its_pace() {
        let read = |text: &str| serde_yaml::from_str::<ProbeSpec>(text);
        let spec = read("{http: {ingress: /}, every: 10ms}").unwrap();
        assert_eq!(spec.cadence(), Cadence { every: Duration::from_millis(10), timeout: seconds(1) });
        assert!(spec.baseline && spec.sends_requests());
        for (text, complaint) in [
            ("{every: 1s}", "needs a kind"),
            ("{htpp: {}}", "unknown field"),
            ("{http: {ingress: /}, tcp: {}}", "one kind"),
        ] {
            assert!(read(text).unwrap_err().to_string().contains(complaint), "{text}");
        }
    }
}
