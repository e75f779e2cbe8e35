//! Who is in etcd's cluster, and who leads it.

use unkind_core::vocabulary::limits;

use super::victim::{one, rejoin, validate_one_of_several};
use crate::actions::act::{each, yes};
use crate::actions::prelude::*;
use crate::actions::process;
use crate::cluster::{InitialState, leads};

/// Stops just enough members, followers first, that no quorum is left.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdLoseQuorum {}

/// Adds a member on a new machine. The heal removes it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdAdd {
    /// With false it never starts, yet counts towards the quorum.
    #[serde(default = "yes")]
    start: bool,
}

/// Removes a member from the cluster and stops it. The heal adds it again.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdRemove {
    /// The member.
    member: Target,
}

/// Hands the leadership to another member.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdMoveLeader {
    /// The new leader: `follower` by default.
    to: Option<Target>,
}

#[async_trait]
impl Act for EtcdLoseQuorum {
    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let cluster = stage.cluster;
        let size = cluster.etcd.leader().await?.client().await?.member_list().await?.members().len();
        let mut up = cluster.etcd.majority().await;
        up.sort_by_key(|(_, status)| !leads(status));
        let victims = up.into_iter().skip(size / 2).map(|(member, _)| member.process);
        let done = each(victims.collect(), None, |victim| process::stop(stage, victim)).await?;
        until(seconds(30), "the leader to step down", || async {
            ensure!(
                !cluster.etcd.majority().await.iter().any(|(_, status)| leads(status)),
                "a member still leads"
            );
            Ok(())
        })
        .await?;
        let overlaps = stage.overlaps.clone();
        let (cluster, heal) = (cluster.clone(), done.heal.context("no member was running")?);
        Ok(Done::new(format!("{}; no member leads", done.detail)).shown_by(done.proofs).healed_by(
            async move {
                let healed = heal.await?;
                let members = cluster.etcd.members();
                // Another fault may still keep the quorum away.
                if members
                    .iter()
                    .filter(|member| process::is_stopped(&cluster, &overlaps, &member.process))
                    .count()
                    * 2
                    >= size
                {
                    return Ok(healed);
                }
                Ok(format!("{healed}; {} leads", cluster.etcd.leader().await?.host))
            },
        ))
    }
}

#[async_trait]
impl Act for EtcdAdd {
    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let cluster = stage.cluster.clone();
        let number = u8::try_from(cluster.etcd.next_member())?;
        ensure!(number <= 2 * limits::ETCD_MEMBERS, "too many members have been added");
        let member = cluster.etcd.member(cluster.companions.start(Hostname::Etcd(number)).await?.host);
        let roster = cluster.etcd.add_member(&member).await?;
        if self.start {
            member.launch(&roster, InitialState::Existing).await?;
            member.await_healthy().await?;
        }
        let done = Done::new(format!(
            "{} is a member{}",
            member.host,
            if self.start { "" } else { " that never started" }
        ));
        Ok(done.healed_by(async move {
            cluster.etcd.retire(&member).await.map(|()| format!("{} is removed", member.host))
        }))
    }
}

#[async_trait]
impl Act for EtcdRemove {
    fn validate(&self, scope: &Scope) -> Result<()> {
        validate_one_of_several(scope, &self.member)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let member = one(stage.cluster, &self.member).await?;
        stage.cluster.etcd.remove_member(&member).await?;
        member.process.halt().await?;
        Ok(Done::new(format!("{} is removed and stopped", member.host))
            .healed_by(rejoin(stage.cluster.clone(), member)))
    }
}

#[async_trait]
impl Act for EtcdMoveLeader {
    fn validate(&self, scope: &Scope) -> Result<()> {
        validate_one_of_several(scope, self.to.as_ref().unwrap_or(&Target::Follower))
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (old, new) = (
            stage.cluster.etcd.leader().await?,
            one(stage.cluster, self.to.as_ref().unwrap_or(&Target::Follower)).await?,
        );
        let id = new.status().await?.header().context("a status without a header")?.member_id();
        old.client().await?.move_leader(id).await?;
        until(seconds(10), "the new leader", || async {
            ensure!(leads(&new.status().await?), "{} does not lead", new.host);
            Ok(Done::new(format!("{} leads, after {}", new.host, old.host)))
        })
        .await
    }
}
