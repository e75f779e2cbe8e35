//! The `unkind` binary as its users meet it, mostly on real clusters.
//!
//! These tests need root, and they share the ordinary state folder: its `ps` must start out empty,
//! and they run its `clean`. Where no cluster can run, they fail with the cause.

mod audit;
mod awkward;
mod browser;
mod commands;
mod controllers;
mod disks_and_clocks;
mod endings;
mod format_1;
mod incident;
mod leftovers;
mod mishaps;
mod own_things;
mod users_engine;
mod verdicts;
mod vocabulary;
mod watch;

mod support {
    pub mod files;
    pub mod lab;
    pub mod network;
    pub mod process;
    pub mod unkind;
}
