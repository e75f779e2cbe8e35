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

    fn check(&self, now: Moment) -> Result<()> {
        if let Some(why) = &self.end {
            anyhow::bail!("the load has stopped: {why}");
        }
        let Cadence { every, timeout } = self.cadence;
        // Requests that are still under way are not known yet.
        let known = (self.latest + self.lag) - self.began;
        let due = known.max((now - self.began).saturating_sub(timeout + every));
        let missed = due.saturating_sub(every.mul_f64(self.sent as f64));
        ensure!(
            missed < Duration::from_millis(300).max(due / 10),
            "the load sent {} requests in {}, where {} were due; lengthen `every`",
            self.sent,
            brief(due),
            due.div_duration_f64(every).round()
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
            Count { cadence, began: at(0), sent, latest: at(sent), lag, end: None }.check(at(now)).is_ok()
        };
        assert!(stands(4990, 1, 5000) && stands(4000, 1, 5000));
        assert!(!stands(3000, 2000, 5000) && !stands(2000, 1, 5000));
    }
}
