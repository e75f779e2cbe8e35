//! Load on the API, etcd, DNS or HTTP.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::prelude::*;
use crate::clock::{Moment, brief};
use crate::history::{Cadence, Sample, Stamped};
use crate::probes::ProbeSpec;

/// Sends a probe's requests until it is healed, at the rate that `every` gives, and judges none of
/// them: `load: {api: {list: pods}, every: 5ms}`. If it falls below nine tenths of that rate, the run is inconclusive.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Load(ProbeSpec);

#[async_trait]
impl Act for Load {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.0.sends_requests(), "this probe sends no requests");
        self.0.validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let cadence = self.0.cadence();
        let mut samples = self.0.probe.start(stage.cluster, cadence).await?;
        let first =
            crate::wait::limited(cadence.timeout + seconds(30), "the first request", samples.try_next())
                .await?;
        let reply = first.and_then(|first| first.item.reply).context("no request was sent")?;
        let count = Count {
            cadence,
            began: Moment::now(),
            sent: 1,
            latest: Moment::now(),
            lag: Duration::ZERO,
            end: None,
            checked: Default::default(),
        };
        let meter = Arc::new(Meter(Mutex::new(count)));
        let counter = meter.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let counted = samples.try_for_each(|sample| {
                counter.count().note(&sample);
                std::future::ready(Ok(()))
            });
            let end = counted.await.map_or_else(|error| format!("{error:#}"), |()| "it ended".to_owned());
            counter.count().end = Some(end);
        }));
        let done =
            Done::new(format!("a request every {}; the first gave {}", Span(cadence.every), reply.outcome));
        Ok(done.shown_by([Proof::Load(meter.clone())]).healed_by(async move {
            drop(task);
            meter.check().map(|()| format!("the load has ended after {} requests", meter.count().sent))
        }))
    }
}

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
