//! What the harness can ask of an agent. A task goes as JSON, and is answered in JSON lines.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Hostname;
use unkind_core::vocabulary::values::Name;

use super::clocks::ClockShift;
use super::daemons::{Relay, Shaping};
use super::disks::DiskRequest;
use super::filter;
use super::launch::{ContainerCommand, Launch};
use super::paths::AGENT_FOLDER;
use super::pod_filter::{InsidePods, PodFilter};
use super::pods::Containers;
use super::routing::Trace;
use super::sampler::Sampler;

/// The start of every agent's command line. Its own loader lets it run in any image.
pub const AGENT_COMMAND: [&str; 5] =
    ["/opt/unkind/ld.so", "--library-path", AGENT_FOLDER, "/opt/unkind/unkind", "agent"];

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
    /// Likewise for the filters of that name inside this node's pods.
    CountedInPods {
        table: String,
    },
    RemoveFromPods {
        table: String,
    },
    /// Prints this machine's routes and addresses.
    Routing,
    /// Prints whether this node's filters see those packets.
    Trace(Trace),
    /// Becomes a user's command.
    Become(Launch),
    Read(Vec<PathBuf>),
    /// Writes the files given on standard input.
    Write,
    /// Prints the runtime's inventory once.
    Inventory,
    /// Prints it whenever it changes, and `null` as a sign of life.
    WatchInventory,
    /// Prints what keeps dying.
    WatchVitals,
    /// In a container that shares the engine's processes: prints what the engine's machine has.
    Survey,
    Exec(ContainerCommand),
    /// Runs each `Numbered<ContainerCommand>` of standard input at once, and answers as each ends.
    ExecMany,
    /// Likewise for each `Numbered<Scrape>`.
    ScrapeMany,
    SignalContainer {
        container: String,
        signal: Signal,
    },
    /// A process that has gone is no failure.
    SignalProcess {
        pid: i32,
        signal: Signal,
    },
    /// Prints the ids of the first process's children of this name.
    Children {
        name: String,
    },
    IsPaused {
        pid: i32,
    },
    CommandLine {
        pid: i32,
    },
    /// Becomes `systemctl`, once systemd listens.
    Systemctl(Vec<String>),
    /// Becomes `kubeadm upgrade`.
    Upgrade(Vec<String>),
    /// Saves standard input as a file that anyone may read.
    Receive {
        path: PathBuf,
        is_program: bool,
    },
    /// Prints whether there was a file to move.
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Moves a file over the program of this name.
    ReplaceProgram {
        name: String,
        with: PathBuf,
    },
    Exists(PathBuf),
    /// Removes a file or a folder, if it is there.
    Discard(PathBuf),
    /// Prints the free bytes of a volume in memory or of a disk, or `null` for any other folder.
    Room(PathBuf),
    /// Lengthens a file, as far as there is room.
    Grow {
        file: PathBuf,
        bytes: u64,
    },
    Shrink {
        file: PathBuf,
        bytes: u64,
    },
    /// Makes etcd's data from the snapshot on standard input, with these flags.
    RestoreEtcd(Vec<String>),
    Sample {
        probe: Sampler,
        cadence: Cadence,
        /// The process whose network it enters.
        sandbox: Option<i32>,
    },
    /// Sends a packet or two towards an address, whatever becomes of them.
    Knock {
        address: SocketAddrV4,
        /// The process from whose network they start.
        sandbox: Option<i32>,
    },
    /// Prints each log of this machine.
    Logs,
    Supervise,
    Hold {
        containers: Containers,
        signal: Signal,
    },
    Shape(Shaping),
    /// Keeps a filter aimed at some pods as they come and go.
    FollowPods(PodFilter, Option<Box<InsidePods>>),
    /// Answers the runtime's pulls with the images that it has already.
    ServeImages,
    /// Stands between the API server and its watched clients on the node of this address.
    ProxyApi(Ipv4Addr),
    /// Ends the connections that those clients opened before it was there.
    CutApiConnections,
    Dns(Relay),
    BurnCpu {
        cores: f64,
    },
    TakeMemory {
        bytes: u64,
    },
    /// Holds the cluster's disks.
    ServeDisks,
    AskDisks(DiskRequest),
    /// The CSI driver's part on a node.
    DiskPlugin {
        node: Hostname,
        zone: Option<Name>,
    },
    MountEtcdDisk(Hostname),
    /// Prints why this machine cannot mount disks, or `null`.
    LackForDisks,
    /// Prints the disks that these containers can write to.
    FindDisks(Containers),
    /// Syncs a nameless file in this folder.
    TrySync(PathBuf),
    /// Keeps these clocks moved, and sets all others right. Of two that cover one process, the later holds.
    ShiftClocks(Vec<ClockShift>),
    ResetClocks,
    CountClocks(ClockShift),
    Webhook,
    /// In a pod on its node's network: sends that node's questions for the cluster's DNS to the node itself.
    DivertDns,
    /// Beside an etcd in a pod: labels that pod `role=leader` or `role=follower`.
    LabelLeader,
    CiliumModel,
    SampleController,
}

impl Task {
    pub fn command(&self) -> Result<Vec<String>> {
        Ok(AGENT_COMMAND.iter().map(|word| word.to_string()).chain([serde_json::to_string(self)?]).collect())
    }
}

/// By name, since systems number them differently.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    Terminate,
    Kill,
    Stop,
    Continue,
}

/// What a machine keeps up across its own restarts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Started first, and must announce that it works.
    pub daemon: Option<Task>,
    pub filter: Option<filter::Table>,
    pub apply: Vec<Call>,
    pub undo: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub words: Vec<String>,
    pub may_fail: bool,
}

impl Call {
    pub fn new<S: ToString>(words: impl IntoIterator<Item = S>) -> Self {
        Self { words: words.into_iter().map(|word| word.to_string()).collect(), may_fail: false }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub name: String,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Casualty {
    pub name: String,
    pub last_words: String,
}

impl fmt::Display for Casualty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} keeps failing: {}", self.name, self.last_words)
    }
}
