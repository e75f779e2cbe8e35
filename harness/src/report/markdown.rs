//! `summary.md`, for GitHub's step summary.

use super::audited::{COLUMNS, Finding};
use super::run::{RunReport, models_note};
use super::suite::Report;
use super::text::{markdown, seconds, shortened};

/// GitHub drops a summary of more than a mebibyte, so cells and details are bounded.
const LONGEST_CELL: usize = 400;
const DETAILED_RUNS: usize = 30;

pub fn render(report: &Report) -> String {
    let mut text = format!("## unkind: {}\n\n{}\n\n", report.verdict(), report.totals());
    for gap in report.gaps() {
        text += &format!("> **Incomplete:** {gap}\n\n");
    }
    if let Some(explored) = &report.explored {
        text.extend(explored.lines().iter().map(|line| format!("- {}\n", markdown(line))));
        text += "\n";
    }
    if let Some(audit) = &report.audit {
        text += &header(COLUMNS);
        text.extend(audit.rows().iter().map(|cells| row(cells.each_ref().map(String::as_str))));
        let notes = audit.findings.iter().map(Finding::explanation).chain(audit.notes());
        text.extend(notes.map(|note| format!("\n- {}", markdown(&note))));
        text += "\n\n";
    }
    let repeats = report.repeats();
    text += &header(["Run", "Verdict", "Passed", "Time", "Notes"]);
    for group in &repeats {
        let run = group.worst;
        let notes: Vec<_> = models_note(group.models()).into_iter().chain(run.remarks()).collect();
        let (verdict, rate) = (run.verdict.to_string(), group.pass_rate().unwrap_or_default());
        text += &row([&run.title(), &verdict, &rate, &seconds(run.seconds.total), &notes.join("; ")]);
    }
    if let Some(changes) = &report.changes {
        text += "\n### Against the baseline\n\n";
        text += if changes.is_empty() { "No changed verdicts and no slower recoveries.\n" } else { "" };
        text.extend(changes.iter().map(|change| format!("- {}\n", markdown(&change.to_string()))));
    }
    let red = repeats.iter().map(|group| group.worst).filter(|run| !run.verdict.is_green());
    text.extend(red.take(DETAILED_RUNS).map(details));
    text
}

fn details(run: &RunReport) -> String {
    let mut text = format!("\n### {}: {}\n\n", markdown(&run.title()), run.verdict);
    let rows: String = (run.checks.iter().filter(|check| !check.ok))
        .map(|c| row([&c.step, &c.metric, &c.expected, &c.observed, &c.explanation().unwrap_or_default()]))
        .collect();
    if !rows.is_empty() {
        text += &format!("{}{rows}\n", header(["Step", "Metric", "Expected", "Observed", "Detail"]));
    }
    text + &format!("To repeat it: {}\n", markdown(&run.command))
}

fn header<const N: usize>(titles: [&str; N]) -> String {
    row(titles) + &row(["---"; N])
}

fn row<const N: usize>(cells: [&str; N]) -> String {
    format!("| {} |\n", cells.map(|cell| markdown(&shortened(cell, LONGEST_CELL))).join(" | "))
}
