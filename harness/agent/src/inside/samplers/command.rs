//! One run of a command, on this machine or in a container.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::Outcome;

use crate::inside::containers::relabelled_inventory;
use crate::inside::cri::exec;
use crate::inside::supervisor::status_of;
use crate::protocol::{ContainerCommand, Errand, Executed};
use crate::sampling::schedule::{self, Samples};

const MOST_BYTES: u64 = 64 << 10;

const MOST_CHARACTERS: usize = 400;

impl Errand {
    pub fn samples(self, cadence: Cadence) -> Samples {
        let begin = move || Ok((Sample::default(), self.clone().once(cadence.timeout)));
        schedule::staged(cadence, begin, |sample, ended: Result<Executed>, took| {
            match &ended {
                Ok(Executed { status, stdout, stderr }) => {
                    sample.set("status", *status);
                    sample.set("output", stdout.trim().chars().take(MOST_CHARACTERS).collect::<String>());
                    if *status != 0 {
                        sample.explain(&format!("status {status}: {stdout} {stderr}"));
                    }
                }
                Err(error) => sample.blind = Some(format!("{error:#}")),
            }
            schedule::reply(
                sample,
                ended.map(|ended| if ended.status == 0 { Outcome::Ok } else { Outcome::Failed }),
                took,
            );
        })
    }

    async fn once(self, limit: Duration) -> Result<Executed> {
        let Some(containers) = &self.inside else { return self.on_this_machine().await };
        // Looked up each time, because a restart gives the container a new id.
        let mut inventory = relabelled_inventory().await?;
        inventory.0.sort_by_key(|sandbox| sandbox.pid != self.pod);
        let id = containers.running(&inventory).next().context("no such container is running")?.id.clone();
        exec(ContainerCommand { container: id, command: self.launch.words.clone(), limit }).await
    }

    async fn on_this_machine(&self) -> Result<Executed> {
        let mut command = Command::from(self.launch.command());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = match command.spawn() {
            Ok(child) => child,
            // Without room for a process, nothing is known about the command.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) => {
                return Err(error.into());
            }
            Err(error) => {
                let (status, stderr) = (status_of(&error).into(), format!("it cannot be run: {error}"));
                return Ok(Executed { status, stderr, ..Executed::default() });
            }
        };
        let (stdout, stderr) =
            tokio::try_join!(start_of(child.stdout.take()), start_of(child.stderr.take()))?;
        let ended = child.wait().await?;
        // A death by a signal is numbered as a shell numbers it.
        let status = ended.code().unwrap_or_else(|| 128 + ended.signal().unwrap_or_default());
        Ok(Executed { status: status.into(), stdout, stderr })
    }
}

/// Reads a pipe to its end.
async fn start_of(pipe: Option<impl AsyncRead + Unpin>) -> Result<String> {
    let (mut pipe, mut start) = (pipe.context("the command has no output")?, Vec::new());
    (&mut pipe).take(MOST_BYTES).read_to_end(&mut start).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy_owned(start))
}
