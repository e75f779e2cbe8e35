//! Writes that were acknowledged, and whether the store still has them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use unkind_agent::clock::Monotonic;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_agent::wait::seconds;
use unkind_core::history::{Cadence, Sample};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::metric::{ACKNOWLEDGED, Metric};
use unkind_core::vocabulary::{Outcome, Unit};

use super::workload::LINEARIZABLE;

const CHECK_EVERY: Duration = seconds(1);

/// An older check says nothing about the present.
const FRESH: Duration = Duration::from_millis(2500);

pub const METRICS: [Metric; 3] = [
    Metric::gauge("lost", Unit::Number, "when writing: acknowledged writes that a later list lacks"),
    Metric::gauge(ACKNOWLEDGED, Unit::Number, "when writing: writes acknowledged so far"),
    LINEARIZABLE,
];

#[derive(Default)]
struct Ledger {
    acknowledged: Vec<String>,
    lost: usize,
    /// When the last list that succeeded was started.
    checked: Moment,
}

impl Ledger {
    /// Only the first `due` writes were acknowledged before the list started.
    fn check(&mut self, started: Moment, due: usize, present: &HashSet<String>) {
        self.lost = self.acknowledged.iter().take(due).filter(|name| !present.contains(*name)).count();
        self.checked = started;
    }

    fn sample(&self, now: Moment) -> Sample {
        let mut sample = Sample::default();
        sample.set(ACKNOWLEDGED, self.acknowledged.len());
        match now - self.checked <= FRESH {
            true => sample.set("lost", self.lost),
            false => sample.blind = Some("the writes cannot be listed".to_owned()),
        }
        sample
    }
}

fn open(ledger: &Mutex<Ledger>) -> MutexGuard<'_, Ledger> {
    ledger.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a new name that starts with `prefix` at each tick, and lists the names in the background.
pub fn samples<W, L>(
    cadence: Cadence,
    prefix: String,
    mut write: impl FnMut(String) -> W + Send + 'static,
    mut list: impl FnMut() -> L + Send + 'static,
) -> Samples
where
    W: Future<Output = Result<Outcome>> + Send + 'static,
    L: Future<Output = Result<HashSet<String>>> + Send + 'static,
{
    let ledger = Arc::new(Mutex::new(Ledger { checked: Moment::now(), ..Ledger::default() }));
    let checked = ledger.clone();
    let checker = AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let (started, due) = (Moment::now(), open(&checked).acknowledged.len());
            if let Ok(Ok(present)) = timeout(FRESH, list()).await {
                open(&checked).check(started, due, &present);
            }
            sleep(CHECK_EVERY.saturating_sub(started.elapsed())).await;
        }
    }));
    let mut serial = 0u64;
    let begin = move || {
        let _checking_while_writing = &checker;
        serial += 1;
        let (name, ledger) = (format!("{prefix}{serial}"), ledger.clone());
        let (sample, written) = (open(&ledger).sample(Moment::now()), write(name.clone()));
        let work = async move {
            let outcome = written.await?;
            if outcome.is_success() {
                open(&ledger).acknowledged.push(name);
            }
            anyhow::Ok(outcome)
        };
        Ok((sample, work))
    };
    schedule::staged(cadence, begin, schedule::reply)
}

#[cfg(test)]
mod tests {
    use unkind_core::vocabulary::Value;

    use super::*;

    #[test]
    fn only_a_fresh_list_that_came_after_a_write_can_lose_it() {
        let mut ledger =
            Ledger { acknowledged: ["a", "b", "c"].map(str::to_owned).to_vec(), ..Ledger::default() };
        ledger.check(Moment(0), 2, &HashSet::from(["a".to_owned()]));
        assert_eq!(ledger.sample(Moment(0) + seconds(1)).gauges.get("lost"), Some(&Value::Number(1)));
        assert_eq!(ledger.sample(Moment(0) + seconds(3)).gauges.get("lost"), None);
    }
}
