//! What a probe saw at one tick. All probes share this form, so the judge knows none of them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::operation::Operation;
use crate::moment::micros;
use crate::vocabulary::{Outcome, Value};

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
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
