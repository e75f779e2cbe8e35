//! `index.html`: one page, with no script and nothing fetched.

mod canvas;
mod lanes;
mod lifelines;
mod logs;
mod overview;
mod story;
mod timeline;

use std::path::Path;

use anyhow::Result;
use askama::Template;
use unkind_core::judge::Status;

use self::logs::{Excerpt, LogFile};
use self::overview::{Overview, anchor};
use self::story::{Output, Story, Warning};
use self::timeline::{Marker, Timeline};
use super::audited::{Audited, COLUMNS};
use super::explored::Explored;
use super::run::{Check, RunReport, models_note, step_word};
use super::suite::Report;
use super::text;

/// How many moments of one run get log lines, and how many distinct warnings are listed.
const EXCERPTS: usize = 12;
const WARNINGS: usize = 60;

#[derive(Template)]
#[template(path = "index.html")]
struct Page {
    verdict: String,
    totals: String,
    gaps: Vec<String>,
    explored: Vec<String>,
    audit: Option<Audited>,
    audit_columns: [&'static str; 6],
    changes: Option<Vec<String>>,
    overview: Overview,
    /// Already rendered, so that only one history is in memory at a time.
    sections: Vec<String>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct Section<'a> {
    id: String,
    run: &'a RunReport,
    title: String,
    facts: String,
    models: Option<String>,
    folder: String,
    rows: Vec<Row<'a>>,
    /// Why the history could not be read.
    unreadable: Option<String>,
    timeline: Option<Timeline>,
    warnings: Vec<Warning>,
    more_warnings: usize,
    outputs: Vec<Output>,
    excerpts: Vec<Excerpt>,
    logs: Vec<LogFile>,
}

struct Row<'a> {
    step: &'a str,
    verdict: &'static str,
    recovery: Option<String>,
    checks: Vec<CheckRow<'a>>,
}

struct CheckRow<'a> {
    check: &'a Check,
    word: &'static str,
    marker: Option<Marker>,
    has_logs: bool,
}

pub fn render(report: &Report, out: &Path) -> Result<String> {
    let section = |(index, run): (usize, &RunReport)| Section::load(anchor(index), run, out).render();
    let page = Page {
        verdict: report.verdict().to_string(),
        totals: report.totals(),
        gaps: report.gaps(),
        explored: report.explored.as_ref().map(Explored::lines).unwrap_or_default(),
        audit: report.audit.clone(),
        audit_columns: COLUMNS,
        changes: report.changes.as_ref().map(|changes| changes.iter().map(ToString::to_string).collect()),
        overview: Overview::of(&report.runs),
        sections: report.runs.iter().enumerate().map(section).collect::<Result<_, _>>()?,
    };
    Ok(text::lines(&page.render()?))
}

impl<'a> Section<'a> {
    fn load(id: String, run: &'a RunReport, out: &Path) -> Self {
        let folder = out.join(&run.folder);
        let (story, unreadable) = match Story::read(&folder) {
            Ok(story) => (story, None),
            // The cause would name a path of the machine that wrote the page.
            Err(_) => (Story::default(), Some("Its history is missing or cannot be read.".to_owned())),
        };
        let mut markers = Vec::new();
        let rows = rows(run, &id, &mut markers, story.record.begin.is_some());
        if let Some((at, reason)) = &story.record.trouble {
            markers.push(Marker::new(&id, markers.len() + 1, at.seconds(), text::shortened(reason, 160)));
        }
        let logs = logs::files(&folder, &run.folder);
        let origin = story.record.begin.as_ref().map(|begin| begin.unix_micros);
        let first = &markers[..markers.len().min(EXCERPTS)];
        let mut warnings = story.distinct_warnings();
        let more_warnings = warnings.len().saturating_sub(WARNINGS);
        warnings.truncate(WARNINGS);
        let supply = run.supply.iter().map(|(what, which)| format!("{what}: {which}"));
        Self {
            title: run.title(),
            facts: run.facts().into_iter().chain(supply).collect::<Vec<_>>().join(" · "),
            models: models_note(&run.models),
            folder: text::link(&run.folder),
            timeline: Timeline::draw(&story, run, &markers),
            excerpts: origin.map(|origin| logs::excerpts(&logs, origin, first)).unwrap_or_default(),
            id,
            run,
            rows,
            unreadable,
            warnings,
            more_warnings,
            outputs: story.outputs,
            logs,
        }
    }
}

/// The table of expectations. Each failure adds its moment to `markers`.
fn rows<'a>(run: &'a RunReport, id: &str, markers: &mut Vec<Marker>, has_history: bool) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for (position, step) in run.steps.iter().enumerate() {
        let mut checks = Vec::new();
        for check in run.checks_of(position) {
            let marker = check.at.filter(|_| has_history && check.status == Status::Failed).map(|at| {
                let what = format!("{}: {} was {}", check.step, check.metric, check.observed);
                Marker::new(id, markers.len() + 1, at, what)
            });
            markers.extend(marker.clone());
            checks.push(CheckRow { check, word: check.word(), marker, has_logs: markers.len() <= EXCERPTS });
        }
        let recovery = step.timing();
        rows.push(Row { step: &step.step, verdict: step_word(step.verdict), recovery, checks });
    }
    rows
}
