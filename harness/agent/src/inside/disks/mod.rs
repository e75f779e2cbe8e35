//! Disks. A machine mounts ext4 from a loop device, whose file is served through FUSE by one process on
//! `client`. That process can delay, hold or refuse each request, and so cut a machine's power.
//!
//! The server never mounts or opens what it serves. Otherwise its own exit could wait for itself, and
//! nothing could kill it. As it is, its death fails every request, and frees whoever was waiting.

mod device;
mod gate;
pub mod line;
pub mod mounting;
pub mod seen;
pub mod server;
pub mod store;
