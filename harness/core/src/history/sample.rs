//! What a probe saw at one tick. All probes share this form, so the judge knows none of them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::call::SeenCall;
use super::operation::Operation;
use super::state::State;
use crate::moment::{Moment, micros};
use crate::vocabulary::{Outcome, Value, rounded};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cadence {
    #[serde(with = "micros")]
    pub every: Duration,
    #[serde(with = "micros")]
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// How long after its scheduled moment it was taken.
    #[serde(with = "micros")]
    pub lag: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Reply>,
    /// A gauge that is missing could not be read.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gauges: BTreeMap<String, Value>,
    /// Values that gauges passed through since the sample before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub between: Vec<(String, Value)>,
    /// What each tally counted since the sample before, each with a description.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rise: Option<Rise>,
    /// What explains a failed request or a missing gauge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<SeenCall>,
    /// The objects, if they have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// Why the tallies are not up to date. A later sample catches up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blind: Option<String>,
    /// The metrics that it cannot vouch for though it can for the others, each with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stale: BTreeMap<String, String>,
    /// There was no machine or pod to sample from. This only says that the probe lives.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
    /// The probe has so far found nothing to look at, such as no pod for its selector.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub vacuous: bool,
    /// A field or a namespace that the probe names has not been there so far. Its readings still count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unmatched: bool,
}

impl Sample {
    pub fn replied(outcome: Outcome, took: Duration) -> Self {
        Self { reply: Some(Reply { outcome, took }), ..Self::default() }
    }

    pub fn blind(why: impl fmt::Display) -> Self {
        Self { blind: Some(format!("{why:#}")), ..Self::default() }
    }

    pub fn away() -> Self {
        Self { away: true, ..Self::default() }
    }

    pub fn set(&mut self, gauge: &str, value: impl Into<Value>) {
        self.gauges.insert(gauge.to_owned(), value.into());
    }

    /// The values that a gauge passed through since the sample before.
    pub fn passed(&self, gauge: &str) -> impl Iterator<Item = &Value> {
        self.between.iter().filter(move |(name, _)| name == gauge).map(|(_, value)| value)
    }

    /// Keeps the end, which is where programs say what went wrong.
    pub fn explain(&mut self, why: &str) {
        let words = why.split_whitespace().collect::<Vec<_>>().join(" ");
        let skipped = words.chars().count().saturating_sub(400);
        self.remark = (!words.is_empty()).then(|| words.chars().skip(skipped).collect());
    }

    pub fn count(&mut self, tally: &str, what: &str) {
        self.seen.push((tally.to_owned(), what.chars().take(400).collect()));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    #[serde(with = "micros")]
    pub took: Duration,
}

/// How far a counter or a histogram has risen since the sample before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rise {
    pub amount: f64,
    /// Each finite upper bound of a histogram, ascending, with how much of `amount` lies at or below it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<(f64, f64)>,
}

impl Rise {
    pub fn add_bucket(&mut self, bound: f64, amount: f64) {
        let place = self.buckets.partition_point(|(known, _)| *known < bound);
        match self.buckets.get_mut(place).filter(|(known, _)| *known == bound) {
            Some((_, sum)) => *sum += amount,
            None => self.buckets.insert(place, (bound, amount)),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.amount += other.amount;
        other.buckets.iter().for_each(|(bound, amount)| self.add_bucket(*bound, *amount));
    }

    pub fn over(samples: &[(Moment, Sample)]) -> Self {
        let mut sum = Self::default();
        samples.iter().flat_map(|(_, sample)| &sample.rise).for_each(|rise| sum.add(rise));
        Self { amount: rounded(sum.amount), ..sum }
    }
}
