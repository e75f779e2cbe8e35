//! What one expectation showed in one window.

use serde::{Deserialize, Serialize};

use crate::moment::Moment;
use crate::vocabulary::Expectation;

/// What is observed in a window that the history does not hold.
pub const NEVER_RECORDED: &str = "never recorded";

pub const STARVED: &str = "the machine was starved";

/// What is observed of a gauge that could not be read.
pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// Where tallies start.
    pub since: Moment,
    pub from: Moment,
    pub to: Moment,
}

impl Window {
    pub fn start_for(self, expectation: &Expectation) -> Moment {
        if expectation.measure.is_tally() { self.since } else { self.from }
    }
}

/// Ordered so that the greatest of several is their sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Held,
    /// Too little was seen to tell.
    Unsure,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub status: Status,
    pub observed: String,
    /// The sample that best shows a failure.
    pub at: Option<Moment>,
    /// What else a reader needs in order to understand a failure.
    pub detail: Option<String>,
}

impl Finding {
    pub fn unsure(why: impl Into<String>) -> Self {
        Self { status: Status::Unsure, observed: why.into(), at: None, detail: None }
    }

    /// It is no longer sure, but what it showed is still told.
    pub(super) fn doubted(self, why: String) -> Self {
        let detail = self.detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
        Self::unsure(match self.status {
            Status::Held => why,
            Status::Unsure if self.observed.starts_with(STARVED) => self.observed,
            Status::Unsure => format!("{why}; also, {}", self.observed),
            Status::Failed => format!("{why}; it was {}{detail}", self.observed),
        })
    }

    pub(super) fn decided(held: bool, observed: String) -> Self {
        let status = if held { Status::Held } else { Status::Failed };
        Self { status, observed, at: None, detail: None }
    }

    pub(super) fn shown_at(self, at: Option<Moment>, detail: Option<String>) -> Self {
        if self.status == Status::Failed { Self { at, detail, ..self } } else { self }
    }
}
