//! Starting all of a scenario's probes.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use futures::stream::{self, FuturesUnordered};
use futures::{Stream, TryStreamExt};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Criteria;
use unkind_core::vocabulary::metric::{Conclusion, Measure};

use super::scraping::{self, Query, Source};
use super::spec::ProbeSpec;
use crate::cluster::Cluster;

type Started = (String, Cadence, Samples);

/// The probes of one page of metrics. They share one scrape, at the pace of the fastest.
struct Readers {
    source: Source,
    cadence: Cadence,
    names: Vec<String>,
    queries: Vec<Query>,
}

fn did_not_start(name: &str) -> String {
    format!("the probe `{name}` did not start")
}

/// Yields each as soon as it has started.
pub fn start_all<'a>(
    probes: Vec<(&'a String, &'a ProbeSpec)>,
    criteria: &Criteria,
    cluster: &'a Arc<Cluster>,
) -> impl Stream<Item = Result<Started>> + use<'a> {
    let (starting, mut pages) =
        (FuturesUnordered::<BoxFuture<Result<Vec<Started>>>>::new(), Vec::<Readers>::new());
    for (name, spec) in probes {
        let cadence = spec.cadence();
        let Some((source, query)) = spec.probe.scraped() else {
            let is_checked = criteria.asks(name, Measure::Conclusion(Conclusion::Linearizable));
            starting.push(Box::pin(async move {
                let samples = spec.start(cluster, is_checked).await.with_context(|| did_not_start(name))?;
                Ok(vec![(name.clone(), cadence, samples)])
            }));
            continue;
        };
        let query = Query { may_be_empty: spec.may_be_empty, ..query };
        match pages.iter_mut().find(|page| page.source == source) {
            Some(page) => {
                page.cadence.every = page.cadence.every.min(cadence.every);
                page.cadence.timeout = page.cadence.timeout.max(cadence.timeout);
                page.names.push(name.clone());
                page.queries.push(query);
            }
            None => pages.push(Readers { source, cadence, names: vec![name.clone()], queries: vec![query] }),
        }
    }
    for Readers { source, cadence, names, queries } in pages {
        starting.push(Box::pin(async move {
            let all = scraping::start(cluster, &source, queries, cadence).await;
            let all = all.with_context(|| did_not_start(&names.join("`, `")))?;
            Ok(names.into_iter().zip(all).map(|(name, samples)| (name, cadence, samples)).collect())
        }));
    }
    starting.map_ok(|started| stream::iter(started.into_iter().map(Ok))).try_flatten()
}
