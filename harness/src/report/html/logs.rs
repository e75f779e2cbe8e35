//! A run's logs, as lines on its own clock.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::RegexSet;
use unkind_core::moment::Moment;

use crate::report::text::{link, shortened};

const LONGEST_LINE: usize = 400;

/// An error, then a warning, as klog, logfmt, JSON and CoreDNS write them.
static LEVELS: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new([
        r#"(^| )[EF][0-9]{4} |level"?[=:]"?(error|fatal|panic)|ERROR|FATAL|panic:"#,
        r#"(^| )W[0-9]{4} |level"?[=:]"?warn|WARN"#,
    ])
    .ok()
});

pub struct LogFile {
    path: PathBuf,
    pub name: String,
    pub link: String,
}

#[derive(Clone)]
pub struct Line {
    pub at: Moment,
    pub level: Level,
    /// Its position among the run's files.
    pub file: usize,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    /// The scenario waits for it, so it is no error, whatever its program calls it.
    Wanted,
    Warning,
    Other,
}

impl Level {
    pub fn class(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Wanted => "wanted",
            Self::Warning => "warning",
            Self::Other => "other",
        }
    }
}

/// The logs of the run in `folder`, which the page knows as `linked_as`.
pub fn files(folder: &Path, linked_as: &str) -> Vec<LogFile> {
    let root = folder.join("logs");
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().collect::<Vec<_>>();
    let mut found = Vec::new();
    for entry in entries(&root) {
        // An entry's own type, so that no link is followed out of the run.
        let is_machine = entry.file_type().is_ok_and(|kind| kind.is_dir());
        found.extend(if is_machine { entries(&entry.path()) } else { vec![entry] });
    }
    found.retain(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    found.sort_by_key(fs::DirEntry::path);
    let file = |entry: fs::DirEntry| {
        let path = entry.path();
        let name = path.strip_prefix(&root).ok()?.to_str()?.to_owned();
        Some(LogFile { link: link(&format!("{linked_as}/logs/{name}")), name, path })
    };
    found.into_iter().filter_map(file).collect()
}

/// File by file. `origin` is the wall clock at moment 0.
pub fn lines(files: &[LogFile], origin: i64, during: RangeInclusive<Moment>, wanted: &RegexSet) -> Vec<Line> {
    let mut lines = Vec::new();
    for (file, LogFile { path, .. }) in files.iter().enumerate() {
        let Ok(opened) = File::open(path) else { continue };
        lines.extend(BufReader::new(opened).split(b'\n').map_while(Result::ok).filter_map(|bytes| {
            let whole = String::from_utf8_lossy(&bytes);
            let (at, text) = stamped(&whole)?;
            let at =
                Some(Moment(at.checked_sub(origin)?.try_into().ok()?)).filter(|at| during.contains(at))?;
            // A probe sees a unit's line without the journal's `HOST UNIT[PID]: `.
            let is_wanted =
                wanted.is_match(text) || text.split_once("]: ").is_some_and(|(_, own)| wanted.is_match(own));
            let level = if is_wanted { Level::Wanted } else { level(text) };
            Some(Line { at, level, file, text: shortened(text, LONGEST_LINE) })
        }));
    }
    lines
}

/// A line's time in Unix microseconds, and what it says.
fn stamped(line: &str) -> Option<(i64, &str)> {
    let (time, text) = match line.starts_with('{') {
        true => (line.split_once(r#""ts":""#)?.1.split_once('"')?.0, line),
        false => line.split_once(' ')?,
    };
    let bare = ["stdout F ", "stderr F "].into_iter().find_map(|stream| text.strip_prefix(stream));
    Some((time.parse::<jiff::Timestamp>().ok()?.as_microsecond(), bare.unwrap_or(text)))
}

fn level(text: &str) -> Level {
    match LEVELS.as_ref().and_then(|levels| levels.matches(text).into_iter().next()) {
        Some(0) => Level::Error,
        Some(_) => Level::Warning,
        None => Level::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_log_gives_its_time_and_level() {
        let read = |line| stamped(line).map(|(at, text)| (at, level(text)));
        assert_eq!(
            read("1970-01-01T00:00:01.5+0000 node kubelet[1]: E0101 x"),
            Some((1_500_000, Level::Error))
        );
        assert_eq!(read("1970-01-01T00:00:02.000000001Z stderr F I0101 x"), Some((2_000_000, Level::Other)));
        assert_eq!(
            read(r#"{"level":"warn","ts":"1970-01-01T00:00:03Z"}"#),
            Some((3_000_000, Level::Warning))
        );
        assert_eq!(read("Creating cluster"), None);
    }

    #[test]
    fn a_line_that_the_scenario_wants_is_no_error() {
        let run = tempfile::tempdir().unwrap();
        fs::create_dir_all(run.path().join("logs/worker")).unwrap();
        let line = |second, text| format!("1970-01-01T00:00:{second}Z worker kubelet[7]: E0101 {text}\n");
        let text = line(11, "no volume") + &line(12, "no node") + &line(20, "too late");
        fs::write(run.path().join("logs/worker/kubelet.log"), text).unwrap();
        let (files, wanted) = (files(run.path(), "a"), RegexSet::new(["^E.* volume"]).unwrap());
        let found = lines(&files, 10_000_000, Moment(0)..=Moment(5_000_000), &wanted);
        let found = Vec::from_iter(found.iter().map(|line| (line.at.seconds(), line.level)));
        assert_eq!(found, [(1.0, Level::Wanted), (2.0, Level::Error)]);
        assert_eq!(files[0].link, "./a/logs/worker/kubelet.log");
    }
}
