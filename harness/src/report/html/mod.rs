//! `index.html`: one page, which fetches nothing. It can be read without its script.

mod canvas;
mod excerpts;
mod gauges;
mod lanes;
mod lifelines;
mod logs;
mod overview;
mod packed;
mod story;
mod timeline;
mod tracks;
mod wishes;

use std::path::Path;

use anyhow::Result;
use askama::Template;
use base64::prelude::*;
use ring::digest::{SHA256, digest};
use unkind_core::judge::Status;
use unkind_core::moment::Moment;

use self::canvas::{COARSE, FINE};
use self::excerpts::{AROUND, Excerpt};
use self::logs::LogFile;
use self::overview::{Overview, anchor};
use self::story::{Output, Story, Warning};
use self::timeline::{Marker, Timeline};
use super::audited::{Audited, COLUMNS};
use super::explored::Explored;
use super::run::{Check, RunReport, models_note, step_word};
use super::saved::saved_plan;
use super::suite::Report;
use super::text;

/// How many moments of one run get log lines, and how many distinct warnings are listed.
const EXCERPTS: usize = 12;
const WARNINGS: usize = 60;

/// How many log lines can be searched: of one run, and of all the runs of a page together.
const LINES_OF_A_RUN: usize = 10_000;
const LINES_OF_A_PAGE: usize = 100_000;

const SCRIPT: &str = concat!(
    include_str!("../../../templates/plot.js"),
    include_str!("../../../templates/logs.js"),
    include_str!("../../../templates/viewer.js"),
);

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
    script: String,
    /// The browser runs no script but the one with this digest.
    script_digest: String,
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
    packed: String,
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
    let most_lines = LINES_OF_A_RUN.min(LINES_OF_A_PAGE / report.runs.len().max(1));
    let section =
        |(index, run): (usize, &RunReport)| Ok(Section::load(anchor(index), run, out, most_lines)?.render()?);
    let script = text::lines(SCRIPT);
    let page = Page {
        verdict: report.verdict().to_string(),
        totals: report.totals(),
        gaps: report.gaps(),
        explored: report.explored.as_ref().map(Explored::lines).unwrap_or_default(),
        audit: report.audit.clone(),
        audit_columns: COLUMNS,
        changes: report.changes.as_ref().map(|changes| changes.iter().map(ToString::to_string).collect()),
        overview: Overview::of(&report.runs),
        sections: report.runs.iter().enumerate().map(section).collect::<Result<_>>()?,
        script_digest: BASE64_STANDARD.encode(digest(&SHA256, script.as_bytes())),
        script,
    };
    Ok(text::lines(&page.render()?))
}

impl<'a> Section<'a> {
    fn load(id: String, run: &'a RunReport, out: &Path, most_lines: usize) -> Result<Self> {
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
        // Without its scenario, a run is still drawn.
        let plan = saved_plan(&folder, &run.params).ok().flatten();
        let wishes = plan.as_ref().map(|plan| wishes::wishes(plan, &story.record, run)).unwrap_or_default();
        let [timeline, fine] =
            [COARSE, FINE].map(|buckets| Timeline::draw(&story, run, &wishes, &markers, buckets));

        let first = &markers[..markers.len().min(EXCERPTS)];
        let edges = timeline.iter().flat_map(|timeline| [timeline.scale.from, timeline.scale.to]);
        let moments = edges.chain(
            first.iter().flat_map(|marker| [marker.at.counted_from(Moment(0) + AROUND), marker.at + AROUND]),
        );
        let (begin, wanted) = (story.record.begin.as_ref(), wishes::wanted_lines(plan.as_ref(), &wishes));
        let lines = match (begin, moments.clone().min(), moments.max()) {
            (Some(begin), Some(from), Some(to)) => logs::lines(&logs, begin.unix_micros, from..=to, &wanted),
            _ => Vec::new(),
        };
        let excerpts =
            first.iter().filter(|_| begin.is_some()).map(|marker| Excerpt::around(marker, &lines)).collect();
        let packed = fine.map(|fine| packed::pack(&fine, lines, most_lines)).transpose()?.unwrap_or_default();
        let mut warnings = story.distinct_warnings();
        let more_warnings = warnings.len().saturating_sub(WARNINGS);
        warnings.truncate(WARNINGS);
        let supply = run.supply.iter().map(|(what, which)| format!("{what}: {which}"));
        Ok(Self {
            title: run.title(),
            facts: run.facts().into_iter().chain(supply).collect::<Vec<_>>().join(" · "),
            models: models_note(&run.models),
            folder: text::link(&run.folder),
            timeline,
            packed,
            excerpts,
            id,
            run,
            rows,
            unreadable,
            warnings,
            more_warnings,
            outputs: story.outputs,
            logs,
        })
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
