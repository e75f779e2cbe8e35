//! A packet filter of one fault's own, on one machine.

use unkind_agent::protocol::Standing;
use unkind_agent::protocol::filter::{self, Hook, Kind, Rule};

use crate::actions::prelude::*;
use crate::cluster::{Machine, Machines};

pub struct FaultFilter {
    machine: Machine,
    pub serial: u16,
}

impl FaultFilter {
    pub fn new(machines: &Machines, machine: &Machine) -> Self {
        Self { machine: machine.clone(), serial: machines.serial() }
    }

    pub fn name(&self) -> String {
        format!("unkind_{}", self.serial)
    }

    pub fn on(&self, kind: Kind, hooks: &[Hook], priority: i32, rules: Vec<Rule>) -> filter::Table {
        filter::Table::new(&self.name(), kind, hooks, priority, rules)
    }

    pub async fn install(&self, standing: Standing) -> Result<()> {
        self.machine.install(&self.name(), standing).await.map(drop)
    }

    pub async fn counted(&self) -> Result<Option<u64>> {
        self.machine.counted(self.name()).await
    }

    pub async fn await_packets(&self) -> Result<()> {
        until(seconds(40), "a packet to hit the rules", || async {
            ensure!(self.counted().await? > Some(0), "none did");
            Ok(())
        })
        .await
    }

    pub fn proof(&self) -> Proof {
        Proof::Installed(self.machine.host, self.name())
    }

    pub async fn remove(self) -> Result<String> {
        self.machine.uninstall(&self.name()).await?;
        ensure!(self.counted().await?.is_none(), "the rules are still there");
        Ok(format!("the rules on {} are gone", self.machine.host))
    }
}
