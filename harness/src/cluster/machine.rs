//! One machine of a cluster, and all that its agent can be asked.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWriteExt, BufReader, empty};
use tokio::time::{Instant, sleep_until};
use unkind_agent::clock::Monotonic;
use unkind_agent::files::Files;
use unkind_agent::protocol::{
    ClockCount, ClockShift, ContainerCommand, Containers, DiskRequest, DiskStatus, Executed, Inventory,
    Launch, MountedDisk, Reading, Routing, Signal, Standing, Task, Trace,
};
use unkind_agent::sampling::produced;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Stamped;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Hostname;

use super::clock_offset::ClockOffset;
use super::exec::{COMMAND_LIMIT, Commands};
use super::line::{ExecLine, ScrapeLine};
use super::slot::Slot;
use crate::engine::{ContainerState, Engine};

/// The script that imports an archive of images into a node.
pub const IMPORT: &str = "/etc/unkind/import-image.sh";

#[derive(Clone)]
pub struct Machine {
    pub host: Hostname,
    pub address: Ipv4Addr,
    commands: Commands,
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

async fn open(file: &Path) -> Result<impl AsyncRead + Unpin + use<>> {
    let opened = tokio::fs::File::open(file).await.with_context(|| file.display().to_string())?;
    Ok(BufReader::with_capacity(1 << 20, opened))
}

impl Machine {
    pub fn new(engine: Arc<dyn Engine>, slot: &Slot, host: Hostname) -> Self {
        Self {
            host,
            address: slot.address(host),
            commands: Commands { host, container: slot.container(host), engine },
        }
    }

    /// The end of what its first process has printed.
    pub async fn console(&self, stamped: bool) -> Result<String> {
        self.commands.engine.console(&self.commands.container, stamped).await
    }

    pub async fn state(&self) -> Result<ContainerState> {
        self.commands.engine.state(&self.commands.container).await
    }

    /// Runs a program of the machine's own to its end, whatever its status.
    pub async fn execute(&self, words: &[&str]) -> Result<Executed> {
        self.commands.execute(owned(words), empty(), COMMAND_LIMIT).await
    }

    /// Runs a program that must succeed, and returns its output.
    pub async fn run(&self, words: &[&str]) -> Result<String> {
        self.execute(words).await?.checked(&format!("`{}` on {}", shell_words::join(words), self.host))
    }

    pub async fn import_image(&self, archive: &Path) -> Result<()> {
        let imported = self.commands.execute(owned(&["sh", IMPORT, "-"]), open(archive).await?, seconds(600));
        imported.await?.checked("importing the image").map(drop)
    }

