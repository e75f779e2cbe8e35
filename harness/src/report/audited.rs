//! What an audit found, as `report.json` holds it and as people read it.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use unkind_core::judge::Verdict;

use super::text::seconds;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum AuditCheck {
    Rollout,
    Drain,
    NodeLoss,
    ZoneLoss,
    HungPod,
    ApiOutage,
    DnsOutage,
    DependencyOutage,
    ColdStart,
}

impl fmt::Display for AuditCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

impl AuditCheck {
    pub fn question(self) -> &'static str {
        match self {
            Self::Rollout => "Does a rollout drop requests, or get stuck?",
            Self::Drain => {
                "Does draining each node in turn drop requests, or does a budget block it for ever?"
            }
            Self::NodeLoss => {
                "Does service return as soon as Kubernetes notices a dead node, and the data with it?"
            }
            Self::ZoneLoss => {
                "Does service return as soon as Kubernetes notices a dead zone, and the data with it?"
            }
            Self::HungPod => "Is a frozen replica taken out of service?",
            Self::ApiOutage => "Does an outage of the API server make pods restart, or outlast its heal?",
            Self::DnsOutage => "Does an outage of DNS make pods restart, or outlast its heal?",
            Self::DependencyOutage => {
                "Does an outage of what a workload calls make its pods restart, or outlast its heal?"
            }
            Self::ColdStart => "Does the application come back when all of it stops at once?",
        }
    }

    /// Why errors in this check need not be a finding.
    fn excuse(self) -> &'static str {
        match self {
            Self::NodeLoss | Self::ZoneLoss => "errors until the loss was noticed",
            Self::HungPod => "errors until a probe noticed",
            Self::ColdStart => "errors until it was back",
            Self::Rollout | Self::Drain | Self::ApiOutage | Self::DnsOutage | Self::DependencyOutage => {
                "errors while what it needs was down"
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audited {
    pub findings: Vec<Finding>,
    pub figures: Vec<Figure>,
    pub checks: Vec<Checked>,
    pub unobserved: Vec<String>,
    pub assumed: Vec<String>,
    /// Why it cannot be called clean, whatever the checks say.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub check: AuditCheck,
    pub workload: String,
    /// The file, from the output folder.
    pub scenario: String,
    pub what: String,
    pub seconds: Option<f64>,
    /// It would have lasted longer, had the check waited.
    pub ongoing: bool,
    /// It showed in this many of that many runs.
    pub shown: usize,
    pub runs: usize,
    pub cause: Option<String>,
    pub cure: Option<String>,
    pub patch: Option<String>,
    /// Absent if no cure fits, or if its run was inconclusive.
    pub cured: Option<bool>,
    /// The workload's longest outage in the run with the cure.
    pub seconds_with_cure: Option<f64>,
}

/// An outage that is not the workload's fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub check: AuditCheck,
    pub workload: String,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub check: AuditCheck,
    pub outcome: Outcome,
    pub remark: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Clean,
    Found,
    Skipped,
    Inconclusive,
}

pub const COLUMNS: [&str; 6] = ["check", "workload", "what happened", "for how long", "cure", "did it work?"];

impl Finding {
    fn row(&self) -> [String; 6] {
        let length = match self.seconds.filter(|length| *length > 0.0) {
            Some(length) if self.ongoing => format!("over {}", seconds(length.floor())),
            Some(length) => seconds(length),
            None => String::new(),
        };
        let after = match self.seconds_with_cure.filter(|length| *length > 0.0) {
            Some(length) if self.cured == Some(true) => {
                format!("{} of {}", seconds(length), self.check.excuse())
            }
            Some(length) => format!("errors for {}", seconds(length)),
            None => "no errors".to_owned(),
        };
        let worked = match (&self.cure, self.cured) {
            (None, _) => String::new(),
            (_, None) => "unknown".to_owned(),
            (_, Some(cured)) => format!("{}: {after}", if cured { "yes" } else { "no" }),
        };
        let cure = self.cure.clone().unwrap_or("none fits".to_owned());
        [self.check.to_string(), self.workload.clone(), self.what.clone(), length, cure, worked]
    }

    pub fn explanation(&self) -> String {
        let Self { check, workload, shown, runs, scenario, .. } = self;
        let lead = if self.cured == Some(true) { "Cause" } else { "Likely cause" };
        let cause = self.cause.as_ref().map(|cause| format!(" {lead}: {cause}.")).unwrap_or_default();
        format!("{check}, {workload}: it showed in {shown} of {runs} runs of {scenario}.{cause}")
    }
}

impl Audited {
    /// Adds one check's part, in the checks' own order.
    pub fn take_in(&mut self, part: Self) {
        self.findings.extend(part.findings);
        self.figures.extend(part.figures);
        self.checks.extend(part.checks);
        self.findings.sort_by_key(|finding| finding.check);
        self.figures.sort_by_key(|figure| figure.check);
        self.checks.sort_by_key(|checked| checked.check);
    }

    pub fn verdict(&self) -> Verdict {
        let has = |outcome| self.checks.iter().any(|checked| checked.outcome == outcome);
        match (
            self.findings.is_empty(),
            self.doubt.is_some() || has(Outcome::Inconclusive) || !has(Outcome::Clean),
        ) {
            (false, _) => Verdict::Fail,
            (true, true) => Verdict::Inconclusive,
            (true, false) => Verdict::Pass,
        }
    }

    /// The findings, and then a row for each check that has none, with its worst figure.
    pub fn rows(&self) -> Vec<[String; 6]> {
        let row = |Checked { check, outcome, .. }: &Checked| {
            let figures = self.figures.iter().filter(|figure| figure.check == *check);
            let worst = figures.max_by(|a, b| a.seconds.total_cmp(&b.seconds));
            let (workload, what, length) = match (outcome, worst) {
                (Outcome::Found, _) => return None,
                (Outcome::Clean, Some(worst)) => (
                    worst.workload.clone(),
                    format!("no finding: {}", check.excuse()),
                    seconds(worst.seconds),
                ),
                (Outcome::Clean, None) => (String::new(), "no finding".to_owned(), String::new()),
                (Outcome::Skipped, _) => (String::new(), "skipped".to_owned(), String::new()),
                (Outcome::Inconclusive, _) => (String::new(), "inconclusive".to_owned(), String::new()),
            };
            Some([check.to_string(), workload, what, length, String::new(), String::new()])
        };
        self.findings.iter().map(Finding::row).chain(self.checks.iter().filter_map(row)).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let remarks = self
            .checks
            .iter()
            .filter_map(|checked| Some(format!("{}: {}", checked.check, checked.remark.as_ref()?)));
        let unobserved = self.unobserved.iter().map(|text| format!("not observed: {text}"));
        let assumed = self.assumed.iter().map(|text| format!("assumed: {text}"));
        remarks.chain(unobserved).chain(assumed).chain(self.doubt.clone()).collect()
    }

    /// `3 findings, 2 cured`.
    pub fn totals(&self) -> String {
        let cured = self.findings.iter().filter(|finding| finding.cured == Some(true)).count();
        match self.findings.len() {
            0 => "no finding".to_owned(),
            1 => format!("1 finding, {cured} cured"),
            count => format!("{count} findings, {cured} cured"),
        }
    }
}
