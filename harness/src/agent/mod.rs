//! What runs inside a cluster. The agent is this same binary, mounted into every machine.
//! It takes one task as JSON, and answers in JSON lines.

mod cgroups;
pub mod cilium_model;
mod containers;
mod cri;
pub mod dns;
pub mod files;
pub mod filter;
pub mod labels;
pub mod logs;
mod output;
mod pressure;
mod shaper;
pub mod standing;
pub mod supervisor;
pub mod vitals;
mod webhook;

use std::net::SocketAddrV4;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
pub use containers::{Container, Containers, Inventory, Sandbox, relabelled_inventory};
pub use cri::{Executed, exec};
pub use labels::Labels;
use output::{announce, print, relay};
use serde::{Deserialize, Serialize};
pub use shaper::Shaping;
use standing::Standing;

use crate::history::Cadence;
use crate::probes::Remote;
use crate::supply::inotify::Instances;

/// Where the agent and what it links are mounted.
pub const FOLDER: &str = "/opt/unkind";

/// The start of every agent's command line. Its own loader lets it run in any image.
pub const COMMAND: [&str; 5] = ["/opt/unkind/ld.so", "--library-path", FOLDER, "/opt/unkind/unkind", "agent"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// A machine's entrypoint: restores its standing state, then becomes this command.
    Boot(Vec<String>),
    Install {
        name: String,
        standing: Box<Standing>,
    },
    Remove {
        name: String,
    },
    /// Fails unless what was installed under this name still works.
    Verify {
        name: String,
    },
    /// Prints how many packets a filter has counted, or `null` if it is not there.
    Counted {
        table: String,
    },
    /// Becomes a user's command.
    Become(supervisor::Launch),
    Read(Vec<PathBuf>),
    /// Writes the files given on standard input.
    Write,
    /// Prints the runtime's inventory once.
    Inventory,
    /// Prints it whenever it changes, and `null` as a sign of life.
    WatchInventory,
    /// Prints what keeps dying.
    WatchVitals,
    CountInotify,
    Exec {
        container: String,
        command: Vec<String>,
        limit: Duration,
    },
    Signal {
        container: String,
        signal: i32,
    },
    Sample {
        probe: Remote,
        cadence: Cadence,
        /// The process whose network it has entered.
        sandbox: Option<i32>,
    },
    /// Sends a packet or two towards an address, whatever becomes of them.
    Knock(SocketAddrV4),
    /// Prints each log of this machine.
    Logs,
    Supervise,
    Hold {
        containers: Containers,
        signal: i32,
    },
    Shape(Shaping),
    Dns(dns::Relay),
    BurnCpu {
        cores: f64,
    },
    TakeMemory {
        bytes: u64,
    },
    Webhook,
    CiliumModel,
}

impl Task {
    pub fn command(&self) -> Result<Vec<String>> {
        Ok(COMMAND.iter().map(|word| word.to_string()).chain([serde_json::to_string(self)?]).collect())
    }
}

async fn knock(address: SocketAddrV4) -> Result<()> {
    // Errors are expected: these packets exist to be caught by a fault.
    tokio::net::UdpSocket::bind("0.0.0.0:0").await?.send_to(&[0], address).await.ok();
    let connect = tokio::net::TcpStream::connect(address);
    let _ = tokio::time::timeout(Duration::from_millis(50), connect).await;
    Ok(())
}

async fn perform(task: Task) -> Result<()> {
    match task {
        Task::Boot(command) => standing::boot(&command),
        Task::Install { name, standing } => print(&standing::install(&name, &standing)?),
        Task::Remove { name } => print(&standing::remove(&name)?),
        Task::Verify { name } => print(&standing::verify(&name)?),
        Task::Counted { table } => print(&filter::counted(&table)?),
        Task::Become(launch) => launch.take_over(),
        Task::Read(paths) => print(&files::Files::read(&paths)?),
        Task::Write => serde_json::from_reader::<_, files::Files>(std::io::stdin().lock())?.write(),
        Task::Inventory => print(&containers::inventory().await?),
        Task::WatchInventory => relay(containers::changes()).await,
        Task::WatchVitals => relay(vitals::casualties()).await,
        Task::CountInotify => print(&Instances::count()?),
        Task::Exec { container, command, limit } => print(&cri::exec(container, command, limit).await?),
        Task::Signal { container, signal } => print(&containers::signal(&container, signal)?),
        Task::Sample { probe, cadence, sandbox } => {
            relay(probe.samples_beside(sandbox, cadence).await?).await
        }
        Task::Knock(address) => print(&knock(address).await?),
        Task::Logs => logs::print_all(),
        Task::Supervise => supervisor::supervise().await,
        Task::Hold { containers, signal } => containers.hold(signal).await,
        Task::Shape(shaping) => shaping.run(),
        Task::Dns(relay) => relay.serve().await,
        Task::BurnCpu { cores } => pressure::burn(cores),
        Task::TakeMemory { bytes } => pressure::take_memory(bytes),
        Task::Webhook => webhook::serve().await,
        Task::CiliumModel => cilium_model::run().await,
    }
}

pub fn main(task: &str) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(perform(serde_json::from_str(task)?));
    // Waiting would mean waiting for the read of standard input.
    runtime.shutdown_background();
    result
}
