//! The keys that are written once: which were acknowledged, and which of those have gone.

use std::collections::{BTreeMap, BTreeSet};

use super::proof::{Proof, Timed};
use crate::history::{Access, Ending, Found, Key};
use crate::moment::Moment;

#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// Each acknowledged write, with the start of the operation that last showed how its key stood.
    acknowledged: BTreeMap<u64, (Timed, Moment)>,
    /// The same, under that start.
    by_look: BTreeSet<(Moment, u64)>,
    /// The keys whose latest read missed their value, with that read.
    missing: BTreeMap<u64, Timed>,
}

impl Losses {
    pub fn add(&mut self, value: u64, operation: &Timed) {
        let start = operation.start;
        match (&operation.access, operation.ending, self.acknowledged.get_mut(&value)) {
            (Access::Write(_), Ending::Done, None) => {
                self.acknowledged.insert(value, (operation.clone(), start));
            }
            (Access::Read(found), Ending::Done, Some((write, looked))) if write.end.max(*looked) < start => {
                self.by_look.remove(&(*looked, value));
                *looked = start;
                if *found == Found::Value(value) {
                    self.missing.remove(&value);
                } else {
                    self.missing.entry(value).or_insert_with(|| operation.clone());
                }
            }
            _ => return,
        }
        self.by_look.insert((start, value));
    }

    pub fn acknowledged(&self) -> usize {
        self.acknowledged.len()
    }

    pub fn lost(&self) -> usize {
        self.missing.len()
    }

    /// Every acknowledged write has been looked at since this moment.
    pub fn checked_since(&self) -> Option<Moment> {
        self.by_look.first().map(|(looked, _)| *looked)
    }

    /// Of the oldest write that is missing.
    pub fn proof(&self) -> Option<Proof> {
        let (value, read) = self.missing.first_key_value()?;
        let (write, _) = self.acknowledged.get(value)?;
        Some(Proof::new(Key::Once(*value), vec![write.clone(), read.clone()]))
    }
}
