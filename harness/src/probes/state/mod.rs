//! All of a cluster's objects, and how they differ from those of a healthy run.

mod describe;
mod likeness;
mod mirror;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::Name;
use unkind_core::vocabulary::{Scope, Unit, limits};

pub use self::likeness::Likeness;
use self::mirror::Mirror;
use super::probe::Probe;
use crate::cluster::{Cluster, Resource};
use crate::input::read_text;

/// These only tell of other objects, or of the time.
const NOISY: [&str; 5] = [
    "events",
    "events.events.k8s.io",
    "leases.coordination.k8s.io",
    "endpoints",
    "endpointslices.discovery.k8s.io",
];

pub const ALL_KINDS: &str = "all";

/// The differences that a sample puts into words.
const SHOWN: usize = 5;

/// Watches all objects outside the `kube-` namespaces. It ignores times, addresses, uids and what Secrets hold.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateProbe {
    /// `all` stands for every kind that lives in a namespace and every custom one, but for events, leases and endpoints.
    kinds: Vec<Name>,
    /// A file in which `explore` has described the objects of a healthy run.
    like: Option<PathBuf>,
    #[serde(skip)]
    likeness: Option<Likeness>,
}

const CHANGING: Metric = Metric::gauge(
    "changing",
    Unit::Number,
    "objects that have just changed, and pods that are starting or stopping",
);

pub fn metrics() -> Vec<Metric> {
    let about = "with `like`, how many things differ from it; an object that was deleted more often is one";
    vec![CHANGING, Metric::gauge("differences", Unit::Number, about)]
}

impl StateProbe {
    fn chosen(&self, mut kinds: Vec<Resource>) -> Result<Vec<Resource>> {
        kinds.retain(|kind| kind.resource.verbs.iter().any(|verb| verb == "watch"));
        for name in self.kinds.iter().filter(|name| &***name != ALL_KINDS) {
            ensure!(
                kinds.iter().any(|kind| kind.answers_to(name)),
                "the cluster has no kind `{name}` to watch"
            );
        }
        let is_usual = |kind: &Resource| {
            let is_custom = kind.group().is_some_and(|group| !group.ends_with(".k8s.io"));
            (kind.resource.namespaced || is_custom) && !NOISY.contains(&&*kind.full_name())
        };
        kinds.retain(|kind| {
            self.kinds.iter().any(|name| kind.answers_to(name) || (&**name == ALL_KINDS && is_usual(kind)))
        });
        Ok(kinds)
    }
}

#[async_trait]
impl Probe for StateProbe {
    fn metrics(&self) -> Vec<Metric> {
        if self.like.is_some() { metrics() } else { vec![CHANGING] }
    }

    fn every(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(!self.kinds.is_empty(), "`kinds` is empty");
        Ok(())
    }

    fn read_files(&mut self, folder: &Path) -> Result<()> {
        if let Some(file) = self.like.as_ref().map(|file| folder.join(file)) {
            let read = serde_json::from_str(&read_text(&file, limits::MANIFEST_BYTES)?);
            self.likeness =
                Some(read.with_context(|| format!("{} is not a file of `explore`", file.display()))?);
        }
        Ok(())
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let kinds = self.chosen(cluster.api.all_kinds().await?)?;
        let mut watches = Vec::from_iter(
            kinds.iter().map(|kind| (kind.full_name(), cluster.api.changes(kind.everywhere()))),
        );
        let (mut mirror, likeness) =
            (Mirror::new(kinds.iter().map(Resource::full_name)), self.likeness.clone());
        let (mut differences, mut changes) = (Vec::new(), 1);
        Ok(schedule::sequential(cadence, move || {
            for (kind, watch) in &mut watches {
                for change in schedule::backlog(watch)? {
                    changes += mirror.absorb(kind, change);
                }
            }
            let mut sample = Sample::default();
            if let Some(why) = mirror.doubt() {
                sample.stale =
                    metrics().iter().map(|metric| (metric.name.to_owned(), why.to_owned())).collect();
                return Ok(sample);
            }
            sample.set("changing", changes + mirror.unsettled());
            match &likeness {
                _ if std::mem::take(&mut changes) == 0 => {}
                Some(likeness) => differences = likeness.differences(&mirror.state()),
                None => sample.state = Some(mirror.state()),
            }
            if likeness.is_some() {
                sample.set("differences", differences.len());
                let more = (differences.len() > SHOWN).then(|| format!("{} more", differences.len() - SHOWN));
                let shown = Vec::from_iter(differences.iter().take(SHOWN).cloned().chain(more));
                sample.remark = (!shown.is_empty()).then(|| shown.join("; "));
            }
            Ok(sample)
        }))
    }
}
