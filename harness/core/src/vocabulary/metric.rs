//! What can be asked of a probe's samples.

use super::bound::Unit;
use super::mistake::Mistake;
use super::observed::Outcome;

/// How a metric is computed from samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Count(Counted),
    /// A percentile of the time that requests took.
    Latency(u8),
    LongestOutage,
    Gauge(&'static str, Unit),
    Tally(&'static str),
    /// A tally of how far a counter rose.
    Increase,
    /// That rise for each second of the window.
    Rate,
    /// A percentile of what a histogram took in during the window.
    Quantile(u8),
    /// What a store's whole history shows by the window's end.
    Conclusion(Conclusion),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    Lost,
    Linearizable,
}

impl Conclusion {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Lost => "lost",
            Self::Linearizable => "linearizable",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counted {
    Successes,
    Errors,
    Exactly(Outcome),
    /// Statuses that start with this digit.
    Class(u16),
}

impl Counted {
    pub fn includes(self, outcome: Outcome) -> bool {
        match (self, outcome) {
            (Self::Successes, _) => outcome.is_success(),
            (Self::Errors, _) => !outcome.is_success(),
            (Self::Class(class), _) => outcome.status().is_some_and(|status| status / 100 == class),
            (Self::Exactly(Outcome::Status(wanted)), _) => outcome.status() == Some(wanted),
            (Self::Exactly(wanted), _) => wanted == outcome,
        }
    }
}

impl Measure {
    pub fn unit(self) -> Unit {
        match self {
            Self::Count(_) => Unit::Samples,
            Self::Latency(_) | Self::LongestOutage => Unit::Time,
            Self::Gauge(_, unit) => unit,
            Self::Increase | Self::Rate | Self::Quantile(_) => Unit::Fraction,
            Self::Tally(_) | Self::Conclusion(Conclusion::Lost) => Unit::Number,
            Self::Conclusion(Conclusion::Linearizable) => Unit::Truth,
        }
    }

    pub fn is_about_requests(self) -> bool {
        matches!(self, Self::Count(_) | Self::Latency(_) | Self::LongestOutage)
    }

    /// Whether it counts from the step's start.
    pub fn is_tally(self) -> bool {
        matches!(self, Self::Tally(_) | Self::Increase)
    }

    /// Whether it has a value only over a whole window.
    pub fn needs_window(self) -> bool {
        self.is_about_requests() || matches!(self, Self::Rate | Self::Quantile(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Metric {
    pub name: &'static str,
    pub measure: Measure,
    pub about: &'static str,
}

impl Metric {
    pub const fn new(name: &'static str, measure: Measure, about: &'static str) -> Self {
        Self { name, measure, about }
    }

    pub const fn outcome(name: &'static str, outcome: Outcome, about: &'static str) -> Self {
        Self::new(name, Measure::Count(Counted::Exactly(outcome)), about)
    }

    pub const fn gauge(name: &'static str, unit: Unit, about: &'static str) -> Self {
        Self::new(name, Measure::Gauge(name, unit), about)
    }

    pub const fn conclusion(conclusion: Conclusion, about: &'static str) -> Self {
        Self::new(conclusion.name(), Measure::Conclusion(conclusion), about)
    }

    pub const fn tally(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Measure::Tally(name), about)
    }
}

/// The metrics of every probe that sends requests.
pub const REQUESTS: [Metric; 12] = [
    Metric::new("errors", Measure::Count(Counted::Errors), "everything but success"),
    Metric::new("ok", Measure::Count(Counted::Successes), "successes"),
    Metric::outcome("timeout", Outcome::Timeout, "no answer within the probe's `timeout`"),
    Metric::outcome("refused", Outcome::Refused, "the connection was refused"),
    Metric::outcome("reset", Outcome::Reset, "the connection broke"),
    Metric::outcome("unreachable", Outcome::Unreachable, "no route, or no such machine"),
    Metric::new("p50", Measure::Latency(50), "the median time to an answer or an error"),
    Metric::new("p90", Measure::Latency(90), "its 90th percentile"),
    Metric::new("p95", Measure::Latency(95), "its 95th percentile"),
    Metric::new("p99", Measure::Latency(99), "its 99th percentile"),
    Metric::new("max", Measure::Latency(100), "its maximum"),
    Metric::new("longest-outage", Measure::LongestOutage, "the longest unbroken run of errors"),
];

/// The gauge of a store's writes to keys that are written once.
pub const ACKNOWLEDGED: &str = "acknowledged";

/// Stands for every status (`503`) and class of statuses (`5xx`).
pub const STATUSES: Metric = Metric::outcome(
    "503",
    Outcome::Status(503),
    "answers with this HTTP status; any status or class (`404`, `5xx`) works. Below 400 is success",
);

pub fn find(name: &str, metrics: &[Metric]) -> Result<Measure, Mistake> {
    if let Some(metric) = metrics.iter().find(|metric| metric.name == name) {
        return Ok(metric.measure);
    }
    let class = name.strip_suffix("xx").and_then(|digit| digit.parse().ok());
    let counted = match (name.parse(), class) {
        (Ok(status @ 100..600), _) => Some(Counted::Exactly(Outcome::Status(status))),
        (_, Some(class @ 1..6)) => Some(Counted::Class(class)),
        _ => None,
    };
    let names: Vec<_> = metrics.iter().map(|metric| metric.name).collect();
    let counted = counted.filter(|_| names.contains(&STATUSES.name));
    counted.map(Measure::Count).ok_or_else(|| Mistake::unknown("metric", name, &names))
}
