//! The two ends of a fault of the network.

use unkind_core::vocabulary::Pods;

use super::between_pods::{PodTraffic, Victims};
use super::effect::Effect;
use super::peer::{self, Peer};
use super::traffic::{Direction, Traffic};
use crate::actions::act::{each, together};
use crate::actions::prelude::*;

pub struct Ends<'a> {
    pub node: &'a [Target],
    pub pods: Option<&'a Pods>,
    pub count: Option<Count>,
    pub peers: &'a [Peer],
    pub port: Option<u16>,
    pub direction: Direction,
    pub every: Option<Span>,
}

/// The four faults share these options, and describe each in their own words.
macro_rules! ends {
    ($fault:ident, $peers:ident, $direction:expr) => {{
        let Self { node, pods, count, $peers: peers, port, every, .. } = $fault;
        Ends {
            node,
            pods: pods.as_ref(),
            count: *count,
            peers,
            port: *port,
            direction: $direction,
            every: *every,
        }
    }};
}
pub(super) use ends;

impl Ends<'_> {
    pub fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.node.is_empty() == self.pods.is_some(), "give either `node` or `pods`");
        goes_with_pods(self.count, self.pods)?;
        let machines = peer::machines(self.peers);
        let is_among_machines = self.pods.is_none() && machines.len() == self.peers.len();
        ensure!(self.every.is_none() || is_among_machines, "`every` goes only with machines at both ends");
        [self.node, &machines]
            .into_iter()
            .filter(|end| !end.is_empty())
            .try_for_each(|end| scope.shape.has(end))
    }

    pub async fn hit(&self, stage: &Stage<'_>, effect: Effect) -> Result<Done> {
        let (port, direction, cluster) = (self.port, self.direction, stage.cluster);
        if let Some(pods) = self.pods {
            let victims = Victims::Pods(stage.pick(pods, self.count, &[]).await?);
            return PodTraffic { victims, peers: self.peers, port, direction }.hit(cluster, effect).await;
        }
        let (machines, mut parts) = (peer::machines(self.peers), Vec::new());
        if !machines.is_empty() || self.peers.is_empty() {
            let traffic = Traffic::of(cluster, self.node, &machines, port, &effect).await?;
            parts.push(each(traffic, self.every, |traffic| traffic.hit(cluster, direction, &effect)).await?);
        }
        let peers: Vec<_> =
            self.peers.iter().filter(|peer| !matches!(peer, Peer::Machines(_))).cloned().collect();
        if !peers.is_empty() {
            let victims = Victims::Machines(cluster.resolve(self.node).await?);
            parts.push(PodTraffic { victims, peers: &peers, port, direction }.hit(cluster, effect).await?);
        }
        Ok(together(parts))
    }
}
