//! What a kernel has to give. For the private engine the harness asks its own, so this builds everywhere.

pub mod cgroups;
pub mod inotify;
pub mod memory;
pub mod survey;
