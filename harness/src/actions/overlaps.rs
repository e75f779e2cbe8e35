//! Faults that stand on one target at the same time. They may be healed in any order: a heal neither
//! undoes another fault nor brings back one that is healed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::Value;
use unkind_agent::protocol::{ClockShift, DiskName};
use unkind_core::vocabulary::{CertificateFile, Component, Hostname};

use super::fields::Place;
use crate::cluster::{Power, Process};
use crate::input::manifest::Manifest;

/// A number from `Machines::serial`.
pub type FaultId = u16;

/// For each setting, the faults that changed it, oldest first, each with the value that it found.
pub struct Layers<K, V>(BTreeMap<K, Vec<(FaultId, V)>>);

impl<K, V> Default for Layers<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V> Layers<K, V> {
    pub fn cover(&mut self, fault: FaultId, key: K, found: V) {
        self.0.entry(key).or_default().push((fault, found));
    }

    /// The value to put back. Under a later fault there is none, and that fault will put it back.
    pub fn lift(&mut self, fault: FaultId, key: &K) -> Option<V> {
        let layers = self.0.get_mut(key)?;
        let place = layers.iter().position(|(id, _)| *id == fault)?;
        let (_, found) = layers.remove(place);
        let Some((_, later)) = layers.get_mut(place) else { return Some(found) };
        *later = found;
        None
    }

    /// What the first fault after this one found.
    pub fn found_after(&mut self, fault: FaultId, key: &K) -> Option<&mut V> {
        self.0.get_mut(key)?.iter_mut().find(|(id, _)| *id > fault).map(|(_, found)| found)
    }

    pub fn is_on_top(&self, fault: FaultId, key: &K) -> bool {
        self.0.get(key).and_then(|layers| layers.last()).is_some_and(|(id, _)| *id == fault)
    }

    pub fn is_covered(&self, key: &K) -> bool {
        self.0.get(key).is_some_and(|layers| !layers.is_empty())
    }

    /// Every setting that a fault has changed, healed or not.
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filled {
    Volume(Hostname, String),
    Claim(DiskName),
}

#[derive(Default)]
pub struct Books {
    pub stops: BTreeMap<FaultId, Process>,
    pub pauses: BTreeMap<FaultId, Process>,
    pub power: Layers<Hostname, Power>,
    pub flags: Layers<(Hostname, Component, String), Option<String>>,
    pub env: Layers<(Hostname, Component, String), Option<String>>,
    /// By the object's path in the API.
    pub fields: Layers<(String, Place), Option<Value>>,
    /// What an earlier fault had planted at a path, and what is planted there now.
    pub plants: Layers<String, Option<Manifest>>,
    pub planted: BTreeMap<String, Manifest>,
    pub expiries: Layers<(Hostname, CertificateFile), Timestamp>,
    pub names: Layers<(Hostname, CertificateFile), Vec<String>>,
    /// How many bytes each `fill` of a volume leaves free.
    pub fills: BTreeMap<Filled, BTreeMap<FaultId, u64>>,
    /// Locked while a machine's daemon is being replaced.
    pub clocks: BTreeMap<Hostname, Arc<tokio::sync::Mutex<BTreeMap<FaultId, ClockShift>>>>,
}

/// Clones share the books.
#[derive(Clone, Default)]
pub struct Overlaps(Arc<Mutex<Books>>);

impl Overlaps {
    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Each fault sets the value to its own number.
        #[test]
        fn in_any_order_the_newest_standing_fault_holds(turns in prop::collection::vec(1..6u16, 0..30)) {
            let (mut layers, mut standing, mut value) = (Layers::default(), Vec::new(), 0);
            for fault in turns {
                if standing.contains(&fault) {
                    standing.retain(|other| *other != fault);
                    value = layers.lift(fault, &()).unwrap_or(value);
                } else {
                    standing.push(fault);
                    layers.cover(fault, (), std::mem::replace(&mut value, fault));
                }
                prop_assert_eq!(value, standing.last().copied().unwrap_or(0));
            }
        }
    }
}
