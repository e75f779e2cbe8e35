//! Sharing the free inotify instances among the runs of one invocation.

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use unkind_agent::kernel::inotify::Instances;
use unkind_core::vocabulary::Shape;

use crate::report::Live;

pub struct Allowance {
    /// What would be free if no run were going. Kept clusters count as in use.
    at_rest: watch::Sender<Instances>,
    free: Semaphore,
}

impl Allowance {
    pub fn new(instances: Instances) -> Self {
        Self { at_rest: watch::Sender::new(instances), free: Semaphore::new(instances.free() as usize) }
    }

    /// Refuses a cluster that would not fit even alone.
    pub fn admit(&self, shape: &Shape) -> Result<()> {
        self.at_rest.borrow().admit(shape)
    }

    /// Waits until a cluster fits beside the others, or fails as soon as it never will.
    pub async fn reserve(&self, shape: &Shape, live: &Live) -> Result<SemaphorePermit<'_>> {
        let mut at_rest = self.at_rest.subscribe();
        loop {
            let instances = *at_rest.borrow_and_update();
            instances.admit(shape)?;
            let share = instances.reserved(shape);
            if let Ok(permit) = self.free.try_acquire_many(share) {
                return Ok(permit);
            }
            live.note(&format!(
                "waiting for another run's inotify instances; to have more, {}",
                instances.cure()
            ));
            tokio::select! {
                permit = self.free.acquire_many(share) => return Ok(permit?),
                _ = at_rest.changed() => {}
            }
        }
    }

    /// A cluster that is kept never gives its share back.
    pub fn keep(&self, permit: SemaphorePermit<'_>) {
        self.at_rest.send_modify(|instances| instances.used += permit.num_permits() as u32);
        permit.forget();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::report::Terminal;

    #[tokio::test]
    async fn a_run_waits_for_one_that_ends_and_is_refused_if_that_one_is_kept() {
        let (shape, live) = (Shape::default(), Terminal::new().run("a test", true));
        let limit = Instances::UNCOUNTED.needed(&shape) + 10;
        let allowance = Allowance::new(Instances { limit, used: 5, ..Instances::UNCOUNTED });
        let first = allowance.reserve(&shape, &live).await.unwrap();
        let mut second = Box::pin(allowance.reserve(&shape, &live));
        assert!(second.as_mut().now_or_never().is_none());
        drop(first);
        let second = second.now_or_never().unwrap().unwrap();

        let mut third = Box::pin(allowance.reserve(&shape, &live));
        assert!(third.as_mut().now_or_never().is_none());
        allowance.keep(second);
        assert!(third.now_or_never().unwrap().unwrap_err().to_string().contains("sysctl"));
    }
}
