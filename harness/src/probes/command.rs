//! A command, run again and again on a machine or in a container.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::following::{Aim, Following};
use super::vantage::Posting;
use super::{Probe, Remote, Samples, schedule};
use crate::agent::supervisor::{Launch, status_of};
use crate::agent::{Containers, exec, relabelled_inventory};
use crate::cluster::Cluster;
use crate::history::{Cadence, Outcome, Sample};
use crate::scenario::metric::{Metric, REQUESTS};
use crate::scenario::values::{Name, Words};
use crate::scenario::{Host, Pods, Scope, Target, Unit};
use crate::wait::seconds;

const MOST_BYTES: u64 = 64 << 10;
const MOST_CHARACTERS: usize = 400;

/// Runs a command every 250ms, on a machine or in a pod. A status other than 0 is an error.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommandProbe {
    /// The command, split as a shell would split it and run without one.
    run: Words,
    /// The machine: by default `client`, where kubectl works. On an etcd member's, etcdctl does.
    node: Option<Target>,
    /// In place of `node`: runs in the first of these pods, and when that goes, in the next.
    pod: Option<Pods>,
    /// The pod's container: any by default.
    container: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    let own = [
        Metric::gauge("output", Unit::Text, "the first 400 characters of its standard output, trimmed"),
        Metric::gauge("status", Unit::Number, "its exit status"),
    ];
    [&REQUESTS[..], &own].concat()
}

#[async_trait]
impl Probe for CommandProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn timeout(&self) -> Duration {
        seconds(5)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.node.is_none() || self.pod.is_none(), "give `node` or `pod`, not both");
        ensure!(self.container.is_none() || self.pod.is_some(), "`container` goes with `pod`");
        self.node.iter().try_for_each(|node| scope.shape.has(std::slice::from_ref(node)))
    }

    fn command(&self) -> Option<&Words> {
        Some(&self.run)
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let host = cluster.resolve_one(self.node.as_ref().unwrap_or(&Target::Host(Host::Client))).await?;
        let posting = match &self.pod {
            Some(pods) => Posting::beside(pods, cluster, false)?,
            None => Posting::Machines(vec![host]),
        };
        let inside = self
            .pod
            .clone()
            .map(|pods| Containers::matching(pods, self.container.as_ref().map(ToString::to_string)));
        let launch = match inside {
            Some(_) => Launch { words: self.run.0.clone(), ..Launch::default() },
            None => cluster.users_command(host, &self.run.0),
        };
        let run = Run { launch, inside, pod: None };
        let remote = move |aim: Aim| Ok(Remote::Command(Run { pod: aim.post.pod, ..run.clone() }));
        Ok(Following { cluster: cluster.clone(), posting, address: None, remote, cadence }.samples())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    launch: Launch,
    inside: Option<Containers>,
    /// The process id of the sandbox to prefer.
    pod: Option<i32>,
}

impl Run {
    pub fn samples(self, cadence: Cadence) -> Samples {
        let begin = move || Ok((Sample::default(), self.clone().once(cadence.timeout)));
        schedule::staged(cadence, begin, |sample, ended: Result<(i64, String)>, took| {
            match &ended {
                Ok((status, output)) => {
                    sample.set("status", *status);
                    sample.set("output", output.trim().chars().take(MOST_CHARACTERS).collect::<String>());
                }
                Err(error) => sample.blind = Some(format!("{error:#}")),
            }
            schedule::reply(
                sample,
                ended.map(|(status, _)| if status == 0 { Outcome::Ok } else { Outcome::Failed }),
                took,
            );
        })
    }

    /// Its status and its output.
    async fn once(self, limit: Duration) -> Result<(i64, String)> {
        let Some(containers) = &self.inside else { return self.on_this_machine().await };
        // Looked up each time, because a restart gives the container a new id.
        let mut inventory = relabelled_inventory().await?;
        inventory.0.sort_by_key(|sandbox| sandbox.pid != self.pod);
        let id = containers.running(&inventory).next().context("no such container is running")?.id.clone();
        let executed = exec(id, self.launch.words.clone(), limit).await?;
        Ok((executed.status, executed.stdout))
    }

    async fn on_this_machine(&self) -> Result<(i64, String)> {
        let mut command = Command::from(self.launch.command());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = match command.spawn() {
            Ok(child) => child,
            // Without room for a process, nothing is known about the command.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) => {
                return Err(error.into());
            }
            Err(error) => return Ok((status_of(&error).into(), String::new())),
        };
        let (mut pipe, mut output) = (child.stdout.take().context("the command has no output")?, Vec::new());
        (&mut pipe).take(MOST_BYTES).read_to_end(&mut output).await?;
        tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
        let ended = child.wait().await?;
        // A death by a signal is numbered as a shell numbers it.
        let status = ended.code().unwrap_or_else(|| 128 + ended.signal().unwrap_or_default());
        Ok((status.into(), String::from_utf8_lossy(&output).into_owned()))
    }
}
