//! Verdicts, on a step and on a run.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::examining::Examined;
use super::finding::{Finding, NEVER_RECORDED, Status, UNKNOWN, Window};
use crate::vocabulary::Expectation;

/// Ordered so that a suite's verdict is the greatest of its runs'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Reproduced,
    Inconclusive,
    Fail,
}

impl Verdict {
    pub fn is_green(self) -> bool {
        self <= Self::Reproduced
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepVerdict {
    Pass,
    Reproduced,
    NotReproduced,
    Fail,
    Inconclusive,
    Skipped,
}

/// A step, or `always`, with what each of its expectations showed.
#[derive(Clone, Debug)]
pub struct Judged {
    pub title: String,
    pub verdict: StepVerdict,
    pub window: Option<Window>,
    /// From the confirmed action to the start of the window, in a step with `within`.
    pub recovery: Option<Duration>,
    pub heals: bool,
    pub undisturbed: bool,
    pub checks: Vec<(Expectation, Finding)>,
}

impl Judged {
    pub(super) fn new(title: &str, expectations: &[Expectation], examined: Option<Examined>) -> Self {
        let never = || expectations.iter().map(|_| Finding::unsure(NEVER_RECORDED)).collect();
        Self {
            title: title.to_owned(),
            verdict: match examined.as_ref().map(Examined::status) {
                Some(Status::Held) => StepVerdict::Pass,
                Some(Status::Failed) => StepVerdict::Fail,
                Some(Status::Unsure) | None => StepVerdict::Inconclusive,
            },
            window: examined.as_ref().map(|examined| examined.window),
            recovery: None,
            heals: false,
            undisturbed: examined.as_ref().is_some_and(|examined| examined.undisturbed),
            checks: expectations.iter().cloned().zip(examined.map_or_else(never, |e| e.findings)).collect(),
        }
    }

    /// Why it did not pass, in one line.
    pub fn reason(&self) -> Option<String> {
        let (wanted, lead) = match self.verdict {
            StepVerdict::Fail => (Status::Failed, ""),
            StepVerdict::NotReproduced => (Status::Failed, "not reproduced: "),
            StepVerdict::Inconclusive => (Status::Unsure, ""),
            _ => return None,
        };
        let explain = |(expectation, finding): &(Expectation, Finding)| {
            let Expectation { name, bound, .. } = expectation;
            match finding.status {
                Status::Unsure => format!("{name}: {}", finding.observed),
                _ if let Some(why) = finding.detail.as_ref().filter(|_| finding.observed == UNKNOWN) => {
                    format!("{name} was {UNKNOWN} ({why}), expected {bound}")
                }
                _ => format!("{name} was {}, expected {bound}", finding.observed),
            }
        };
        let checks = self.checks.iter().filter(|(_, finding)| finding.status == wanted);
        let reasons: Vec<_> = checks.map(explain).collect();
        let reasons = if reasons.is_empty() { NEVER_RECORDED.to_owned() } else { reasons.join("; ") };
        Some(format!("{lead}{}: {reasons}", self.title))
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Why the verdict is not green.
    pub reason: Option<String>,
    /// Every step, then `always` if the scenario has any.
    pub steps: Vec<Judged>,
    pub warnings: Vec<String>,
}
