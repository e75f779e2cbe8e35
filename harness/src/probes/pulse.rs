//! Whether the cluster gets the processor time that it needs.
//!
//! A probe mostly sleeps, so a busy kernel still wakes it in time while the cluster starves. The
//! pulse does a fixed piece of work with the same weight as a node, and its lag is how long that took.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use nix::time::{ClockId, clock_gettime};

use super::{Remote, Samples, schedule};
use crate::cluster::Cluster;
use crate::history::{Cadence, Sample};
use crate::scenario::Host;
use crate::wait::seconds;

pub const CADENCE: Cadence = Cadence { every: Duration::from_millis(500), timeout: seconds(30) };

const WORK: Duration = Duration::from_millis(10);

pub fn start(cluster: &Arc<Cluster>) -> Result<Samples> {
    Remote::Pulse.start_on(cluster, Host::Client, CADENCE)
}

pub(super) fn samples(cadence: Cadence) -> Samples {
    let used = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map(Duration::from);
    schedule::sequential(cadence, move || {
        let enough = used()? + WORK;
        while used()? < enough {}
        Ok(Sample::default())
    })
}
