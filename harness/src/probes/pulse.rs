//! Whether the cluster gets the processor time that it needs.
//!
//! A probe mostly sleeps, so a busy kernel still wakes it in time while the cluster starves. The
//! pulse does a fixed piece of work with the same weight as a node, and its lag is how long that took.

use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::PULSE_CADENCE;
use unkind_core::vocabulary::Hostname;

use super::remote::start_sampler;
use super::vantage::Post;
use crate::cluster::Machines;

pub fn start(machines: &Machines) -> Samples {
    start_sampler(machines, Sampler::Pulse, Post::on(Hostname::Client), PULSE_CADENCE)
}
