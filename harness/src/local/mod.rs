//! This machine: the state folder, other programs, signals, and the files built into the binary.

pub mod apt;
pub mod archive;
pub mod built_in;
mod cache;
mod digest;
mod home;
mod permissions;
mod platform;
mod program;
mod progress;
pub mod resources;
pub mod signals;
mod trace;

pub use cache::{Cache, Draft, Scratch, keep, once};
pub use digest::{digest, hex};
pub use home::{Home, Lock};
pub use permissions::{make_executable, open_to_all};
pub use platform::{Platform, System};
pub use program::{PROXY_VARIABLES, Program};
pub use progress::Progress;
pub use trace::{show_calls, traced};
