//! Keeping a probe's agent where it should be and aimed at what it should ask, as pods and machines come and go.

use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use tokio::time::{MissedTickBehavior, interval, sleep};
use unkind_agent::clock::Monotonic;
use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::produced;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::{Cadence, Sample, Stamped};
use unkind_core::moment::Moment;

use super::address::Address;
use super::remote::start_sampler;
use super::vantage::{Post, Posting};
use crate::cluster::{Cluster, Tenancy};

const LOOK: Duration = Duration::from_millis(50);

/// Longer than it takes to see that a pod has gone.
const GRACE: Duration = seconds(2);

#[derive(Clone, Copy, PartialEq)]
pub struct Aim {
    pub post: Post,
    pub to: Option<SocketAddrV4>,
}

/// One agent's stretch of a probe's life.
struct Leg {
    aim: Aim,
    samples: Samples,
    _tenancy: Tenancy,
}

pub struct Following<F> {
    pub cluster: Arc<Cluster>,
    pub posting: Posting,
    pub address: Option<Address>,
    /// Makes each new agent's task.
    pub remote: F,
    pub cadence: Cadence,
}

async fn next(leg: &mut Option<Leg>) -> Result<Stamped<Sample>> {
    let Some(leg) = leg else { return std::future::pending().await };
    leg.samples.next().await.context("its agent ended")?
}

impl<F: Fn(Aim) -> Result<Sampler> + Send + 'static> Following<F> {
    fn aim(&mut self) -> Option<Aim> {
        let to = self.address.as_mut().map(|address| address.latest(&self.cluster));
        Some(Aim { post: self.posting.post(&self.cluster)?, to })
    }

    fn start(&self, aim: Aim) -> Result<Leg> {
        let samples = start_sampler(&self.cluster.machines, (self.remote)(aim)?, aim.post, self.cadence);
        Ok(Leg { aim, samples, _tenancy: self.cluster.machines.occupy(aim.post.host) })
    }

    /// An agent cannot start in a pod that has just gone. Any other failure ends the probe.
    async fn excuse(&mut self, error: anyhow::Error, leg: Option<Leg>) -> Result<()> {
        let (aim, failed) = (leg.map(|leg| leg.aim), Moment::now());
        while self.aim() == aim {
            if failed.elapsed() > GRACE {
                return Err(error);
            }
            sleep(LOOK).await;
        }
        Ok(())
    }

    /// The old agent goes on until its successor's samples begin, so that a move leaves no gap.
    pub fn samples(mut self) -> Samples {
        produced(move |sender| async move {
            let Cadence { every, timeout } = self.cadence;
            let (mut current, mut successor): (Option<Leg>, Option<Leg>) = (None, None);
            // The successor's first sample, while the old agent catches up with it.
            let mut first: Option<Stamped<Sample>> = None;
            let mut last = Moment(0);
            let mut looks = interval(LOOK);
            looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                let mut due = None;
                tokio::select! {
                    sample = next(&mut current) => match sample {
                        Ok(sample) => due = Some(sample),
                        Err(error) => self.excuse(error, current.take()).await?,
                    },
                    sample = next(&mut successor), if first.is_none() => match sample {
                        Ok(sample) => first = Some(sample),
                        Err(error) => self.excuse(error, successor.take()).await?,
                    },
                    _ = looks.tick() => match self.aim() {
                        None => {
                            (current, successor, first) = (None, None, None);
                            due = (last.elapsed() >= every).then(|| Stamped { at: Moment::now(), item: Sample::away() });
                        }
                        Some(aim) if successor.as_ref().or(current.as_ref()).is_some_and(|leg| leg.aim == aim) => {}
                        Some(aim) => (successor, first) = (Some(self.start(aim)?), None),
                    },
                }
                let reached = due.as_ref().map_or(last, |sample| sample.at);
                let takes_over = |first: &mut Stamped<Sample>| {
                    current.is_none()
                        || reached + every >= first.at
                        || first.at.elapsed() > timeout + LOOK * 4
                };
                let handed = first.take_if(takes_over);
                if handed.is_some() {
                    current = successor.take();
                }
                for sample in due.into_iter().chain(handed) {
                    if sample.at > last {
                        last = sample.at;
                        sender.send(Ok(sample)).ok();
                    }
                }
            }
        })
    }
}
