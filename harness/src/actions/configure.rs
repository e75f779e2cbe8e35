//! Changing a component's flags or environment.

use std::collections::BTreeMap;

use unkind_agent::protocol::Launch;

use super::act::{all, each};
use super::prelude::*;
use crate::cluster::{Cluster, Process, Supervisor};

/// Restarts a component with other flags or environment; the heal restores them. kube-proxy is a
/// DaemonSet, so for it this needs the API and reaches every node.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    /// The component.
    component: Component,
    /// Flags by name, each set as `--name=value`.
    #[serde(default)]
    flags: BTreeMap<String, Text>,
    /// Environment variables.
    #[serde(default)]
    env: BTreeMap<Name, Text>,
    /// Wherever it runs, by default.
    #[serde(default = "all")]
    node: Vec<Target>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Values to set; `None` removes one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub flags: BTreeMap<String, Option<String>>,
    pub env: BTreeMap<String, Option<String>>,
}

impl Changes {
    /// Applies them, and returns the changes that undo just these.
    fn apply(self, launch: &mut Launch) -> Self {
        let mut undo = Self::default();
        for (name, value) in self.flags {
            undo.flags.insert(name.clone(), launch.flag(&name).map(Into::into));
            launch.set_flag(&name, value.as_deref());
        }
        for (name, value) in self.env {
            undo.env.insert(name.clone(), launch.env.remove(&name));
            launch.env.extend(value.map(|value| (name, value)));
        }
        undo
    }

    /// Restarts the component with them, and returns the changes that undo them.
    pub async fn relaunch(self, cluster: &Cluster, component: Component, host: Hostname) -> Result<Self> {
        cluster.components.relaunch(component, host, |launch| self.apply(launch)).await
    }
}

/// Whether a `stop` keeps it from running, so that a restart would undo that.
async fn is_held_down(cluster: &Cluster, overlaps: &Overlaps, process: &Process) -> Result<bool> {
    let is_stopped = super::process::is_stopped(cluster, overlaps, process);
    Ok(is_stopped
        && !matches!(process.supervisor, Supervisor::Kubelet(_))
        && process.instances().await?.is_empty())
}

async fn configure(
    stage: &Stage<'_>,
    component: Component,
    host: Hostname,
    changes: Changes,
) -> Result<Done> {
    let (cluster, overlaps, id) =
        (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
    let process = cluster.components.process(component, host);
    let proof = Proof::Flags(id, component, process.clone(), changes.flags.clone());
    // A unit's command line can only be read from its running process.
    let stays_stopped = !matches!(process.supervisor, Supervisor::Systemd(_))
        && is_held_down(&cluster, &overlaps, &process).await?;
    let found = match stays_stopped {
        true => process.edit_launch(|launch| changes.apply(launch)).await?,
        false => changes.relaunch(&cluster, component, host).await?,
    };
    let key = move |name: &String| (host, component, name.clone());
    found.flags.iter().for_each(|(name, value)| overlaps.books().flags.cover(id, key(name), value.clone()));
    found.env.iter().for_each(|(name, value)| overlaps.books().env.cover(id, key(name), value.clone()));
    let state = if stays_stopped {
        "stays stopped"
    } else {
        // A bad flag may be the point, so a component that does not come up is a result.
        until(seconds(20), "it", || process.running()).await.map_or("does not stay up", |_| "runs")
    };
    Ok(Done::new(format!("{component} on {host} {state} with the new settings")).shown_by([proof]).healed_by(
        async move {
            let flag = |name: &String| Some((name.clone(), overlaps.books().flags.lift(id, &key(name))?));
            let variable = |name: &String| Some((name.clone(), overlaps.books().env.lift(id, &key(name))?));
            let undo = Changes {
                flags: found.flags.keys().filter_map(flag).collect(),
                env: found.env.keys().filter_map(variable).collect(),
            };
            if undo == Changes::default() {
                return Ok(format!("a later fault holds these settings of {component} on {host}"));
            }
            if is_held_down(&cluster, &overlaps, &process).await? {
                process.edit_launch(|launch| undo.apply(launch)).await?;
                return Ok(format!("{component} on {host} has its old settings, and stays stopped"));
            }
            undo.relaunch(&cluster, component, host).await?;
            process
                .await_running(1)
                .await
                .map(|()| format!("{component} on {host} runs with its old settings"))
        },
    ))
}

#[async_trait]
impl Act for Configure {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(!self.flags.is_empty() || !self.env.is_empty(), "give `flags` or `env`");
        for flag in self.flags.keys() {
            flag.trim_start_matches('-').parse::<Name>().map_err(anyhow::Error::msg)?;
        }
        ensure!(
            self.component != Component::KubeProxy || self.node == all(),
            "kube-proxy is configured on all nodes at once"
        );
        scope.shape.runs(self.component, &self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let entry =
            |name: &str, value: &Text| (name.trim_start_matches('-').to_owned(), Some(value.to_string()));
        let changes = Changes {
            flags: self.flags.iter().map(|(name, value)| entry(name, value)).collect(),
            env: self.env.iter().map(|(name, value)| entry(name, value)).collect(),
        };
        let mut hosts = stage.cluster.resolve_for(self.component, &self.node).await?;
        if self.component == Component::KubeProxy {
            hosts.truncate(1);
        }
        each(hosts, self.every, |host| configure(stage, self.component, host, changes.clone())).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoing_one_change_leaves_a_later_one_in_place() {
        let set = |name: &str, value: &str| Changes {
            flags: [(name.into(), Some(value.into()))].into(),
            ..Changes::default()
        };
        let mut launch = Launch { words: vec!["etcd".into(), "--a=1".into()], ..Launch::default() };
        let undo_first = set("a", "2").apply(&mut launch);
        let undo_second = set("b", "3").apply(&mut launch);
        undo_first.apply(&mut launch);
        assert_eq!(launch.words, ["etcd", "--b=3", "--a=1"]);
        undo_second.apply(&mut launch);
        assert_eq!(launch.words, ["etcd", "--a=1"]);
    }
}
