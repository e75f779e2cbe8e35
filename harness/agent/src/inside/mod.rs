//! What runs inside machines.

mod cgroups;
mod cilium_model;
mod clocks;
mod containers;
mod cri;
mod csi;
mod disks;
mod dispatch;
mod dns;
mod filing;
mod filter;
mod logs;
mod output;
mod pressure;
mod processes;
mod samplers;
mod shaper;
mod standing;
mod supervisor;
mod tools;
mod vitals;
mod webhook;

pub use dispatch::main;
