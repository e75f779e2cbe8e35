//! The one scheduler: a fixed grid, no retries, and no sample that waits for another.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::task::coop::unconstrained;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use unkind_core::history::{Cadence, Reply, Sample, Stamped};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Outcome;

use super::failure;
use super::produced::produced;
use crate::clock::Monotonic;

/// One sample per tick, in order, stamped with the moment for which it was scheduled. An error or
/// an end means that the probe itself died. Dropping it stops everything that it started.
pub type Samples = BoxStream<'static, Result<Stamped<Sample>>>;

/// Makes each sample in three stages. `begin` runs at the tick, and its error ends the probe. The
/// work that it returns runs in a task of its own, under the time-out. `finish` then adds the
/// result and the time taken to the sample. Both closures are called in the order of the ticks.
pub fn staged<T, F>(
    cadence: Cadence,
    mut begin: impl FnMut() -> Result<(Sample, F)> + Send + 'static,
    mut finish: impl FnMut(&mut Sample, Result<T>, Duration) + Send + 'static,
) -> Samples
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let tasks = produced(move |sender| async move {
        let mut at = Moment::now();
        loop {
            // Even a sleep of no length takes up to a millisecond, and a fast probe would never catch up.
            match at - Moment::now() {
                Duration::ZERO => tokio::task::yield_now().await,
                wait => sleep(wait).await,
            }
            let (sample, work) = begin()?;
            let task = tokio::spawn(async move {
                let started = Moment::now();
                let result = timeout(cadence.timeout, work)
                    .await
                    .context("no answer in time")
                    .and_then(|result| result);
                (Stamped { at, item: Sample { lag: started - at, ..sample } }, result, started.elapsed())
            });
            sender.send(Ok(AbortOnDropHandle::new(task))).ok();
            at = at + cadence.every;
        }
    });
    let results = tasks.and_then(|task| task.map(|joined| joined.context("a sample's task failed")));
    let samples = results.map_ok(move |(mut stamped, result, took)| {
        finish(&mut stamped.item, result, took);
        stamped
    });
    samples.boxed()
}

/// The `finish` of a probe that sends requests.
pub fn reply(sample: &mut Sample, result: Result<Outcome>, took: Duration) {
    sample.reply = Some(Reply { outcome: result.unwrap_or_else(|error| failure::classify(&error)), took });
}

/// One request per tick.
pub fn requests<F>(cadence: Cadence, mut send: impl FnMut() -> F + Send + 'static) -> Samples
where
    F: Future<Output = Result<Outcome>> + Send + 'static,
{
    staged(cadence, move || Ok((Sample::default(), send())), reply)
}

/// For a probe that only reads memory or local files, and so cannot stall.
pub fn sequential(cadence: Cadence, mut read: impl FnMut() -> Result<Sample> + Send + 'static) -> Samples {
    staged(cadence, move || Ok((read()?, std::future::ready(Ok(())))), |_, _, _| {})
}

/// All that an endless background stream has sent so far.
pub fn backlog<T>(stream: &mut BoxStream<'static, Result<T>>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    // Under tokio's budget, a long queue would look empty part of the way through.
    while let Some(item) = unconstrained(stream.next()).now_or_never() {
        items.push(item.context("the probe's source ended")??);
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CADENCE: Cadence = Cadence { every: Duration::from_millis(5), timeout: Duration::from_millis(500) };

    #[tokio::test]
    async fn a_stalled_request_times_out_and_delays_no_other() {
        let mut sent = 0;
        let samples = requests(CADENCE, move || {
            sent += 1;
            let stalls = sent == 1;
            async move { if stalls { std::future::pending().await } else { Ok(Outcome::Ok) } }
        });
        let samples: Vec<_> = samples.take(3).try_collect().await.unwrap();
        let outcomes: Vec<_> = samples.iter().map(|sample| sample.item.reply.unwrap().outcome).collect();
        assert_eq!(outcomes, [Outcome::Timeout, Outcome::Ok, Outcome::Ok]);
        assert_eq!(samples[2].at - samples[0].at, CADENCE.every * 2);
        assert!(samples[1].item.lag < CADENCE.timeout - CADENCE.every);
    }

    #[tokio::test]
    async fn a_probe_that_cannot_read_dies() {
        assert!(sequential(CADENCE, || anyhow::bail!("gone")).next().await.unwrap().is_err());
    }
}
