//! Members that lose their data.

use unkind_agent::protocol::ETCD_DATA;

use super::snapshot;
use super::victim::{one, rejoin, validate_one_of_several};
use crate::actions::prelude::*;
use crate::cluster::{InitialState, Member, START_LIMIT, cluster_id, revision, roster};

/// Wipes a member and restarts it as a cluster of its own. The heal is an operator's: remove the
/// member, add it, and start it as `existing`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct EtcdSplit {
    /// The member.
    member: Target,
    /// Who is in its `--initial-cluster`: only itself by default. With `all` there is no split.
    #[serde(default)]
    initial_cluster: Roster,
    /// Its `--initial-cluster-state`: `new` by default. With `existing` there is no split.
    #[serde(default)]
    state: InitialState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Roster {
    #[default]
    Itself,
    All,
}

/// Wipes a member, which restarts with every member in its `--initial-cluster`. It heals as
/// `etcd-split` does.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdWipe {
    /// The member.
    member: Target,
}

/// Replaces every member by an empty one. The heal restores a snapshot from just before, with its
/// revision raised.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdEmpty {}

/// etcd makes its folder before it decides whether it can go on.
async fn restart_empty(member: &Member, roster: &str, state: InitialState) -> Result<String> {
    member.wipe().await?;
    member.start(roster, state).await?;
    until(START_LIMIT, "etcd to start", || async {
        ensure!(member.process.machine.has(format!("{ETCD_DATA}/member")).await?, "it has made no folder");
        Ok(())
    })
    .await?;
    Ok(format!("{} was wiped and has started on an empty disk", member.host))
}

#[async_trait]
impl Act for EtcdSplit {
    fn validate(&self, scope: &Scope) -> Result<()> {
        validate_one_of_several(scope, &self.member)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let member = one(stage.cluster, &self.member).await?;
        let old = cluster_id(&member.status().await?);
        let detail = if (self.initial_cluster, self.state) == (Roster::Itself, InitialState::New) {
            member.wipe().await?;
            member.start_alone().await?;
            let new = cluster_id(&member.await_healthy().await?);
            let rest = stage.cluster.etcd.majority().await;
            ensure!(
                new != old && rest.iter().any(|(_, status)| cluster_id(status) == old),
                "there is only one cluster id"
            );
            format!("{} was wiped and is now cluster {new:x}; the others are {old:x}", member.host)
        } else {
            let named = if self.initial_cluster == Roster::All {
                stage.cluster.etcd.members()
            } else {
                vec![member.clone()]
            };
            restart_empty(&member, &roster(&named), self.state).await?
        };
        Ok(Done::new(detail).healed_by(rejoin(stage.cluster.clone(), member)))
    }
}

#[async_trait]
impl Act for EtcdWipe {
    fn validate(&self, scope: &Scope) -> Result<()> {
        validate_one_of_several(scope, &self.member)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let member = one(stage.cluster, &self.member).await?;
        let detail =
            restart_empty(&member, &roster(&stage.cluster.etcd.members()), InitialState::New).await?;
        Ok(Done::new(detail).healed_by(rejoin(stage.cluster.clone(), member)))
    }
}

#[async_trait]
impl Act for EtcdEmpty {
    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, leader) = (stage.cluster.clone(), stage.cluster.etcd.leader().await?);
        let (before, saved) = (revision(&leader.status().await?), leader.snapshot().await?);
        let after = revision(&cluster.etcd.rebuild(None).await?);
        ensure!(after < before, "the revision is still {after}");
        let done = Done::new(format!("every member is empty: the revision went from {before} to {after}"));
        Ok(done.healed_by(async move { snapshot::restore(&cluster, &saved, true).await }))
    }
}
