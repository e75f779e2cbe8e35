//! Disks that are slow, stalled or failing.

use std::time::Duration;

use anyhow::bail;
use futures::TryStreamExt;
use unkind_agent::protocol::{Ailment, DISK_SERVER, DiskName, DiskRequest, MountedDisk, SyncTrial, Task};
use unkind_agent::wait::limited;
use unkind_core::moment::brief;
use unkind_core::vocabulary::Pods;

use super::act::each;
use super::claims::{disks_of_members, disks_of_pods};
use super::overlaps::FaultId;
use super::prelude::*;
use crate::cluster::{Cluster, Machine};

/// A sync that has not ended after this long shows a stall.
const STALLED: Duration = seconds(2);
const LONGEST_DELAY: Span = Span(seconds(60));

/// Makes the disks of some pods' claims, or of etcd's members, slow, stalled or failing until it is healed. Give one
/// of `delay`, `stall` and `fail`. The fault stays with a disk when that moves to another node.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    /// The pods whose claims are hit. Give this or `member`.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// etcd's members. The cluster needs `durable-etcd: true`.
    #[serde(default)]
    member: Vec<Target>,
    /// How long each flush and each seek takes, up to 1m. One `fsync` needs one or two flushes.
    delay: Option<Span>,
    /// Every request hangs.
    #[serde(default)]
    stall: bool,
    /// Every request fails. The file system turns read-only, and stays so until it is mounted again.
    #[serde(default)]
    fail: bool,
}

impl Disk {
    fn ailment(&self) -> Result<Ailment> {
        Ok(match (self.delay, self.stall, self.fail) {
            (Some(delay), false, false) => {
                ensure!(
                    !delay.0.is_zero() && delay <= LONGEST_DELAY,
                    "`delay` must be above 0 and at most {LONGEST_DELAY}"
                );
                Ailment::Delay(delay.0)
            }
            (None, true, false) => Ailment::Stall,
            (None, false, true) => Ailment::Fail,
            _ => bail!("give one of `delay`, `stall: true` and `fail: true`"),
        })
    }
}

/// Syncs a file in a folder, and says how that went if it is as the ailment would have it.
async fn try_sync(machine: &Machine, folder: String, ailment: Option<Ailment>) -> Result<String> {
    let mut trial = machine.stream::<SyncTrial>(Task::TrySync(folder.into()));
    limited(seconds(30), "starting the agent", trial.try_next()).await?;
    let patience = match ailment {
        Some(Ailment::Stall) => STALLED,
        // It waits behind the disk's other users.
        Some(Ailment::Delay(delay)) => delay * 10 + seconds(30),
        Some(Ailment::Fail) | None => seconds(30),
    };
    let ending = match tokio::time::timeout(patience, trial.try_next()).await {
        Ok(line) => line?.context("the agent ended")?,
        Err(_) => SyncTrial::Begun,
    };
    let (is_expected, said) = match (ending, ailment) {
        (SyncTrial::Begun, _) => (ailment == Some(Ailment::Stall), "a sync hangs".to_owned()),
        (SyncTrial::Took(took), _) => {
            (ailment <= Some(Ailment::Delay(took)), format!("a sync takes {}", brief(took)))
        }
        // ext4 gives up at its first error, so it fails after the heal too.
        (SyncTrial::Failed(why), _) => {
            (matches!(ailment, Some(Ailment::Fail) | None), format!("a sync fails ({why})"))
        }
    };
    ensure!(is_expected, "on {}, {said}", machine.host);
    Ok(said)
}

async fn cure(cluster: &Cluster, disk: DiskName, fault: FaultId) -> Result<String> {
    if cluster.disks.ask(DiskRequest::Cure { disk: disk.clone(), fault }).await?.ailment.is_some() {
        return Ok(format!("{disk} is left to another fault"));
    }
    let Some(machine) = cluster.disks.user_of(&disk).await? else {
        return Ok(format!("{disk} works, and is not mounted"));
    };
    let said = try_sync(&machine, disk.link().display().to_string(), None).await?;
    Ok(format!("{disk} works, and on {} {said}", machine.host))
}

async fn afflict(
    stage: &Stage<'_>,
    machine: Machine,
    mounted: MountedDisk,
    ailment: Ailment,
) -> Result<Done> {
    let (cluster, fault, disk) =
        (stage.cluster.clone(), stage.cluster.machines.serial(), mounted.disk.clone());
    let worst = cluster.disks.ask(DiskRequest::Afflict { disk: disk.clone(), fault, ailment }).await?.ailment;
    let said = try_sync(&machine, mounted.from_inside(), worst).await?;
    let done = Done::new(format!("in {} on {}, {said}", mounted.at, machine.host));
    let proof = Proof::Installed(Hostname::Client, DISK_SERVER.to_owned());
    Ok(done.shown_by([proof]).healed_by(async move { cure(&cluster, disk, fault).await }))
}

#[async_trait]
impl Act for Disk {
    fn validate(&self, scope: &Scope) -> Result<()> {
        goes_with_pods(self.count, self.pods.as_ref())?;
        self.ailment()?;
        ensure!(self.pods.is_some() == self.member.is_empty(), "give either `pods` or `member`");
        if self.pods.is_some() {
            return Ok(());
        }
        ensure!(scope.shape.durable_etcd, "etcd has a disk only with `durable-etcd: true` in the cluster");
        scope.shape.runs(Component::Etcd, &self.member)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let disks = match &self.pods {
            Some(pods) => disks_of_pods(stage.cluster, &stage.pick(pods, self.count, &[]).await?).await?,
            None => disks_of_members(stage.cluster, &self.member).await?,
        };
        let ailment = self.ailment()?;
        each(disks, None, |(machine, mounted)| afflict(stage, machine, mounted, ailment)).await
    }
}
