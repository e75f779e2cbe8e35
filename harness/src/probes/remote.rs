//! Starting the part of a probe that runs in the agent.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use unkind_agent::clock::Monotonic;
use unkind_agent::protocol::{Sampler, Task};
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample, Stamped};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Hostname;

use super::vantage::Post;
use crate::cluster::Machines;

/// The slowest pace of an agent whose samples are merged, since their delay adds to the probe's.
const REPORTS: Duration = Duration::from_millis(100);

/// An agent that is this far behind no longer vouches for its machine.
const SILENCE: Duration = Duration::from_millis(1500);

pub fn start_sampler(machines: &Machines, probe: Sampler, post: Post, cadence: Cadence) -> Samples {
    let sandbox = post.pod.filter(|_| post.is_inside);
    let task = Task::Sample { probe, cadence, sandbox };
    let lines = machines.follow(post.host, move |machine| machine.samples(task.clone()));
    lines.try_filter_map(|line| std::future::ready(Ok(line))).boxed()
}

/// Gathers the tallies of several machines into one sample per tick.
pub fn merged(machines: &Machines, samplers: Vec<(Hostname, Sampler)>, cadence: Cadence) -> Samples {
    let reports = Cadence { every: cadence.every.min(REPORTS), ..cadence };
    let mut agents = Vec::new();
    for (host, sampler) in samplers {
        agents.push((host, start_sampler(machines, sampler, Post::on(host), reports), None));
    }
    let (machines, mut vacuous) = (machines.clone(), true);
    schedule::sequential(cadence, move || {
        let (mut seen, mut blind) = (Vec::new(), None);
        for (host, samples, heard) in &mut agents {
            for Stamped { at, item } in schedule::backlog(samples)? {
                *heard = Some(at);
                vacuous &= item.vacuous;
                seen.extend(item.seen);
            }
            // Nothing is written on a machine that is off or frozen.
            if !machines.is_on(*host) {
                *heard = Some(Moment::now());
            }
            if heard.is_none_or(|heard: Moment| heard.elapsed() > SILENCE) {
                blind = Some(format!("the reader on {host} is silent"));
            }
        }
        Ok(Sample { seen, blind, vacuous, ..Sample::default() })
    })
}
