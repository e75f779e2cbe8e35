//! The state of objects: read afresh at each tick, and watched in between.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use hyper::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::time::sleep;
use unkind_agent::sampling::produced;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::{Field, Name, ObjectRef};
use unkind_core::vocabulary::{Scope, Selector, Unit, Value};

use super::nearest;
use super::probe::Probe;
use crate::cluster::{Api, Change, Cluster, Location, items, name_of};

/// Reads an object, or a list, every 200ms. A watch adds what happens in between, so a brief flap is seen.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ObjectProbe {
    /// An object, as in `pod/web`, or a kind, as in `pods`.
    get: ObjectRef,
    /// What to read of each object, as in `.status.phase`. The fields of a Secret are refused.
    field: Option<Field>,
    /// A label selector, for a kind.
    selector: Option<Selector>,
    /// `default` by default.
    namespace: Option<Name>,
}

const OF_OBJECTS: [Metric; 2] = [
    Metric::gauge("exists", Unit::Text, "`true`, or `false` on a 404"),
    Metric::gauge("count", Unit::Number, "objects that match"),
];

const OF_FIELD: [Metric; 3] = [
    Metric::gauge(
        "value",
        Unit::Text,
        "the field; several values are sorted and joined by commas, and none is empty text",
    ),
    Metric::gauge("duplicates", Unit::Number, "values of the field that more than one object holds"),
    Metric::tally("changes", "changes of `value`"),
];

pub fn metrics() -> Vec<Metric> {
    [&OF_FIELD[..], &OF_OBJECTS].concat()
}

#[async_trait]
impl Probe for ObjectProbe {
    fn metrics(&self) -> Vec<Metric> {
        if self.field.is_some() { metrics() } else { OF_OBJECTS.to_vec() }
    }

    fn every(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn validate(&self, _: &Scope) -> Result<()> {
        let kind = self.get.kind.split('.').next().unwrap_or_default().to_lowercase();
        let is_secret = kind == "secret" || kind == "secrets";
        ensure!(
            !is_secret || self.field.is_none(),
            "a Secret's field would end up in the reports; remove `field`"
        );
        ensure!(
            self.selector.is_none() || self.get.name.is_none(),
            "`selector` goes with a kind, not with one object"
        );
        Ok(())
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        if let Some(namespace) = nearest::namespace(self.namespace.as_deref(), &cluster.api).await? {
            return Ok(Some(namespace));
        }
        let list = cluster.api.list(&Location::at(self.locate(&cluster.api).await?.collection)).await?;
        let objects = items(&list);
        let labels = objects.iter().filter_map(|object| object["metadata"]["labels"].as_object()).flatten();
        let labels: Vec<_> =
            labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
        Ok((self.get.name.as_ref().and_then(|name| nearest::name(name, objects)))
            .or_else(|| nearest::label(&self.selector.as_ref()?.to_string(), &labels))
            .or_else(|| nearest::among(self.field.as_ref()?, objects.iter().flat_map(nearest::fields))))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let (api, field) = (cluster.api.clone(), self.field.clone());
        let located = Arc::new(self.locate(&api).await.map_or_else(|_| OnceLock::new(), OnceLock::from));
        let mut changes = self.clone().changes(api.clone(), located.clone(), cadence.every);
        let mut mirror = Mirror::new(field.clone(), self.get.name.is_some());
        let begin = move || {
            let sample = mirror.sample(schedule::backlog(&mut changes)?);
            Ok((sample, read(api.clone(), located.get().cloned(), field.clone())))
        };
        Ok(schedule::staged(cadence, begin, |sample, read: Result<(bool, Holdings)>, _| match read {
            Ok((exists, holdings)) => {
                sample.set("exists", exists.to_string());
                sample.gauges.extend(holdings.gauges());
            }
            Err(error) => sample.blind = Some(format!("{error:#}")),
        }))
    }
}

impl ObjectProbe {
    async fn locate(&self, api: &Api) -> Result<Location> {
        Ok(Location {
            selector: self.selector.clone(),
            ..api.locate(&self.get, self.namespace.as_deref()).await?
        })
    }

    /// Waits for the kind, which a later step may define, and then watches.
    fn changes(
        self,
        api: Api,
        located: Arc<OnceLock<Location>>,
        pause: Duration,
    ) -> BoxStream<'static, Result<Change>> {
        produced(move |sender| async move {
            let location = loop {
                if let Some(location) = located.get() {
                    break location.clone();
                }
                sleep(pause).await;
                if let Ok(location) = self.locate(&api).await {
                    located.set(location).ok();
                }
            };
            let mut changes = api.changes(location);
            while let Some(change) = changes.next().await {
                sender.send(change).ok();
            }
            Ok(())
        })
    }
}

