//! From targets to machines.

use anyhow::{Context, Result, ensure};

use super::{Cluster, etcd};
use crate::scenario::{Component, Group, Host, Pods, Target};

impl Cluster {
    /// The nodes on which these pods run, by the nodes' own account.
    pub fn hosting(&self, pods: &Pods) -> Result<Vec<Host>> {
        let census = self.census();
        let mut nodes: Vec<_> = census
            .pods()
            .filter(|(_, pod)| pod.is_running() && pod.is_in(pods))
            .map(|(node, _)| node)
            .collect();
        nodes.dedup();
        ensure!(!nodes.is_empty(), "no running pod matches {pods}");
        Ok(nodes)
    }

    pub async fn resolve(&self, targets: &[Target]) -> Result<Vec<Host>> {
        let mut all = Vec::new();
        for target in targets {
            let hosts = match target {
                Target::Leader => vec![self.leader().await?.host],
                Target::Follower => {
                    let follower =
                        self.majority().await.into_iter().rfind(|(_, status)| !etcd::leads(status));
                    vec![follower.context("no etcd member follows")?.0.host]
                }
                Target::Hosting(pods) => self.hosting(pods)?,
                fixed => self.shape.fixed_hosts(fixed).unwrap_or_default(),
            };
            for host in hosts {
                ensure!(self.hosts().contains(&host), "this cluster has no {host}");
                if !all.contains(&host) {
                    all.push(host);
                }
            }
        }
        Ok(all)
    }

    /// The first machine of a target.
    pub async fn resolve_one(&self, target: &Target) -> Result<Host> {
        self.resolve(std::slice::from_ref(target)).await?.first().copied().context("the target is empty")
    }

    /// Like `resolve`, where `all` means wherever the component runs.
    pub async fn resolve_for(&self, component: Component, targets: &[Target]) -> Result<Vec<Host>> {
        let able = component.hosts(&self.shape);
        if targets.contains(&Target::Group(Group::All)) {
            return Ok(able);
        }
        let hosts = self.resolve(targets).await?;
        for host in &hosts {
            let is_member = component == Component::Etcd && matches!(host, Host::Etcd(_));
            ensure!(able.contains(host) || is_member, "{component} does not run on {host}");
        }
        Ok(hosts)
    }
}
