//! Creating, reaching into and deleting one cluster.

mod answer;
mod api;
mod changes;
mod clock_offset;
mod companions;
mod components;
mod described;
mod disks;
mod etcd;
mod exec;
mod exec_line;
mod handles;
pub mod inspect;
mod launch;
mod location;
mod logs;
mod machine;
mod machines;
mod member;
mod network;
mod objects;
pub mod observe;
mod outfit;
pub mod pki;
mod pod_states;
mod pods;
mod process;
pub mod readiness;
mod slot;
mod start;
mod tools;

pub use answer::{Answer, Cause, items, name_of, version_of};
pub use api::{Api, Patch};
pub use changes::Change;
pub use exec_line::ExecLine;
pub use handles::Cluster;
pub use location::Location;
pub use logs::LogSaver;
pub use machine::Machine;
pub use machines::{Machines, Power, Tenancy};
pub use member::{InitialState, Member, cluster_id, leads, main_cluster, revision, roster};
pub use objects::{addon, rank};
pub use pods::LivePods;
pub use process::{Instance, Process, START_LIMIT, Supervisor, containers_of};
pub use slot::{Claim, SLOTS, Slot};
pub use start::builder::{Blueprint, Builder};
pub use start::casualty::casualty;
pub use start::kind_docker;
pub use start::phase::Phase;
pub use start::replacement::replace_worker;
pub use start::working::await_working;
pub use tools::users_command;

#[cfg(test)]
pub use answer::WatchEvent;
