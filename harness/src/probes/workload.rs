//! The clients of a store: a writer and a reader that race on a few keys, and one that reads writes back.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Found, Key, Sample, Stamped};
use unkind_core::vocabulary::Outcome;
use unkind_core::vocabulary::metric::{Conclusion, Metric};

use super::journal::{Journal, NoEffect, Store};
use super::probe::token;

const SHARED_KEYS: u8 = 3;

/// How many writes are read back for each tick, if the store is quick.
const READ_BACK_PACE: u32 = 5;

pub const LINEARIZABLE: Metric = Metric::conclusion(
    Conclusion::Linearizable,
    "when writing: `true` while one order of all its reads and writes so far explains every answer",
);

#[derive(Debug, thiserror::Error)]
#[error("a read gave `{0}`, which was never written to that key")]
struct Strange(String);

fn journal(store: Arc<dyn Store>) -> Arc<Journal> {
    Journal::new(store, format!("unkind-{}-", token()))
}

/// Each tick starts a write and a read at once. With `once_too`, every other write goes to a new key.
fn races(journal: Arc<Journal>, cadence: Cadence, once_too: bool) -> Samples {
    let mut is_once = false;
    let begin = move || {
        is_once = once_too && !is_once;
        let (journal, shared, is_once) = (journal.clone(), Key::Shared(fastrand::u8(..SHARED_KEYS)), is_once);
        let work = async move {
            let write = journal.write(|value| if is_once { Key::Once(value) } else { shared });
            let (written, found) = tokio::join!(write, journal.read(shared));
            written?;
            if let Found::Strange(text) = found? {
                return Err(Strange(text).into());
            }
            Ok(Outcome::Ok)
        };
        Ok((Default::default(), work))
    };
    schedule::staged(cadence, begin, |sample, result: Result<Outcome>, took| {
        sample.blind = result.as_ref().err().map(|error| format!("{error:#}"));
        let outcome = match result {
            Err(error) if error.is::<Strange>() => Ok(Outcome::Wrong),
            Err(error) if error.is::<NoEffect>() => Ok(Outcome::Unreachable),
            result => result,
        };
        schedule::reply(sample, outcome, took);
    })
}

/// Goes round the acknowledged keys, newest first, since those are the likeliest to be lost.
async fn read_back(journal: Arc<Journal>, cadence: Cadence) {
    let pause = cadence.every / READ_BACK_PACE;
    loop {
        sleep(pause).await;
        for key in journal.acknowledged().into_iter().rev() {
            // An error puts every key in doubt again, so the round begins afresh.
            let Ok(Ok(_)) = timeout(cadence.timeout, journal.read(key)).await else { break };
            sleep(pause).await;
        }
    }
}

/// Adds the journal's operations to the samples. `background` runs for as long as they do.
fn carrying(
    samples: Samples,
    journal: Arc<Journal>,
    background: impl Future<Output = ()> + Send + 'static,
) -> Samples {
    let task = AbortOnDropHandle::new(tokio::spawn(background));
    let carry = move |mut stamped: Stamped<Sample>| {
        let is_alive = !task.is_finished();
        stamped.item.operations = journal.take_until(stamped.at);
        async move {
            ensure!(is_alive, "one of its clients has died");
            Ok(stamped)
        }
    };
    samples.and_then(carry).boxed()
}

/// The samples of a probe that does nothing else.
pub fn samples(store: Arc<dyn Store>, cadence: Cadence) -> Samples {
    let journal = journal(store);
    carrying(races(journal.clone(), cadence, true), journal.clone(), read_back(journal, cadence))
}

/// Races on the shared keys beside a probe that has its own requests, and its own count of lost writes.
pub fn beside(samples: Samples, store: Arc<dyn Store>, cadence: Cadence) -> Samples {
    let journal = journal(store);
    let racing = races(journal.clone(), cadence, false).for_each(|_| std::future::ready(()));
    carrying(samples, journal, racing)
}
