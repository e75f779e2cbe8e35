//! One read or write of a store, as its client saw it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::moment::micros;

/// A sample carries those that ended since the sample before, in the order of their ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub key: Key,
    #[serde(flatten)]
    pub access: Access,
    pub ending: Ending,
    /// How long before its sample's moment it ended.
    #[serde(with = "micros")]
    pub ago: Duration,
    #[serde(with = "micros")]
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    /// One of a few that are written again and again.
    Shared(u8),
    /// Written once, with this value.
    Once(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// No two writes of a probe have the same value.
    Write(u64),
    /// What was found counts only if the read is done.
    Read(Found),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Found {
    Nothing,
    Value(u64),
    /// Text that was never written to this key.
    Strange(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Done,
    /// It certainly had no effect.
    Failed,
    /// It may have had its effect, or may have it at any later time.
    Unknown,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shared(number) => write!(f, "shared-{number}"),
            Self::Once(number) => write!(f, "once-{number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_back_as_it_was_saved() {
        let reads = [Found::Nothing, Found::Value(7), Found::Strange("7".into())].map(Access::Read);
        for access in reads.into_iter().chain([Access::Write(7)]) {
            let (ago, took) = (Duration::from_micros(1), Duration::from_micros(2));
            let operation = Operation { key: Key::Once(7), access, ending: Ending::Done, ago, took };
            let saved = serde_json::to_string(&operation).unwrap();
            assert_eq!(serde_json::from_str::<Operation>(&saved).unwrap(), operation, "{saved}");
        }
    }
}
