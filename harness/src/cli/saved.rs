//! `judge` and `report`: the commands that work on saved runs, with no cluster.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use unkind_core::history::HISTORY_FILE;
use unkind_core::judge::Verdict;
use unkind_core::vocabulary::Mistake;

use super::exit::bad_out;
use crate::input::{Problem, Problems};
use crate::report::{PAGE_FILE, Report, RunReport, Terminal, copy_run, earlier_report};

/// Judges one run, or all those of an output folder, again. It writes nothing.
pub fn judge(folder: &Path, file: Option<&Path>, terminal: &Terminal) -> Result<Verdict> {
    let Saved { home, mut report } = Saved::open(folder)?;
    for run in &mut report.runs {
        let folder = home.join(&run.folder);
        *run = RunReport::against(&folder, file).map_err(|error| bad_input(&folder, error))?;
    }
    // They were about the earlier verdicts.
    (report.changes, report.explored, report.audit) = (None, None, None);
    for run in &report.runs {
        terminal.verdict(run);
    }
    print_summary(&report, terminal);
    Ok(report.verdict())
}

/// Gathers the runs of several folders into one report. Bad input is found before anything is written.
pub fn merge(
    folders: &[PathBuf],
    out: &Path,
    baseline: Option<&Path>,
    terminal: &Terminal,
) -> Result<Verdict> {
    let mut sources: Vec<(PathBuf, String)> = Vec::new();
    let mut parts = Vec::new();
    for folder in folders {
        let Saved { home, report } = Saved::open(folder)?;
        for source in report.runs.iter().map(|run| (home.clone(), run.folder.clone())) {
            if sources.contains(&source) {
                let what =
                    report.shard.map_or(format!("the run {}", source.1), |shard| format!("shard {shard}"));
                return Err(refusal(folder.display(), format!("{what} is given twice")));
            }
            sources.push(source);
        }
        parts.push(report);
    }
    let mut report = Report::merge(parts).map_err(|conflict| refusal("cannot merge", conflict))?;
    if let Some(baseline) = baseline {
        report.compare_with(&open(baseline)?);
    }

    let target = resolve(out).map_err(|error| refusal(out.display(), error))?;
    if let Some((_, name)) = sources.iter().find(|(home, name)| target.starts_with(home.join(name))) {
        return Err(refusal(out.display(), format!("the output folder is inside the run {name}")));
    }
    earlier_report(out).map_err(bad_out)?;
    fs::create_dir_all(out).map_err(|error| refusal(out.display(), error))?;
    for (run, (home, name)) in report.runs.iter_mut().zip(&sources) {
        if *home != target {
            run.folder = copy_run(home, name, &target)?;
        }
    }
    report.write(out)?;
    // A lone run has no summary.
    if let [run] = report.runs.as_slice() {
        terminal.verdict(run);
    }
    print_summary(&report, terminal);
    terminal.line(&format!("report: {}", out.join(PAGE_FILE).display()));
    Ok(report.verdict())
}

/// The report of an output folder or of a run.
pub fn open(folder: &Path) -> Result<Report> {
    Ok(Saved::open(folder)?.report)
}

struct Saved {
    /// The folder that holds the runs' folders.
    home: PathBuf,
    report: Report,
}

impl Saved {
    fn open(folder: &Path) -> Result<Self> {
        Self::read(folder).map_err(|error| bad_input(folder, error))
    }

    fn read(folder: &Path) -> Result<Self> {
        let is_run = |folder: &Path| folder.join(HISTORY_FILE).is_file();
        let home = folder.canonicalize()?;
        ensure!(home.is_dir(), "this is not a folder");
        if is_run(&home) {
            let report = Report::new(vec![RunReport::of(folder)?], None, 1);
            return Ok(Self {
                home: home.parent().context("a run needs a folder of its own")?.into(),
                report,
            });
        }
        if let Some(report) = Report::read(&home)? {
            return Ok(Self { home, report });
        }
        // An invocation that was killed leaves its runs and no report.
        let mut folders: Vec<_> = fs::read_dir(&home)?.flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| is_run(folder));
        folders.sort();
        ensure!(!folders.is_empty(), "there is no saved run here: no report.json and no {}", HISTORY_FILE);
        let runs = folders.iter().map(|folder| RunReport::of(folder)).collect::<Result<_>>()?;
        Ok(Self { home, report: Report::new(runs, None, folders.len()) })
    }
}

/// The real path of a folder that may not exist yet.
pub fn resolve(folder: &Path) -> std::io::Result<PathBuf> {
    let whole = std::path::absolute(folder)?;
    let real = |known: &Path| Some(known.canonicalize().ok()?.join(whole.strip_prefix(known).ok()?));
    let resolved = whole.ancestors().find_map(real);
    Ok(resolved.unwrap_or(whole))
}

fn print_summary(report: &Report, terminal: &Terminal) {
    let summary = report.summary();
    if !summary.is_empty() {
        terminal.line(&summary);
    }
}

fn refusal(subject: impl Display, message: impl Display) -> anyhow::Error {
    Problems::from(Problem::about(subject, Mistake::new(message))).into()
}

/// Whatever keeps a saved run from being read is bad input, not a verdict on the run.
fn bad_input(folder: &Path, error: anyhow::Error) -> anyhow::Error {
    if error.is::<Problems>() { error } else { refusal(folder.display(), format!("{error:#}")) }
}
