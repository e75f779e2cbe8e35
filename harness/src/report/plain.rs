//! Results as text for a terminal.

use console::{Color, style};
use unkind_core::judge::{NEVER_RECORDED, Status, StepVerdict, Verdict};

use super::audited::{Audited, COLUMNS, Finding};
use super::run::{RunReport, models_note, step_word};
use super::suite::Report;
use super::text::{aligned, line};

pub fn paint(text: &str, tint: Color, colour: bool) -> String {
    style(text).fg(tint).force_styling(colour).to_string()
}

/// Every expectation beside its observed value, then the verdict.
pub fn verdict_text(report: &RunReport, colour: bool) -> String {
    let mut lines = vec![String::new()];
    lines.extend(table(report, colour).iter().map(|row| format!("  {row}")));
    if lines.len() > 1 {
        lines.push(String::new());
    }
    let recoveries =
        (report.steps.iter()).filter_map(|step| Some(format!("{}: {}", step.step, step.timing()?)));
    let notes = recoveries
        .chain(report.notes.clone())
        .chain(models_note(&report.models))
        .chain([report.facts().join("; ")]);
    lines.extend(notes.map(|note| format!("  {}", line(&note))));
    let mark = paint("warning:", Color::Yellow, colour);
    lines.extend(report.warnings.iter().map(|warning| format!("  {mark} {}", line(warning))));

    let tint = match report.verdict {
        Verdict::Pass => Color::Green,
        Verdict::Reproduced => Color::Cyan,
        Verdict::Inconclusive => Color::Yellow,
        Verdict::Fail => Color::Red,
    };
    let reason = report.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let verdict = paint(&report.verdict.to_string(), tint, colour);
    lines.push(format!("\n{verdict}  {}\n", line(&format!("{}{reason}", report.title()))));
    lines.join("\n")
}

fn table(report: &RunReport, colour: bool) -> Vec<String> {
    if report.steps.is_empty() {
        return Vec::new();
    }
    let mut rows = vec![["", "step", "metric", "expected", "observed"].map(str::to_owned)];
    let mut explanations = vec![None];
    let mut unrecorded = 0;
    for (position, step) in report.steps.iter().enumerate() {
        // After early trouble, a row for each of these would bury the cause.
        if step.verdict == StepVerdict::Inconclusive
            && report.checks_of(position).all(|check| check.observed == NEVER_RECORDED)
        {
            unrecorded += 1;
            continue;
        }
        if report.checks_of(position).next().is_none() {
            rows.push([step_word(step.verdict), &step.step, "", "", ""].map(line));
            explanations.push(None);
        }
        for check in report.checks_of(position) {
            let tint = match check.status {
                Status::Held => Color::Green,
                Status::Unsure => Color::Yellow,
                Status::Failed => Color::Red,
            };
            let [step, metric, expected, observed] =
                [&check.step, &check.metric, &check.expected, &check.observed].map(|cell| line(cell));
            rows.push([paint(check.word(), tint, colour), step, metric, expected, observed]);
            explanations.push(check.explanation().map(|text| format!("        {}", line(&text))));
        }
    }
    let rows =
        aligned(&rows).into_iter().zip(explanations).skip(usize::from(unrecorded == report.steps.len()));
    let rows = rows.flat_map(|(row, explanation)| std::iter::once(row).chain(explanation));
    let rest = format!("{NEVER_RECORDED}: {unrecorded} of {} steps", report.steps.len());
    rows.chain((unrecorded > 0).then_some(rest)).collect()
}

fn audit_lines(audit: &Audited) -> Vec<String> {
    let (rows, mut lines) = (audit.rows(), vec![String::new()]);
    if !rows.is_empty() {
        let rows = [COLUMNS.map(str::to_owned)].into_iter().chain(rows);
        lines.extend(aligned(&Vec::from_iter(rows.map(|row| row.map(|cell| line(&cell))))));
        lines.push(String::new());
    }
    lines.extend(
        audit
            .findings
            .iter()
            .map(Finding::explanation)
            .chain(audit.notes())
            .map(|text| super::text::lines(&text)),
    );
    lines
}

impl Report {
    fn run_lines(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for group in self.repeats() {
            let run = group.worst;
            let rate = group.pass_rate().map(|rate| format!("passed {rate}"));
            let notes: Vec<_> =
                rate.into_iter().chain(run.remarks()).chain(models_note(group.models())).collect();
            rows.push([run.verdict.to_string(), line(&run.title()), line(&notes.join("; "))]);
        }
        aligned(&rows)
    }

    /// Empty for a lone run with nothing to add to its own verdict.
    pub fn summary(&self) -> String {
        if let Some(explored) = &self.explored {
            return format!("\n{}\n\n{}: {}", explored.lines().join("\n"), self.verdict(), self.totals());
        }
        let gaps = self.gaps();
        if self.runs.len() == 1 && gaps.is_empty() && self.changes.is_none() && self.audit.is_none() {
            return String::new();
        }
        let mut lines = self.audit.as_ref().map_or_else(|| self.run_lines(), audit_lines);
        match self.changes.as_deref() {
            None => {}
            Some([]) => {
                lines.push("\nAgainst the baseline: no changed verdicts and no slower recoveries".into())
            }
            Some(changes) => {
                lines.push("\nAgainst the baseline:".into());
                lines.extend(changes.iter().map(|change| format!("  {}", line(&change.to_string()))));
            }
        }
        lines.push(String::new());
        lines.extend(gaps.iter().map(|gap| format!("incomplete: {gap}")));
        lines.push(format!("{}: {}", self.verdict(), self.totals()));
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::fixtures::{assert_harmless, awkward};

    #[test]
    fn no_control_reaches_the_terminal() {
        assert_harmless(&verdict_text(&awkward(), false));
        assert_harmless(&Report::new(vec![awkward(), awkward()], None, 2).summary());
    }

    #[test]
    fn a_lone_run_has_a_summary_only_if_others_are_missing() {
        assert_eq!(Report::new(vec![awkward()], None, 1).summary(), "");
        assert!(Report::new(vec![awkward()], None, 2).summary().contains("only 1 of 2"));
    }
}
