//! This kernel's monotonic clock. An engine in a virtual machine has another, so the harness measures the
//! difference.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use unkind_core::moment::Moment;

pub trait Monotonic {
    fn now() -> Self;
    fn elapsed(self) -> Duration;
}

impl Monotonic for Moment {
    fn now() -> Self {
        // Linux and macOS always have this clock.
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map(Duration::from);
        Self(0) + now.unwrap_or_default()
    }

    fn elapsed(self) -> Duration {
        Self::now() - self
    }
}
