//! A cluster may boot before a job is free to watch it. It then waits, and its time limit with it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, sleep_until};

/// A run's place in the queue for the jobs of its suite.
pub struct Turn {
    jobs: Arc<Semaphore>,
    weight: u32,
}

impl Turn {
    /// `weight` must not be more than there are jobs.
    pub fn among(jobs: &Arc<Semaphore>, weight: usize) -> Self {
        Self { jobs: jobs.clone(), weight: weight.try_into().unwrap_or(u32::MAX) }
    }

    pub fn at_once() -> Self {
        Self::among(&Arc::new(Semaphore::new(1)), 1)
    }

    pub(super) async fn take(&self) -> Result<OwnedSemaphorePermit> {
        Ok(self.jobs.clone().acquire_many_owned(self.weight).await?)
    }
}

/// A time limit whose clock can be stopped. It holds the deadline, or `None` while it stands still.
pub struct Allowance(watch::Sender<Option<Instant>>);

impl Allowance {
    pub fn of(limit: Duration) -> Self {
        Self(watch::Sender::new(Instant::now().checked_add(limit)))
    }

    pub async fn run_out(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let deadline = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return,
            }
        }
    }

    /// Stops the clock for `wait`, and says how long that was.
    pub async fn excuse<T>(&self, wait: impl Future<Output = T>) -> (T, Duration) {
        let (deadline, since) = (self.0.send_replace(None), Instant::now());
        let (value, waited) = (wait.await, since.elapsed());
        self.0.send_replace(deadline.and_then(|deadline| deadline.checked_add(waited)));
        (value, waited)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test]
    async fn a_wait_longer_than_the_limit_uses_none_of_it() {
        let (limit, start) = (Duration::from_millis(20), Instant::now());
        let allowance = Allowance::of(limit);
        let (((), waited), spent) =
            tokio::join!(allowance.excuse(sleep(3 * limit)), allowance.run_out().map(|()| start.elapsed()));
        assert!(waited >= 3 * limit && spent >= waited + limit, "{waited:?}, {spent:?}");
    }

    #[tokio::test]
    async fn a_light_run_does_not_overtake_a_heavy_one() {
        let jobs = Arc::new(Semaphore::new(2));
        let (light, heavy) = (Turn::among(&jobs, 1), Turn::among(&jobs, 2));
        let running = light.take().await.unwrap();
        let mut waiting = Box::pin(heavy.take());
        assert!((&mut waiting).now_or_never().is_none());
        assert!(light.take().now_or_never().is_none());
        drop(running);
        assert!(waiting.now_or_never().is_some());
    }
}
