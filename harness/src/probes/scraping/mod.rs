//! Pages of metrics, each fetched once for all the probes that read it.

mod scraper;
mod series;
mod source;

use std::sync::{Arc, mpsc};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::task::AbortOnDropHandle;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_agent::wait::seconds;
use unkind_core::history::{Cadence, Sample, Stamped};

use self::scraper::Scraper;
pub use self::series::{Query, VALUE};
use self::series::{Round, STARTED, Tracker};
pub use self::source::{Servers, Source};
use crate::cluster::Cluster;

/// The samples of each query.
pub async fn start(
    cluster: &Arc<Cluster>,
    source: &Source,
    queries: Vec<Query>,
    cadence: Cadence,
) -> Result<Vec<Samples>> {
    let names = queries.iter().map(|query| query.name.clone()).chain([STARTED.to_owned()]).collect();
    // A little less than a sample has, so that the instance which is slow can be named.
    let scraper = Arc::new(Scraper::new(cluster, source, names, cadence.timeout.mul_f64(0.9)).await?);
    let (finished, rounds) = mpsc::channel();
    let begin = move || Ok((Sample::default(), scraper.clone().round()));
    let mut ticks = schedule::staged(cadence, begin, move |_, round: Result<Round>, _| {
        let failed = |error| Round { pages: Vec::new(), trouble: Some(format!("{error:#}")) };
        finished.send(round.unwrap_or_else(failed)).ok();
    });
    let (senders, receivers): (Vec<_>, Vec<_>) = queries.iter().map(|_| unbounded_channel()).unzip();
    let mut readers: Vec<_> = queries.into_iter().map(Tracker::new).zip(senders).collect();
    let dealer = Arc::new(AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(Stamped { at, item: tick }) = ticks.try_next().await? {
            let round = rounds.try_recv()?;
            for (tracker, sender) in &mut readers {
                sender
                    .send(Ok(Stamped { at, item: Sample { lag: tick.lag, ..tracker.sample(&round) } }))
                    .ok();
            }
        }
        anyhow::Ok(())
    })));
    let streams = receivers.into_iter().map(|mut receiver| {
        let dealer = dealer.clone();
        futures::stream::poll_fn(move |context| {
            let _dealing_while_polled = &dealer;
            receiver.poll_recv(context)
        })
    });
    Ok(streams.map(StreamExt::boxed).collect())
}

/// Of all the metrics that it serves now.
pub async fn names(cluster: &Arc<Cluster>, source: &Source) -> Result<Vec<String>> {
    let round = Arc::new(Scraper::new(cluster, source, Vec::new(), seconds(2)).await?).round().await?;
    let points = round.pages.into_iter().flat_map(|page| page.points);
    Ok(points.map(|point| point.name.trim_end_matches("_bucket").to_owned()).collect())
}
