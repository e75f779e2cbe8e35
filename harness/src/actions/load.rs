//! Load on the API, etcd, DNS or HTTP.

use std::sync::Arc;

use futures::TryStreamExt;
use tokio_util::task::AbortOnDropHandle;
use unkind_agent::wait::limited;

use super::meter::Meter;
use super::prelude::*;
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
        let first = limited(cadence.timeout + seconds(30), "the first request", samples.try_next()).await?;
        let reply = first.and_then(|first| first.item.reply).context("no request was sent")?;
        let meter = Arc::new(Meter::begin(cadence));
        let counter = meter.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let counted = samples.try_for_each(|sample| {
                counter.note(&sample);
                std::future::ready(Ok(()))
            });
            let end = counted.await.map_or_else(|error| format!("{error:#}"), |()| "it ended".to_owned());
            counter.end(end);
        }));
        let done =
            Done::new(format!("a request every {}; the first gave {}", Span(cadence.every), reply.outcome));
        Ok(done.shown_by([Proof::Load(meter.clone())]).healed_by(async move {
            drop(task);
            meter.check().map(|()| format!("the load has ended after {} requests", meter.sent()))
        }))
    }
}
