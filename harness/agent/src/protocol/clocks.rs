//! Wall clocks that are moved.

use serde::{Deserialize, Serialize};

use super::pods::Containers;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClockShift {
    pub whose: Processes,
    pub nanoseconds: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Processes {
    In(Containers),
    /// The first process's children of this name.
    Named(String),
}

/// How many processes have the clock that they should, and how many have another.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ClockCount {
    pub right: usize,
    pub wrong: usize,
}
