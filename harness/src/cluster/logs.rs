//! Gathering every machine's logs, without the API.

use std::path::Path;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use futures::future::join_all;
use unkind_agent::protocol::{Log, Task};
use unkind_agent::wait::{limited, seconds};
use unkind_core::history::Secrets;
use unkind_core::vocabulary::Hostname;

use super::machine::Machine;
use super::machines::{Machines, Power};

pub const KIND_LOG: &str = "kind.log";

pub struct LogSaver {
    pub machines: Machines,
    pub secrets: Secrets,
}

impl LogSaver {
    fn save_log(&self, file: &Path, text: &str) -> Result<()> {
        std::fs::create_dir_all(file.parent().unwrap_or(file))?;
        std::fs::write(file, self.secrets.redact(text)).with_context(|| format!("writing {}", file.display()))
    }

    async fn save_logs_of(&self, machine: &Machine, folder: &Path) -> Result<()> {
        let console = machine.console(true).await?;
        if !console.is_empty() {
            self.save_log(&folder.join("console.log"), &console)?;
        }
        // A machine that the scenario left stopped or frozen still has its logs.
        if !self.machines.is_on(machine.host) {
            self.machines.set_power(machine.host, Power::On).await?;
        }
        let mut logs = machine.stream::<Log>(Task::Logs);
        while let Some(Log { name, text }) = logs.try_next().await? {
            self.save_log(&folder.join(format!("{}.log", name.replace('/', "_"))), &text)?;
        }
        Ok(())
    }

    /// Saves what can be had, and returns what could not.
    pub async fn save_logs(&self, folder: &Path) -> Vec<anyhow::Error> {
        let kind = std::fs::read_to_string(self.machines.slot.folder.join(KIND_LOG));
        let kind = kind.ok().and_then(|text| self.save_log(&folder.join(KIND_LOG), &text).err());
        let save = |host: Hostname| async move {
            let (machine, folder) = (self.machines.get(host), folder.join(host.to_string()));
            let saved = limited(seconds(20), "gathering", self.save_logs_of(&machine, &folder)).await;
            saved.with_context(|| format!("the logs of {host}")).err()
        };
        join_all(self.machines.hosts().into_iter().map(save))
            .await
            .into_iter()
            .flatten()
            .chain(kind)
            .collect()
    }
}
