//! One part of a suite that was split over several machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unkind_core::vocabulary::listed;

/// How many missing shards are named.
const NAMED: usize = 20;

/// `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is I/N with I from 1 to N, such as 2/4".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Why these shards cannot be parts of one suite.
pub fn conflict(shards: &[Shard]) -> Option<String> {
    let first = shards.first()?;
    if let Some(other) = shards.iter().find(|shard| shard.count != first.count) {
        return Some(format!("shards {first} and {other} are from different splits"));
    }
    let is_repeated = |shard: &&Shard| shards.iter().filter(|other| other == shard).count() > 1;
    shards.iter().find(is_repeated).map(|shard| format!("shard {shard} is given twice"))
}

/// Names the shards that these leave out.
pub fn missing(shards: &[Shard]) -> Option<String> {
    let count = shards.first()?.count;
    let absent = (1..=count).map(|index| Shard { index, count }).filter(|shard| !shards.contains(shard));
    let absent: Vec<_> = absent.take(NAMED + 1).collect();
    match absent.as_slice() {
        [] => None,
        [shard] => Some(format!("shard {shard} is missing")),
        _ if absent.len() > NAMED => Some(format!("more than {NAMED} of {count} shards are missing")),
        _ => Some(format!("shards {} are missing", listed(absent))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shards(text: &str) -> Vec<Shard> {
        text.split(' ').map(|shard| shard.parse().unwrap()).collect()
    }

    #[test]
    fn an_index_is_within_its_count() {
        for bad in ["0/2", "3/2", "1/0", "1", "a/b", "-1/2"] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }

    #[test]
    fn sets_of_shards_are_checked() {
        assert_eq!(conflict(&shards("2/2 1/2")).or(missing(&shards("2/2 1/2"))), None);
        assert_eq!(missing(&shards("1/3 3/3")).unwrap(), "shard 2/3 is missing");
        assert_eq!(conflict(&shards("1/2 1/2")).unwrap(), "shard 1/2 is given twice");
        assert!(conflict(&shards("1/2 2/3")).unwrap().contains("different splits"));
    }
}
