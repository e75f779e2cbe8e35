//! What the kernel has to give. The harness asks its own kernel too, so this builds everywhere.

pub mod cgroups;
pub mod inotify;
pub mod memory;
pub mod survey;
