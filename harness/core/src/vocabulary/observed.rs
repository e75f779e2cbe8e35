//! What a probe can observe: how a request ended, or the value of a gauge.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    /// A list with status 200 and no items.
    Empty,
    Timeout,
    Refused,
    Reset,
    Unreachable,
    Tls,
    Nxdomain,
    Servfail,
    /// An answer other than the expected one.
    Wrong,
    Failed,
    #[serde(untagged)]
    Status(u16),
}

impl Outcome {
    pub fn status(self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status),
            Self::Empty => Some(200),
            _ => None,
        }
    }

    pub fn is_success(self) -> bool {
        self == Self::Ok || self.status().is_some_and(|status| status < 400)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(f),
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(i64),
    Fraction(f64),
    Text(String),
}

/// To nine places, so that a sum such as 0.1 + 0.2 meets the bound that a person would write.
pub fn rounded(number: f64) -> f64 {
    if number.abs() < 1e6 { (number * 1e9).round() / 1e9 } else { number }
}

impl Value {
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number as f64),
            Self::Fraction(number) => Some(*number),
            Self::Text(_) => None,
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count.try_into().unwrap_or(i64::MAX))
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Fraction(number) => number.fmt(f),
            Self::Text(text) if text.is_empty() => r#""""#.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
