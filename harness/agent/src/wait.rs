//! Waiting, always with a limit.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use unkind_core::moment::brief;

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Runs `work`, or fails once `limit` has passed.
pub async fn limited<T>(limit: Duration, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.unwrap_or_else(|_| Err(anyhow!("{what} took more than {}", brief(limit))))
}

/// Repeats `attempt` until it succeeds. After `limit`, the error is that of the last attempt.
pub async fn until<T, F>(limit: Duration, what: &str, mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let start = Instant::now();
    let mut last = anyhow!("no answer");
    while start.elapsed() < limit {
        match timeout_at(start + limit, attempt()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last = error,
            Err(_) => break,
        }
        // Quick at first, and light on the machine when the wait is long.
        let pause = start.elapsed() / 40;
        sleep(pause.clamp(Duration::from_millis(100), Duration::from_millis(700))).await;
    }
    Err(last.context(format!("waited {} for {what}", brief(limit))))
}
