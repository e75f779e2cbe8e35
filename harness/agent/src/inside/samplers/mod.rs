//! The parts of probes that run inside machines.

mod audit;
mod certificate;
mod command;
mod dns;
mod http;
mod logs;
mod pulse;
mod tcp;

use std::fs::File;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use nix::sched::{CloneFlags, setns};
use unkind_core::history::{Cadence, Sample, Stamped};

use super::processes::is_alive;
use crate::protocol::Sampler;
use crate::sampling::schedule::Samples;

/// With a `sandbox`, it samples from the network of that process.
pub async fn samples(sampler: Sampler, sandbox: Option<i32>, cadence: Cadence) -> Result<Samples> {
    if let Some(pid) = sandbox {
        // Only this thread moves, and it is the one that makes every socket.
        let network = File::open(format!("/proc/{pid}/ns/net")).context("the pod has gone")?;
        setns(network, CloneFlags::CLONE_NEWNET).context("entering the pod's network")?;
    }
    let samples = match sampler {
        Sampler::Http(request) => request.samples(cadence),
        Sampler::Tcp(address) => tcp::samples(address, cadence),
        Sampler::Dns(question) => question.samples(cadence),
        Sampler::Logs(filter) => filter.samples(cadence).await?,
        Sampler::Audit(subject) => subject.samples(cadence),
        Sampler::Certificate(path) => certificate::samples(path, cadence),
        Sampler::Command(errand) => errand.samples(cadence),
        Sampler::Pulse => pulse::samples(cadence),
    };
    // The network of a sandbox that has ended is taken down, and what fails then says nothing of a destination.
    let discount = move |sample: Stamped<Sample>| match sandbox.is_none_or(is_alive) {
        true => sample,
        false => Stamped { item: Sample::away(), ..sample },
    };
    Ok(samples.map_ok(discount).boxed())
}