/// Whether it exists, and what it holds.
async fn read(api: Api, location: Option<Location>, field: Option<Field>) -> Result<(bool, Holdings)> {
    let location = location.context("the cluster has no such kind")?;
    let answer = api.send(Method::GET, &location.path(), None).await?;
    if answer.status == 404 {
        return Ok((false, Holdings::default()));
    }
    let body = answer.json()?;
    let objects = if location.name.is_some() { std::slice::from_ref(&body) } else { items(&body) };
    Ok((true, Holdings::of(objects, field.as_ref())))
}

/// The field's values in each object, by the object's name.
#[derive(Default)]
struct Holdings(BTreeMap<String, Vec<String>>);

impl Holdings {
    fn of(objects: &[Json], field: Option<&Field>) -> Self {
        let mut holdings = Self::default();
        objects.iter().for_each(|object| holdings.put(object, field));
        holdings
    }

    fn put(&mut self, object: &Json, field: Option<&Field>) {
        let found = field.map(|field| field.read(object)).unwrap_or_default();
        let values =
            found.into_iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        self.0.extend(name_of(object).map(|name| (name.to_owned(), values.collect())));
    }

    fn value(&self) -> String {
        let mut values: Vec<_> = self.0.values().flatten().map(String::as_str).collect();
        values.sort_unstable();
        values.join(",")
    }

    fn gauges(&self) -> [(String, Value); 3] {
        let mut holders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, values) in &self.0 {
            values.iter().for_each(|value| holders.entry(value).or_default().push(name));
        }
        let duplicates = holders.values().filter(|names| names.first() != names.last()).count();
        [
            ("value".into(), self.value().into()),
            ("count".into(), self.0.len().into()),
            ("duplicates".into(), duplicates.into()),
        ]
    }
}

/// What the watch has said so far.
struct Mirror {
    field: Option<Field>,
    is_named: bool,
    holdings: Holdings,
    /// Absent before the first list.
    value: Option<String>,
    broken: Option<String>,
    matched: bool,
    /// No object has had the field so far.
    lacks_field: bool,
}

impl Mirror {
    fn new(field: Option<Field>, is_named: bool) -> Self {
        let broken = Some("the watch has not started".to_owned());
        let lacks_field = field.is_some();
        Self {
            field,
            is_named,
            holdings: Holdings::default(),
            value: None,
            broken,
            matched: false,
            lacks_field,
        }
    }

    fn sample(&mut self, changes: Vec<Change>) -> Sample {
        let mut sample = Sample::default();
        for change in changes {
            match change {
                Change::Broken(why) => {
                    self.broken = Some(why);
                    continue;
                }
                Change::Listed(objects) => {
                    (self.holdings, self.broken) = (Holdings::of(&objects, self.field.as_ref()), None)
                }
                Change::Event(event) => {
                    let exists = !event.is_deletion;
                    match exists {
                        true => self.holdings.put(&event.object, self.field.as_ref()),
                        false => drop(name_of(&event.object).map(|name| self.holdings.0.remove(name))),
                    }
                    let exists =
                        self.is_named.then(|| ("exists".to_owned(), Value::from(exists.to_string())));
                    for passed in self.holdings.gauges().into_iter().chain(exists) {
                        if !sample.between.contains(&passed) {
                            sample.between.push(passed);
                        }
                    }
                }
            }
            self.matched |= !self.holdings.0.is_empty();
            self.lacks_field &= self.holdings.0.values().all(Vec::is_empty);
            let now = self.holdings.value();
            if let Some(before) = self.value.replace(now.clone()).filter(|before| *before != now) {
                sample.count("changes", &format!("from `{before}` to `{now}`"));
            }
        }
        Sample { blind: self.broken.clone(), vacuous: !self.matched, unmatched: self.lacks_field, ..sample }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::WatchEvent;

    fn object(name: &str, values: &[&str]) -> Json {
        json!({"metadata": {"name": name}, "values": values})
    }

    #[test]
    fn a_flap_between_two_ticks_is_seen() {
        let mut mirror = Mirror::new(".values[*]".parse().ok(), true);
        let set = |value| Change::Event(WatchEvent { is_deletion: false, object: object("a", &[value]) });
        let sample = mirror.sample(vec![
            Change::Listed(vec![object("a", &["up"])]),
            set("down"),
            set("up"),
            set("up"),
        ]);
        assert_eq!(sample.seen.len(), 2);
        assert!(sample.between.contains(&("value".into(), Value::Text("down".into()))));
        assert_eq!((sample.blind, sample.vacuous), (None, false));
    }

    #[test]
    fn a_duplicate_takes_two_objects() {
        let objects = [object("a", &["y", "y", "x"]), object("b", &["x"])];
        let gauges = Holdings::of(&objects, ".values[*]".parse().ok().as_ref())
            .gauges()
            .map(|(_, value)| value.to_string());
        assert_eq!(gauges, ["x,x,y,y", "2", "1"]);
    }
}
