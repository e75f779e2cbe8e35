//! Packet filters. The agent hands them to the kernel's nf_tables itself, so an image needs neither
//! `nft` nor `iptables`.

mod encode;
mod kernel;

pub use kernel::{add, counted, delete, regroup};
