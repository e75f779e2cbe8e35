//! Probes sample the cluster on a fixed schedule. Each kind is one module and one line of `kinds.rs`.

mod address;
mod api;
mod audit;
mod certificate;
mod command;
mod destination;
mod dns;
mod etcd;
mod etcd_clients;
mod etcd_members;
mod events;
mod following;
mod http;
mod journal;
mod kinds;
mod ledger;
mod logs;
mod nearest;
mod object;
mod pods;
mod probe;
pub mod pulse;
mod remote;
mod spec;
mod store;
mod tcp;
mod vantage;
mod watch;
mod workload;

pub use kinds::probe_kinds;
pub use spec::ProbeSpec;
