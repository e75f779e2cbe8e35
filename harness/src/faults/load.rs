//! Load on the API, etcd, DNS or HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::TryStreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::prelude::*;
use crate::probes::ProbeSpec;

/// Sends a probe's requests until it is healed, at the rate that `every` gives, and judges none of
/// them: `load: {api: {list: pods}, every: 5ms}`.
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
        let sent = Arc::new(AtomicU64::new(1));
        let counter = sent.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(samples.try_for_each(move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(Ok(()))
        })));
        let done =
            Done::new(format!("a request every {}; the first gave {}", Span(cadence.every), reply.outcome));
        Ok(done.healed_by(async move {
            if task.is_finished() {
                task.await??;
                anyhow::bail!("the load stopped before the heal");
            }
            Ok(format!("the load has ended after {} requests", sent.load(Ordering::Relaxed)))
        }))
    }
}
