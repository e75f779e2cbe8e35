//! Whether the operations on one key are linearizable.
//!
//! No two writes have the same value, so each read names its write, and no search is needed (Gibbons and Korach,
//! "Testing shared memories", 1997). A write and its reads form a group, and in any valid order the groups follow
//! one another unbroken. One group must come before another if any operation of the first ended before any of
//! the second began. An order exists unless two groups must each come before the other.

use std::collections::{BTreeMap, BTreeSet};

use super::proof::Timed;
use crate::history::{Access, Ending, Found};
use crate::moment::Moment;

/// A group's name: its value, or `None` for the state before any write.
type Written = Option<u64>;

#[derive(Clone, Debug)]
struct Group {
    /// The operation that ended first, by when the value had taken effect. `None` means before the run.
    first: Option<Timed>,
    /// The operation that began last.
    last: Timed,
}

impl Group {
    /// Whether it must come before an operation that began at this moment.
    fn precedes(&self, start: Moment) -> bool {
        self.first.as_ref().is_none_or(|first| first.end < start)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Register {
    groups: BTreeMap<Written, Group>,
    /// Each group under the start of its `last`.
    by_last_start: BTreeSet<(Moment, Written)>,
    /// The writes that were not acknowledged. One whose ending is unknown matters only once it is read.
    unacknowledged: BTreeMap<u64, Timed>,
}

impl Register {
    /// Takes in the operation that ended next. Gives those that show a violation, if it makes one.
    pub fn add(&mut self, operation: Timed) -> Option<Vec<Timed>> {
        match (&operation.access, operation.ending) {
            (Access::Read(_), Ending::Failed | Ending::Unknown) => None,
            (Access::Read(Found::Strange(_)), Ending::Done) => Some(vec![operation]),
            (Access::Read(Found::Nothing), Ending::Done) => self.join(None, operation),
            (&Access::Read(Found::Value(value)), Ending::Done) => match self.unacknowledged.get(&value) {
                Some(write) if write.ending == Ending::Failed => Some(vec![write.clone(), operation]),
                Some(write) => {
                    let write = write.clone();
                    self.join(Some(value), operation).or_else(|| self.join(Some(value), write))
                }
                None => self.join(Some(value), operation),
            },
            (&Access::Write(value), ending) => {
                // A read of its value may end before a write does.
                let read = self.groups.get(&Some(value)).and_then(|group| group.first.clone());
                if ending != Ending::Done {
                    self.unacknowledged.insert(value, operation.clone());
                }
                match read {
                    Some(read) if ending == Ending::Failed || read.end < operation.start => {
                        Some(vec![read, operation])
                    }
                    None if ending != Ending::Done => None,
                    _ => self.join(Some(value), operation),
                }
            }
        }
    }

    fn join(&mut self, written: Written, operation: Timed) -> Option<Vec<Timed>> {
        let founded = || Group { first: written.map(|_| operation.clone()), last: operation.clone() };
        let group = self.groups.entry(written).or_insert_with(founded);
        if operation.start > group.last.start {
            self.by_last_start.remove(&(group.last.start, written));
            group.last = operation;
        }
        self.by_last_start.insert((group.last.start, written));
        self.rival_of(written)
    }

    /// The search passes over only groups that first took effect during this one's last operation, which are few.
    fn rival_of(&self, written: Written) -> Option<Vec<Timed>> {
        let group = self.groups.get(&written)?;
        let since = group.first.as_ref().map_or(Moment(0), |first| first.end);
        let later = self.by_last_start.range((since, None)..).filter(|(_, other)| *other != written);
        let rival = (later.filter_map(|(_, other)| self.groups.get(other)))
            .find(|other| group.precedes(other.last.start) && other.precedes(group.last.start))?;
        let bounds = |group: &Group| group.first.clone().into_iter().chain([group.last.clone()]);
        Some(bounds(group).chain(bounds(rival)).collect())
    }
}
