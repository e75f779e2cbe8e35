//! The parts of probes that run inside machines.

mod audit;
mod calls;
mod certificate;
mod command;
mod dns;
mod dns_socket;
mod grpc;
mod http;
mod logs;
mod notes;
mod pulse;
mod tcp;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use unkind_core::history::{Cadence, Sample, Stamped};

use super::conntrack::Conntrack;
use super::processes::{enter_network, is_alive};
use crate::protocol::Sampler;
use crate::sampling::schedule::Samples;

/// With a `sandbox`, it samples from the network of that process.
pub async fn samples(sampler: Sampler, sandbox: Option<i32>, cadence: Cadence) -> Result<Samples> {
    let conntrack = Conntrack::open();
    sandbox.into_iter().try_for_each(enter_network)?;
    let samples = match sampler {
        Sampler::Http(request) => request.samples(cadence, conntrack)?,
        Sampler::Grpc(check) => check.samples(cadence, conntrack)?,
        Sampler::Tcp { address, keep_alive: false } => tcp::samples(address, cadence),
        Sampler::Tcp { address, keep_alive: true } => tcp::kept_samples(address, cadence, conntrack),
        Sampler::Dns(question) => question.samples(cadence, conntrack),
        Sampler::Logs(filter) => filter.samples(cadence).await?,
        Sampler::Audit(subject) => subject.samples(cadence),
        Sampler::Calls(wanted) => calls::samples(wanted, cadence),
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
