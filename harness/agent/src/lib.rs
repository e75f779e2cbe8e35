//! The agent, which is mounted into every machine of a cluster, and what the harness shares with it.

#![deny(unsafe_code)]

pub mod clock;
pub mod files;
#[cfg(target_os = "linux")]
pub mod inside;
pub mod kernel;
pub mod last_words;
pub mod protocol;
pub mod sampling;
pub mod wait;
