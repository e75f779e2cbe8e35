//! One probe's operations so far, and what they mean for each of its samples.

use std::collections::BTreeMap;

use super::losses::Losses;
use super::proof::{Proof, Timed};
use super::register::Register;
use crate::history::{Access, Ending, Key, Sample};
use crate::moment::Moment;
use crate::vocabulary::metric::{ACKNOWLEDGED, Conclusion};

#[derive(Clone, Debug, Default)]
pub struct Review {
    registers: BTreeMap<Key, Register>,
    /// The first. After it, nothing can make the history linearizable again.
    violation: Option<Proof>,
    /// `None` unless the probe has keys that are written once.
    losses: Option<Losses>,
    /// The proof of a loss, from each moment at which it changed.
    loss_proofs: Vec<(Moment, Proof)>,
    has_read: bool,
    /// When an operation last went wrong, which may be a sign of what loses data.
    upset: Moment,
}

impl Review {
    /// Takes in a sample's operations, and gives it the gauges that follow. `changed` is when the
    /// scenario last acted or healed.
    pub fn conclude(&mut self, at: Moment, sample: &mut Sample, changed: Moment) {
        for operation in std::mem::take(&mut sample.operations) {
            self.add(operation.key, Timed::new(&operation, at));
        }
        if self.has_read {
            sample.set(Conclusion::Linearizable.name(), self.violation.is_none().to_string());
        }
        let Some(losses) = &self.losses else { return };
        sample.set(ACKNOWLEDGED, losses.acknowledged());
        sample.set(Conclusion::Lost.name(), losses.lost());
        let doubt = match losses.checked_since() {
            None => Some("no write has been acknowledged"),
            Some(since) if since < changed => {
                Some("some writes have not been read back since the last action")
            }
            Some(since) if since < self.upset => {
                Some("some writes have not been read back since the last error")
            }
            Some(_) => None,
        };
        sample.stale.extend(doubt.map(|why| (Conclusion::Lost.name().to_owned(), why.to_owned())));
        let is_new = |proof: &Proof| self.loss_proofs.last().is_none_or(|(_, last)| last != proof);
        let proof = losses.proof().filter(is_new);
        self.loss_proofs.extend(proof.map(|proof| (at, proof)));
    }

    fn add(&mut self, key: Key, operation: Timed) {
        match (operation.ending, &operation.access) {
            (Ending::Done, Access::Read(_)) => self.has_read = true,
            (Ending::Done, Access::Write(_)) => {}
            (Ending::Failed | Ending::Unknown, _) => self.upset = self.upset.max(operation.end),
        }
        if let Key::Once(value) = key {
            self.losses.get_or_insert_default().add(value, &operation);
        }
        if self.violation.is_none() {
            let shown = self.registers.entry(key).or_default().add(operation);
            self.violation = shown.map(|operations| Proof::new(key, operations));
        }
    }

    /// The latest that was known by this moment.
    pub fn proof(&self, conclusion: Conclusion, by: Moment) -> Option<&Proof> {
        match conclusion {
            Conclusion::Linearizable => self.violation.as_ref().filter(|proof| proof.at() <= Some(by)),
            Conclusion::Lost => {
                let known = self.loss_proofs.partition_point(|(at, _)| *at <= by);
                self.loss_proofs.get(known.checked_sub(1)?).map(|(_, proof)| proof)
            }
        }
    }
}
