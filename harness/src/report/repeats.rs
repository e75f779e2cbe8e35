//! The runs that repeat one another.

use super::run::RunReport;

/// The runs of one scenario with the same versions and parameters.
pub struct Repeats<'a> {
    pub worst: &'a RunReport,
    pub runs: Vec<&'a RunReport>,
}

impl Repeats<'_> {
    /// `2/3 (67%)`, if there was more than one run.
    pub fn pass_rate(&self) -> Option<String> {
        let (green, all) = (self.runs.iter().filter(|run| run.verdict.is_green()).count(), self.runs.len());
        (all > 1).then(|| format!("{green}/{all} ({:.0}%)", 100.0 * green as f64 / all as f64))
    }

    /// A repeat that never came up names none, so all are asked.
    pub fn models(&self) -> &[String] {
        self.runs
            .iter()
            .map(|run| run.models.as_slice())
            .max_by_key(|models| models.len())
            .unwrap_or_default()
    }
}
