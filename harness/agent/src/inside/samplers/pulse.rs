//! A fixed piece of work, whose lag is how long it took.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use unkind_core::history::{Cadence, Sample};

use crate::sampling::schedule::{self, Samples};

const WORK: Duration = Duration::from_millis(10);

pub fn samples(cadence: Cadence) -> Samples {
    let used = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map(Duration::from);
    schedule::sequential(cadence, move || {
        let enough = used()? + WORK;
        while used()? < enough {}
        Ok(Sample::default())
    })
}
