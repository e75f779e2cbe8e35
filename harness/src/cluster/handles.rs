//! A running cluster, as the handles by which it is reached, and what targets mean in it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use unkind_core::vocabulary::{Component, Group, Hostname, Shape, Target};

use super::api::Api;
use super::api_proxy::ApiProxy;
use super::companions::Companions;
use super::components::Components;
use super::directory::Directory;
use super::disks::Disks;
use super::etcd::Etcd;
use super::machines::Machines;
use super::member::leads;
use super::network::PodNetwork;
use super::objects::Objects;
use super::pki::Pki;
use super::pods::LivePods;
use super::start::spares::Spares;
use super::teller::Teller;
use super::tools::Tools;
use crate::supply::Parts;

pub struct Cluster {
    pub shape: Arc<Shape>,
    pub parts: Arc<Parts>,
    pub pki: Arc<Pki>,
    pub machines: Machines,
    pub companions: Companions,
    pub components: Components,
    pub etcd: Etcd,
    pub api: Api,
    pub api_proxy: ApiProxy,
    pub objects: Objects,
    pub pods: LivePods,
    pub directory: Directory,
    pub network: PodNetwork,
    pub disks: Disks,
    pub spares: Spares,
    pub tools: Tools,
    pub teller: Teller,
}

impl Cluster {
    pub async fn resolve(&self, targets: &[Target]) -> Result<Vec<Hostname>> {
        let mut all = Vec::new();
        for target in targets {
            let hosts = match target {
                Target::Leader => vec![self.etcd.leader().await?.host],
                Target::Follower => {
                    let follower = self.etcd.majority().await.into_iter().rfind(|(_, status)| !leads(status));
                    vec![follower.context("no etcd member follows")?.0.host]
                }
                Target::Hosting(pods) => self.pods.hosting(pods)?,
                Target::Labelled(selector) => self.directory.labelled(selector).await?,
                fixed => self.shape.fixed_hosts(fixed).unwrap_or_default(),
            };
            for host in hosts {
                ensure!(self.machines.hosts().contains(&host), "this cluster has no {host}");
                if !all.contains(&host) {
                    all.push(host);
                }
            }
        }
        Ok(all)
    }

    /// The API server of one control plane.
    pub async fn api_on(&self, host: Hostname) -> Result<Api> {
        Api::new(&self.pki.local_kubeconfig(&self.machines.slot, host)).await
    }

    /// The first machine of a target.
    pub async fn resolve_one(&self, target: &Target) -> Result<Hostname> {
        self.resolve(std::slice::from_ref(target)).await?.first().copied().context("the target is empty")
    }

    /// Like `resolve`, where `all` means wherever the component runs.
    pub async fn resolve_for(&self, component: Component, targets: &[Target]) -> Result<Vec<Hostname>> {
        let able = component.hosts(&self.shape);
        if targets.contains(&Target::Group(Group::All)) {
            return Ok(able);
        }
        let hosts = self.resolve(targets).await?;
        for host in &hosts {
            let is_member = component == Component::Etcd && matches!(host, Hostname::Etcd(_));
            ensure!(able.contains(host) || is_member, "{component} does not run on {host}");
        }
        Ok(hosts)
    }
}
