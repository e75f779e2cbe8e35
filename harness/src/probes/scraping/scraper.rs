//! One round of scrapes, over every instance of a source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use unkind_agent::protocol::{HttpRequest, Scrape, Scraped};
use unkind_agent::wait::limited;
use unkind_core::vocabulary::{Hostname, listed};

use super::series::{Page, Point, Round};
use super::source::{Instance, Source};
use crate::cluster::{Cluster, ScrapeLine};

pub struct Scraper {
    cluster: Arc<Cluster>,
    source: Source,
    names: Vec<String>,
    limit: Duration,
    /// The machines and pods that were there before us, and may have counted something already.
    elders: BTreeSet<String>,
    lines: Mutex<BTreeMap<Hostname, ScrapeLine>>,
}

impl Scraper {
    pub async fn new(
        cluster: &Arc<Cluster>,
        source: &Source,
        names: Vec<String>,
        limit: Duration,
    ) -> Result<Self> {
        let source = source.settled(cluster).await?;
        let mut elders: BTreeSet<_> = cluster.machines.hosts().iter().map(ToString::to_string).collect();
        elders.extend(cluster.pods.states().pods().map(|(_, pod)| pod.uid.clone()));
        Ok(Self { cluster: cluster.clone(), source, names, limit, elders, lines: Mutex::default() })
    }

    /// `None` if nothing listens there.
    async fn scrape(&self, instance: &Instance) -> Result<Option<Page>> {
        let line = {
            let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
            lines.retain(|_, line| !line.is_broken());
            lines
                .entry(instance.host)
                .or_insert_with(|| self.cluster.machines.get(instance.host).scrape_line())
                .clone()
        };
        let request = HttpRequest::get(instance.endpoint.clone(), self.source.path.clone());
        let answer = line.run(Scrape { request, names: self.names.clone(), limit: self.limit });
        let Scraped::Lines(lines) = limited(self.limit, "the scrape", answer).await? else { return Ok(None) };
        let points = lines.iter().map(|line| Point::parse(line)).collect::<Result<_>>()?;
        Ok(Some(Page { instance: instance.id.clone(), is_new: !self.elders.contains(&instance.id), points }))
    }

    /// An instance that is down has nothing to add. One that runs and does not answer may have.
    pub async fn round(self: Arc<Self>) -> Result<Round> {
        let instances = self.source.instances(&self.cluster)?;
        let answers = join_all(instances.iter().map(|instance| self.scrape(instance))).await;
        let (staying, mut round) = (self.source.instances(&self.cluster)?, Round::default());
        for (instance, answer) in instances.iter().zip(answers) {
            match answer {
                Ok(page) => round.pages.extend(page),
                Err(_) if staying.iter().all(|other| other.id != instance.id) => {}
                Err(error) => round.trouble = Some(format!("{}: {error:#}", instance.title)),
            }
        }
        if round.pages.is_empty() && round.trouble.is_none() {
            let places =
                instances.iter().map(|one| format!("port {} of {}", one.endpoint.address.port(), one.title));
            round.trouble = Some(match instances.is_empty() {
                true => "nothing runs that it could scrape".to_owned(),
                false => format!("nothing listens on {}", listed(places)),
            });
        }
        Ok(round)
    }
}
