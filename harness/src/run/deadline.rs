//! The time limit of one run.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, timeout_at};

use super::runner::Options;
use super::schedule;
use crate::loading::Plan;

#[derive(Clone, Copy)]
pub struct Deadline {
    set: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn from_now(plan: &Plan, options: Options) -> Self {
        Self { set: Instant::now(), limit: options.time_limit.unwrap_or(schedule::time_limit(plan)) }
    }

    pub async fn meet<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = humantime::format_duration(self.limit);
        let outcome = timeout_at(self.set + self.limit, work).await;
        outcome.map_err(|_| anyhow!("the time limit of {limit} ran out; `--time-limit` raises it"))?
    }
}
