//! Kubernetes events, counted as they happen.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use hyper::Method;
use k8s_openapi::api::core::v1::Event;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::{Name, Pattern};

use super::nearest;
use super::probe::Probe;
use crate::cluster::observe::object_of;
use crate::cluster::{Change, Cluster, Location};

/// Whoever writes an event chooses its count, so one update may add only this much.
const MOST_REPEATS: u64 = 1000;

/// Counts the Kubernetes events that match every pattern given, from the probe's start.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct EventsProbe {
    /// A pattern for the reason, as in `FailedScheduling`.
    reason: Option<Pattern>,
    /// A pattern for the message.
    message: Option<Pattern>,
    /// A pattern for the object, which is written `Kind/name`.
    object: Option<Pattern>,
    /// Every namespace by default.
    namespace: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    vec![Metric::tally("seen", "events that match, new or repeated")]
}

#[async_trait]
impl Probe for EventsProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(200)
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        nearest::namespace(self.namespace.as_deref(), &cluster.api).await
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let scope =
            self.namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let mut counter = Counter::new(self)?;
        if self.namespace.is_some() {
            let answer = cluster.api.send(Method::GET, &format!("/api/v1{scope}"), None).await;
            counter.lacks_namespace = answer.is_ok_and(|answer| answer.status == 404);
        }
        let mut changes = cluster.api.changes_of(Location::at(format!("/api/v1{scope}/events")));
        Ok(schedule::sequential(cadence, move || Ok(counter.sample(schedule::backlog(&mut changes)?))))
    }
}

struct Counter {
    reason: Regex,
    message: Regex,
    object: Regex,
    /// How often each event had happened when last seen, by its uid.
    counts: HashMap<String, u64>,
    has_listed: bool,
    /// It was missing at the start, and has had no event since.
    lacks_namespace: bool,
    broken: Option<String>,
}

impl Counter {
    fn new(options: &EventsProbe) -> Result<Self> {
        let regex = |pattern: &Option<Pattern>| Regex::new(pattern.as_deref().unwrap_or_default());
        Ok(Self {
            reason: regex(&options.reason)?,
            message: regex(&options.message)?,
            object: regex(&options.object)?,
            counts: HashMap::new(),
            has_listed: false,
            lacks_namespace: false,
            broken: Some("the watch has not started".to_owned()),
        })
    }

    fn sample(&mut self, changes: Vec<Change<Event>>) -> Sample {
        let mut sample = Sample::default();
        for change in changes {
            match change {
                Change::Listed(events) => {
                    events.iter().for_each(|event| self.note(event, &mut sample));
                    (self.has_listed, self.broken) = (true, None);
                }
                Change::Event(event) => self.note(&event.object, &mut sample),
                Change::Broken(why) => self.broken = Some(why),
            }
        }
        Sample { blind: self.broken.clone(), unmatched: self.lacks_namespace, ..sample }
    }

    fn note(&mut self, event: &Event, sample: &mut Sample) {
        self.lacks_namespace = false;
        let [reason, message] =
            [&event.reason, &event.message].map(|text| text.as_deref().unwrap_or_default());
        let object = object_of(event);
        let count = event.series.as_ref().and_then(|series| series.count).or(event.count).unwrap_or(1).max(1);
        let count = u64::from(count.unsigned_abs());
        let known = self.counts.entry(event.metadata.uid.clone().unwrap_or_default()).or_default();
        let repeats = count.saturating_sub(*known);
        *known += repeats;
        // The first list holds what happened before the probe started.
        if self.has_listed
            && self.reason.is_match(reason)
            && self.message.is_match(message)
            && self.object.is_match(&object)
        {
            (0..repeats.min(MOST_REPEATS))
                .for_each(|_| sample.count("seen", &format!("{object}: {reason}: {message}")));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_after_a_break_adds_only_what_is_new() {
        let mut counter = Counter::new(&serde_yaml::from_str("reason: Kill").unwrap()).unwrap();
        let event = |uid, reason, count| {
            Event::deserialize(json!({"metadata": {"uid": uid}, "reason": reason, "count": count})).unwrap()
        };
        assert!(counter.sample(vec![Change::Listed(vec![event("a", "Killing", 4)])]).seen.is_empty());
        assert!(counter.sample(vec![Change::Broken("down".into())]).blind.is_some());
        let list = vec![event("a", "Killing", 6), event("b", "Killing", 1), event("c", "Pulled", 1)];
        let sample = counter.sample(vec![Change::Listed(list)]);
        assert_eq!((sample.seen.len(), sample.blind), (3, None));
    }
}
