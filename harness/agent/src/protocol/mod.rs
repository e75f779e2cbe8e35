//! What the harness and the agent say to each other. These are only types, and build on any system.

pub mod api_proxy;
mod clocks;
mod daemons;
mod disks;
pub mod filter;
mod launch;
mod paths;
mod pod_filter;
mod pods;
mod requests;
mod routing;
mod sampler;
mod task;

pub use clocks::{ClockCount, ClockShift, Processes};
pub use daemons::{IMAGE_SERVER, Lie, Relay, Shaping};
pub use disks::{
    Ailment, Backing, DISK_PLUGIN, DISK_SERVER, DISKS_FOLDER, DRIVER, DiskName, DiskRequest, DiskStatus,
    MountedDisk, Provisioning, SyncTrial, ZONE_LABEL,
};
pub use launch::{ContainerCommand, Executed, Launch, Numbered};
pub use paths::{
    AGENT_FOLDER, AUDIT_LOG, ETCD_DATA, ETCD_PROGRAMS, FIRST_BOOT_DONE, FIRST_BOOT_FILES, LABELS_FILE,
    SERVICE_FILE, STANDING, standing_file,
};
pub use pod_filter::{InsidePods, KnownPods, PodFilter, Side};
pub use pods::{Container, Containers, Inventory, Labels, Relabelled, Sandbox};
pub use requests::{BREAKS, ClientKey, Endpoint, HealthCheck, HttpRequest, PEER, Scrape, Scraped, Tls};
pub use routing::{Route, Routing, Trace};
pub use sampler::{
    CLUSTER_DNS, Errand, Expected, FIRST_ANSWER, LogFilter, LogSource, Question, Reading, Sampler, Subject,
    plain_name,
};
pub use task::{AGENT_COMMAND, Call, Casualty, Log, Signal, Standing, Task};
