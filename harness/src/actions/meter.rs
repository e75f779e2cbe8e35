//! Whether a load keeps its rate.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use unkind_agent::clock::Monotonic;
use unkind_core::history::{Cadence, Sample, Stamped};
use unkind_core::moment::{Moment, brief};

/// What a load has sent.
pub struct Meter(Mutex<Count>);

struct Count {
    cadence: Cadence,
    began: Moment,
    sent: u64,
    /// When the latest request that has ended was due, and how late it was sent.
    latest: Moment,
    lag: Duration,
    end: Option<String>,
    /// The time covered by the last check, and how much of it had gone without requests.
    checked: (Duration, Duration),
}

impl Meter {
    fn count(&self) -> MutexGuard<'_, Count> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first request has just been answered.
    pub fn begin(cadence: Cadence) -> Self {
        let (now, (lag, end, checked)) = (Moment::now(), Default::default());
        Self(Mutex::new(Count { cadence, began: now, sent: 1, latest: now, lag, end, checked }))
    }

    pub fn note(&self, sample: &Stamped<Sample>) {
        self.count().note(sample);
    }

    pub fn end(&self, why: String) {
        self.count().end = Some(why);
    }

    pub fn sent(&self) -> u64 {
        self.count().sent
    }

    pub fn check(&self) -> Result<()> {
        self.count().check(Moment::now())
    }
}

impl Count {
    fn note(&mut self, Stamped { at, item }: &Stamped<Sample>) {
        if !item.away {
            (self.sent, self.latest, self.lag) = (self.sent + 1, *at, item.lag);
        }
    }

    fn check(&mut self, now: Moment) -> Result<()> {
        if let Some(why) = &self.end {
            anyhow::bail!("the load has stopped: {why}");
        }
        let Cadence { every, timeout } = self.cadence;
        // Requests that are still under way are not known yet.
        let known = (self.latest + self.lag) - self.began;
        let due = known.max((now - self.began).saturating_sub(timeout + every));
        let missed = due.saturating_sub(every.mul_f64(self.sent as f64));
        // Each step is judged alone, so that a long good run does not hide a silent step.
        let before = std::mem::replace(&mut self.checked, (due, missed));
        let (due, missed) = (due.saturating_sub(before.0), missed.saturating_sub(before.1));
        ensure!(
            missed < Duration::from_millis(300).max(due / 10),
            "the load sent {:.0}% of its requests in the last {}; it needs a machine that is up, and an `every` that it can keep",
            100.0 * due.saturating_sub(missed).div_duration_f64(due),
            brief(due)
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use unkind_agent::wait::seconds;

    use super::*;

    #[test]
    fn a_load_that_lags_or_falls_silent_does_not_stand() {
        let at = |millis| Moment(0) + Duration::from_millis(millis);
        let stands = |sent, lag, now| {
            let cadence = Cadence { every: Duration::from_millis(1), timeout: seconds(1) };
            let lag = Duration::from_millis(lag);
            Count {
                cadence,
                began: at(0),
                sent,
                latest: at(sent),
                lag,
                end: None,
                checked: Default::default(),
            }
            .check(at(now))
            .is_ok()
        };
        assert!(stands(4990, 1, 5000) && stands(4000, 1, 5000));
        assert!(!stands(3000, 2000, 5000) && !stands(2000, 1, 5000));
    }

    #[test]
    fn a_long_good_run_does_not_hide_a_silent_step() {
        let (at, every) = (|count| Moment(0) + seconds(count), seconds(1) / 10);
        let cadence = Cadence { every, timeout: seconds(1) };
        let mut count = Count {
            cadence,
            began: at(0),
            sent: 1200,
            latest: at(120),
            lag: Duration::ZERO,
            end: None,
            checked: Default::default(),
        };
        assert!(count.check(at(120)).is_ok() && count.check(at(130)).is_err());
    }
}
