//! etcd's history and the room that it takes.

use etcd_client::{AlarmAction, AlarmOptions, AlarmType, CompactionOptions, DeleteOptions, GetOptions};
use tonic::Code;

use crate::actions::act::{all, each, gist};
use crate::actions::configure::Changes;
use crate::actions::prelude::*;
use crate::cluster::{Cluster, Member, revision};

const BALLAST: &str = "/unkind/ballast/";

/// Compacts away all history, so that a watch which is behind must list again.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdCompact {}

/// Defragments members, each of which serves nothing meanwhile.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct EtcdDefragment {
    /// Every member by default.
    #[serde(default = "all")]
    member: Vec<Target>,
    /// Whether an error from a member that was reachable is a result, as on a full disk.
    #[serde(default)]
    may_fail: bool,
    /// One member at a time, this far apart.
    every: Option<Span>,
}

/// Restarts the members one by one with a small quota, and writes until etcd raises NOSPACE. The heal
/// deletes, compacts, defragments, disarms the alarm and restores the quota.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdExhaustQuota {
    /// The quota: 16Mi by default.
    quota: Option<Size>,
}

fn has_code(error: &etcd_client::Error, code: Code) -> bool {
    matches!(error, etcd_client::Error::GRpcStatus(status) if status.code() == code)
}

async fn compact(member: &Member) -> Result<i64> {
    let (mut client, revision) = (member.client().await?, revision(&member.status().await?));
    let compacted = client.compact(revision, Some(CompactionOptions::new().with_physical())).await;
    // That fails if nothing was written since the last compaction; the read below is the proof.
    let older = client.get("x", Some(GetOptions::new().with_revision(revision - 1))).await;
    ensure!(
        older.is_err_and(|error| has_code(&error, Code::OutOfRange)),
        "history is still there: {:?}",
        compacted.err()
    );
    Ok(revision)
}

/// Sets each member's quota in turn, and returns what undoes that.
async fn set_quotas(
    cluster: &Cluster,
    changes: Vec<(Hostname, Changes)>,
) -> Result<Vec<(Hostname, Changes)>> {
    let mut undo = Vec::new();
    for (host, changes) in changes {
        undo.push((host, changes.relaunch(cluster, Component::Etcd, host).await?));
        cluster.etcd.member(host).await_healthy().await?;
    }
    Ok(undo)
}

async fn make_room(cluster: &Cluster) -> Result<()> {
    let leader = cluster.etcd.leader().await?;
    let mut client = leader.client().await?;
    client.delete(BALLAST, Some(DeleteOptions::new().with_prefix())).await?;
    compact(&leader).await?;
    for (member, _) in cluster.etcd.majority().await {
        member.client().await?.defragment().await?;
    }
    for alarm in client.alarm(AlarmAction::Get, AlarmType::None, None).await?.alarms() {
        let mut options = AlarmOptions::new();
        options.with_member(alarm.member_id());
        client.alarm(AlarmAction::Deactivate, alarm.alarm(), Some(options)).await?;
    }
    client.put(BALLAST, "", None).await.map(drop).context("writing after the alarm was disarmed")
}

#[async_trait]
impl Act for EtcdCompact {
    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let revision = compact(&stage.cluster.etcd.leader().await?).await?;
        Ok(Done::new(format!("revisions before {revision} are gone")))
    }
}

#[async_trait]
impl Act for EtcdDefragment {
    fn validate(&self, scope: &Scope) -> Result<()> {
        scope.shape.runs(Component::Etcd, &self.member)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let hosts = stage.cluster.resolve_for(Component::Etcd, &self.member).await?;
        each(hosts, self.every, |host| async move {
            let member = stage.cluster.etcd.member(host);
            let before = member.status().await?.db_size() >> 10;
            Ok(Done::new(match member.client().await?.defragment().await {
                Ok(_) => {
                    format!("{host} went from {before} to {} KiB", member.status().await?.db_size() >> 10)
                }
                Err(error) if self.may_fail => {
                    format!("{host} failed to defragment: {}", gist(&error.to_string()))
                }
                Err(error) => return Err(error.into()),
            }))
        })
        .await
    }
}

#[async_trait]
impl Act for EtcdExhaustQuota {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(
            self.quota.is_none_or(|quota| quota.0 >= 8 << 20),
            "`quota` must be at least 8Mi, or Kubernetes alone fills it"
        );
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, quota) = (stage.cluster.clone(), self.quota.unwrap_or(Size(16 << 20)));
        let lower = Changes {
            flags: [("quota-backend-bytes".into(), Some(quota.0.to_string()))].into(),
            ..Changes::default()
        };
        let hosts = cluster.etcd.majority().await.into_iter().map(|(member, _)| (member.host, lower.clone()));
        let undo = set_quotas(&cluster, hosts.collect()).await?;

        let mut client = cluster.etcd.leader().await?.client().await?;
        // The size that the quota looks at lags behind the writes.
        for number in 0..quota.0 >> 16 {
            match client.put(format!("{BALLAST}{number}"), vec![0; 256 << 10], None).await {
                Err(error) if has_code(&error, Code::ResourceExhausted) => break,
                result => drop(result?),
            }
        }
        let alarms = client.alarm(AlarmAction::Get, AlarmType::None, None).await?;
        ensure!(
            alarms.alarms().iter().any(|alarm| alarm.alarm() == AlarmType::Nospace),
            "etcd raised no alarm"
        );
        Ok(Done::new(format!("etcd is past its quota of {quota} and has raised NOSPACE")).healed_by(
            async move {
                make_room(&cluster).await?;
                set_quotas(&cluster, undo)
                    .await
                    .map(|_| "the alarm is disarmed and writes succeed".to_owned())
            },
        ))
    }
}
