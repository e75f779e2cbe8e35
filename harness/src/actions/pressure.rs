//! Bounded CPU and memory pressure.

use unkind_agent::protocol::{Standing, Task};

use super::act::each;
use super::prelude::*;
use crate::cluster::Cluster;

/// Keeps cores busy inside machines. They share the host's cores, so this starves a machine only
/// when those are all in use.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CpuPressure {
    /// The machines.
    node: Vec<Target>,
    /// How many cores on each, from 0.1 to 8: 1 by default.
    cores: Option<f64>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Takes and holds memory inside machines. It refuses to take more than half of what the host has free.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryPressure {
    /// The machines.
    node: Vec<Target>,
    /// How much on each.
    size: Size,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// What a daemon must be seen to have used.
#[derive(Clone, Copy)]
enum Use {
    /// In hundredths of a second.
    Cpu(u64),
    MemoryKiB(u64),
}

impl Use {
    fn file(self) -> &'static str {
        match self {
            Self::Cpu(_) => "stat",
            Self::MemoryKiB(_) => "status",
        }
    }

    /// Whether the process's file in `/proc` shows it.
    fn shows_in(self, text: &str) -> Option<bool> {
        Some(match self {
            Self::Cpu(least) => {
                let times = text.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
                times.map(|time| time.parse::<u64>().ok()).sum::<Option<u64>>()? >= least
            }
            Self::MemoryKiB(least) => {
                text.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()? >= least
            }
        })
    }
}

/// Starts a daemon, and waits until the kernel's account of it shows the use.
async fn press(cluster: &Cluster, host: Hostname, task: Task, least: Use, what: String) -> Result<Done> {
    let (machine, name) = (cluster.machines.get(host), format!("pressure-{}", cluster.machines.serial()));
    let pid = machine.install(&name, Standing { daemon: Some(task), ..Standing::default() }).await?;
    let file = format!("/proc/{}/{}", pid.context("no daemon")?, least.file());
    until(seconds(20), "the pressure to show", || async {
        ensure!(least.shows_in(&machine.read_text(&file).await?) == Some(true), "it has used too little");
        Ok(())
    })
    .await?;
    let proof = Proof::Installed(host, name.clone());
    let heal =
        async move { machine.uninstall(&name).await.map(|()| format!("the pressure on {host} has ended")) };
    Ok(Done::new(format!("{host} uses {what} more")).shown_by([proof]).healed_by(heal))
}

#[async_trait]
impl Act for CpuPressure {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(
            self.cores.is_none_or(|cores| (0.1..=8.0).contains(&cores)),
            "the limit of `cores` is 0.1 to 8"
        );
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let cores = self.cores.unwrap_or(1.0);
        let burn = |host| {
            press(stage.cluster, host, Task::BurnCpu { cores }, Use::Cpu(5), format!("up to {cores} cores"))
        };
        each(stage.cluster.resolve(&self.node).await?, self.every, burn).await
    }
}

#[async_trait]
impl Act for MemoryPressure {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.size.0 > 0, "`size` must be more than 0");
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let Size(bytes) = self.size;
        let take = |host| {
            press(
                stage.cluster,
                host,
                Task::TakeMemory { bytes },
                Use::MemoryKiB(bytes >> 10),
                self.size.to_string(),
            )
        };
        // One after another, so that each sees what the others have taken.
        each(stage.cluster.resolve(&self.node).await?, self.every.or(Some(Span(seconds(0)))), take).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn use_is_read_from_the_kernels_account() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194560 900 0 0 0 3 2 90 90 20 0 2";
        assert_eq!([5, 6].map(|least| Use::Cpu(least).shows_in(stat)), [Some(true), Some(false)]);
        let status = "VmHWM:\t    9000 kB\nVmRSS:\t    2048 kB\n";
        assert_eq!(
            [2048, 2049].map(|least| Use::MemoryKiB(least).shows_in(status)),
            [Some(true), Some(false)]
        );
    }
}
