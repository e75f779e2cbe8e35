//! What the history of a store's reads and writes shows: lost writes, and whether it is linearizable.
//!
//! Operations are taken in as they end, so that a live run need keep none of its samples for this.

mod losses;
mod proof;
mod register;
mod review;
#[cfg(test)]
mod tests;

pub use proof::{Proof, Timed};
pub use review::Review;