    /// In full, with their registry and their tag.
    pub async fn image_names(&self) -> Result<Vec<String>> {
        Ok(self
            .run(&["ctr", "-n", "k8s.io", "images", "list", "-q"])
            .await?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    async fn perform(&self, task: Task, input: impl AsyncRead + Unpin, limit: Duration) -> Result<Executed> {
        self.commands.execute(task.command()?, input, limit).await
    }

    async fn feed(&self, task: Task, input: impl AsyncRead + Unpin, limit: Duration) -> Result<String> {
        self.perform(task, input, limit).await?.checked(&format!("the agent on {}", self.host))
    }

    async fn ask<T: DeserializeOwned>(&self, task: Task) -> Result<T> {
        Ok(serde_json::from_str(&self.feed(task, empty(), COMMAND_LIMIT).await?)?)
    }

    /// The lines of a long-lived task. Dropping the stream ends it.
    pub fn stream<T: DeserializeOwned + Send + 'static>(&self, task: Task) -> BoxStream<'static, Result<T>> {
        let commands = self.commands.clone();
        produced(|sender| async move {
            let (_open_while_streaming, lines) = commands.converse(task.command()?).await?;
            let mut lines = std::pin::pin!(lines);
            while let Some(line) = lines.try_next().await? {
                sender.send(Ok(line)).ok();
            }
            Ok(())
        })
    }

    /// The samples of a `Task::Sample`, stamped by our clock.
    pub fn samples(&self, task: Task) -> Samples {
        let commands = self.commands.clone();
        produced(|sender| async move {
            let (mut input, readings) = commands.converse(task.command()?).await?;
            let (mut readings, mut offset, mut held) =
                (std::pin::pin!(readings), ClockOffset::default(), Vec::new());
            let (mut asked, mut next_question) = (None, Instant::now());
            loop {
                tokio::select! {
                    () = sleep_until(next_question), if asked.is_none() => {
                        asked = Some(Moment::now());
                        // If the agent has gone, its last lines say why.
                        input.write_all(b"?").await.ok();
                    }
                    reading = readings.try_next() => match reading? {
                        None => return Ok(()),
                        Some(Reading::Sample(sample)) => held.push(sample),
                        Some(Reading::Clock(theirs)) => {
                            let asked = asked.take().context("the agent told the time unasked")?;
                            offset.learn(asked, theirs, Moment::now());
                            next_question = Instant::now() + offset.pause();
                        }
                    },
                }
                for Stamped { at, item } in held.extract_if(.., |_| offset.is_settled()) {
                    sender.send(Ok(Stamped { at: offset.ours(at), item })).ok();
                }
            }
        })
    }
}

/// Files.
impl Machine {
    pub async fn read(&self, paths: &[&str]) -> Result<Files> {
        self.ask(Task::Read(paths.iter().map(Into::into).collect())).await
    }

    pub async fn read_text(&self, path: &str) -> Result<String> {
        let text = self.read(&[path]).await?.text(path).map(str::to_owned);
        text.with_context(|| format!("{} has no {path}", self.host))
    }

    pub async fn write(&self, files: &Files) -> Result<()> {
        self.feed(Task::Write, &serde_json::to_vec(files)?[..], COMMAND_LIMIT).await.map(drop)
    }

    pub async fn write_text(&self, path: &str, text: &str) -> Result<()> {
        self.write(Files::default().add(path, text)).await
    }

    /// Copies a program from here, so that anyone on the machine may run it.
    pub async fn upload(&self, program: &Path, to: &str) -> Result<()> {
        self.put(to, open(program).await?, true).await
    }

    /// Anyone on the machine may read it.
    pub async fn put(&self, path: &str, contents: impl AsyncRead + Unpin, is_program: bool) -> Result<()> {
        self.feed(Task::Receive { path: path.into(), is_program }, contents, COMMAND_LIMIT).await.map(drop)
    }

    /// Says whether there was a file to move.
    pub async fn move_file(&self, from: &str, to: &str) -> Result<bool> {
        self.ask(Task::Move { from: from.into(), to: to.into() }).await
    }

    pub async fn replace_program(&self, name: &str, with: &str) -> Result<()> {
        self.ask(Task::ReplaceProgram { name: name.to_owned(), with: with.into() }).await
    }

    pub async fn has(&self, path: impl AsRef<Path>) -> Result<bool> {
        self.ask(Task::Exists(path.as_ref().to_owned())).await
    }

    pub async fn discard(&self, path: &str) -> Result<()> {
        self.ask(Task::Discard(path.into())).await
    }

    /// The free bytes of a volume.
    pub async fn room(&self, path: &str) -> Result<u64> {
        let room: Option<u64> = self.ask(Task::Room(path.into())).await?;
        room.with_context(|| format!("{path} is not a volume on {}", self.host))
    }

    /// Running out of room early is no failure.
    pub async fn grow(&self, file: &str, bytes: u64) -> Result<()> {
        self.ask(Task::Grow { file: file.into(), bytes }).await
    }

    pub async fn shrink(&self, file: &str, bytes: u64) -> Result<()> {
        self.ask(Task::Shrink { file: file.into(), bytes }).await
    }
}

/// Processes and containers.
impl Machine {
    pub async fn inventory(&self) -> Result<Inventory> {
        self.ask(Task::Inventory).await
    }

    /// The first process's children of this name.
    pub async fn children(&self, name: &str) -> Result<Vec<i32>> {
        self.ask(Task::Children { name: name.to_owned() }).await
    }

    pub async fn is_paused(&self, pid: i32) -> Result<bool> {
        self.ask(Task::IsPaused { pid }).await
    }

    pub async fn command_line(&self, pid: i32) -> Result<Launch> {
        Ok(Launch { words: self.ask(Task::CommandLine { pid }).await?, ..Launch::default() })
    }

    /// It may have gone by itself, so callers confirm the effect.
    pub async fn signal_process(&self, pid: i32, signal: Signal) -> Result<()> {
        self.ask(Task::SignalProcess { pid, signal }).await
    }

    pub async fn signal_container(&self, container: String, signal: Signal) -> Result<()> {
        self.ask::<usize>(Task::SignalContainer { container, signal }).await.map(drop)
    }

    pub async fn launch(&self, launch: Launch, limit: Duration) -> Result<Executed> {
        self.perform(Task::Become(launch), empty(), limit).await
    }

    /// For many commands in containers, each of which would otherwise start an agent.
    pub fn exec_line(&self) -> ExecLine {
        ExecLine::open(self.commands.clone(), Task::ExecMany)
    }

    pub fn scrape_line(&self) -> ScrapeLine {
        ScrapeLine::open(self.commands.clone(), Task::ScrapeMany)
    }

    pub async fn exec_in(
        &self,
        container: String,
        command: Vec<String>,
        limit: Duration,
    ) -> Result<Executed> {
        let answer = self
            .feed(Task::Exec(ContainerCommand { container, command, limit }), empty(), limit + COMMAND_LIMIT)
            .await?;
        Ok(serde_json::from_str(&answer)?)
    }

    pub async fn systemctl(&self, words: &[&str]) -> Result<()> {
        let ended = self.perform(Task::Systemctl(owned(words)), empty(), COMMAND_LIMIT).await?;
        ended.checked(&format!("`systemctl {}` on {}", words.join(" "), self.host)).map(drop)
    }

    pub async fn upgrade(&self, arguments: &[&str]) -> Result<()> {
        let ended = self.perform(Task::Upgrade(owned(arguments)), empty(), seconds(600)).await?;
        ended.checked(&format!("kubeadm on {}", self.host)).map(drop)
    }

    pub async fn restore_etcd(&self, snapshot: &[u8], flags: Vec<String>) -> Result<()> {
        self.perform(Task::RestoreEtcd(flags), snapshot, seconds(120)).await?.checked("the restore").map(drop)
    }
}

/// Disks and clocks.
impl Machine {
    pub async fn ask_disks(&self, request: DiskRequest) -> Result<DiskStatus> {
        self.ask(Task::AskDisks(request)).await
    }

    /// Why it cannot mount disks.
    pub async fn lack_for_disks(&self) -> Result<Option<String>> {
        self.ask(Task::LackForDisks).await
    }

    pub async fn find_disks(&self, containers: Containers) -> Result<Vec<MountedDisk>> {
        self.ask(Task::FindDisks(containers)).await
    }

    pub async fn count_clocks(&self, shift: ClockShift) -> Result<ClockCount> {
        self.ask(Task::CountClocks(shift)).await
    }

    pub async fn reset_clocks(&self) -> Result<()> {
        self.ask(Task::ResetClocks).await
    }
}

/// What stands across the machine's restarts.
impl Machine {
    /// Returns the process id of its daemon.
    pub async fn install(&self, name: &str, standing: Standing) -> Result<Option<u32>> {
        self.ask(Task::Install { name: name.to_owned(), standing: Box::new(standing) }).await
    }

    /// Fails unless what was installed under this name still works.
    pub async fn verify(&self, name: &str) -> Result<()> {
        self.ask(Task::Verify { name: name.to_owned() }).await
    }

    pub async fn uninstall(&self, name: &str) -> Result<()> {
        self.ask(Task::Remove { name: name.to_owned() }).await
    }

    pub async fn cut_api_connections(&self) -> Result<()> {
        self.ask::<usize>(Task::CutApiConnections).await.map(drop)
    }

    /// How many packets a filter has counted, if it is there.
    pub async fn counted(&self, table: String) -> Result<Option<u64>> {
        self.ask(Task::Counted { table }).await
    }

    /// Likewise for the filters of that name inside its pods.
    pub async fn counted_in_pods(&self, table: String) -> Result<Option<u64>> {
        self.ask(Task::CountedInPods { table }).await
    }

    pub async fn routing(&self) -> Result<Routing> {
        self.ask(Task::Routing).await
    }

    /// Whether its filters see those packets.
    pub async fn trace(&self, trace: Trace) -> Result<bool> {
        self.ask(Task::Trace(trace)).await
    }

    /// Sends a packet or two towards an address, whatever becomes of them.
    pub async fn knock(&self, address: SocketAddrV4) -> Result<()> {
        self.knock_from(None, address).await
    }

    /// With a `sandbox`, from the network of that process.
    pub async fn knock_from(&self, sandbox: Option<i32>, address: SocketAddrV4) -> Result<()> {
        self.ask(Task::Knock { address, sandbox }).await
    }
}
