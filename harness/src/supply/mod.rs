//! kind, the programs and the images: found, fetched or built, and cached.
//!
//! Any of it may be cancelled by dropping its future, and may run in several invocations at once.

mod addon;
mod bake;
mod build_container;
mod charts;
mod conda;
mod download;
mod handle;
mod images;
mod open;
mod packages;
mod parts;
mod pins;
mod samples;
#[cfg(test)]
mod scripted;
mod source;
mod upstream;

pub use addon::{Addon, Fetched, Model};
pub use handle::{LocalImages, Supply};
pub use parts::{Image, Parts};
pub use samples::is_sample;
pub use source::Source;
