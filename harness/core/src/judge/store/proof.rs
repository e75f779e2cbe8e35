//! The few operations that show a violation.

use std::fmt;

use crate::history::{Access, Ending, Found, Key, Operation};
use crate::moment::Moment;

/// An operation on the run's clock.
#[derive(Clone, Debug, PartialEq)]
pub struct Timed {
    pub access: Access,
    pub ending: Ending,
    pub start: Moment,
    pub end: Moment,
}

impl Timed {
    pub fn new(operation: &Operation, sampled: Moment) -> Self {
        let end = sampled.counted_from(Moment(0) + operation.ago);
        let start = end.counted_from(Moment(0) + operation.took);
        Self { access: operation.access.clone(), ending: operation.ending, start, end }
    }
}

/// Operations on one key that no single order explains, by their starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Proof {
    pub key: Key,
    pub operations: Vec<Timed>,
}

impl Proof {
    pub fn new(key: Key, mut operations: Vec<Timed>) -> Self {
        operations.sort_by_key(|operation| (operation.start, operation.end));
        operations.dedup();
        Self { key, operations }
    }

    /// When it was complete.
    pub fn at(&self) -> Option<Moment> {
        self.operations.iter().map(|operation| operation.end).max()
    }
}

impl fmt::Display for Timed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.access, self.ending) {
            (Access::Write(value), Ending::Done) => write!(f, "wrote {value}"),
            (Access::Write(value), Ending::Failed) => write!(f, "failed to write {value}"),
            (Access::Write(value), Ending::Unknown) => write!(f, "may have written {value}"),
            (Access::Read(Found::Nothing), _) => write!(f, "read nothing"),
            (Access::Read(Found::Value(value)), _) => write!(f, "read {value}"),
            (Access::Read(Found::Strange(text)), _) => write!(f, "read `{text}`, which nobody wrote"),
        }?;
        write!(f, " ({:.3}s to {:.3}s)", self.start.seconds(), self.end.seconds())
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operations: Vec<_> = self.operations.iter().map(Timed::to_string).collect();
        write!(f, "{}: {}", self.key, operations.join("; "))
    }
}
