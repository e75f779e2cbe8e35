//! The log lines around a moment.

use crate::report::text::link;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::RegexSet;

use super::timeline::Marker;
use crate::report::text::shortened;

/// How far to either side of a moment lines are taken from, in microseconds.
const AROUND: u64 = 3_000_000;
const MOST_LINES: usize = 40;
/// So that one noisy component does not crowd out the rest.
const MOST_OF_A_FILE: usize = 8;
const LONGEST_LINE: usize = 400;

/// An error, then a warning, as klog, logfmt, JSON and CoreDNS write them.
static LEVELS: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new([
        r#"(^| )[EF][0-9]{4} |level"?[=:]"?(error|fatal|panic)|ERROR|FATAL|panic:"#,
        r#"(^| )W[0-9]{4} |level"?[=:]"?warn|WARN"#,
    ])
    .ok()
});

#[derive(Clone)]
pub struct LogFile {
    path: PathBuf,
    pub name: String,
    pub link: String,
}

pub struct Excerpt {
    pub marker: Marker,
    /// Errors, then warnings, then the rest; each in order of time.
    pub lines: Vec<Line>,
}

pub struct Line {
    level: Level,
    /// Microseconds after the marker.
    offset: i64,
    pub file: LogFile,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Error,
    Warning,
    Other,
}

impl Line {
    pub fn time(&self) -> String {
        format!("{:+.2}s", self.offset as f64 / 1e6)
    }

    pub fn class(&self) -> &'static str {
        match self.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Other => "other",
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

/// `origin` is the wall clock at moment 0. Each file is read once, a line at a time.
pub fn excerpts(files: &[LogFile], origin: i64, markers: &[Marker]) -> Vec<Excerpt> {
    let mut excerpts: Vec<_> =
        markers.iter().map(|marker| Excerpt { marker: marker.clone(), lines: Vec::new() }).collect();
    if excerpts.is_empty() {
        return excerpts;
    }
    for file in files {
        let Ok(opened) = File::open(&file.path) else { continue };
        let mut nearby: Vec<Vec<Line>> = markers.iter().map(|_| Vec::new()).collect();
        for bytes in BufReader::new(opened).split(b'\n').map_while(Result::ok) {
            let whole = String::from_utf8_lossy(&bytes);
            let Some((at, text)) = stamped(&whole) else { continue };
            for (marker, lines) in markers.iter().zip(&mut nearby) {
                let offset = at.saturating_sub(origin.saturating_add_unsigned(marker.at.0));
                if offset.unsigned_abs() <= AROUND {
                    lines.push(Line {
                        level: level(text),
                        offset,
                        file: file.clone(),
                        text: shortened(text, LONGEST_LINE),
                    });
                    keep_best(lines, MOST_OF_A_FILE);
                }
            }
        }
        for (excerpt, lines) in excerpts.iter_mut().zip(nearby) {
            excerpt.lines.extend(lines);
        }
    }
    for Excerpt { lines, .. } in &mut excerpts {
        keep_best(lines, MOST_LINES);
        lines.sort_by_key(|line| (line.level, line.offset));
    }
    excerpts
}

fn keep_best(lines: &mut Vec<Line>, most: usize) {
    lines.sort_by_key(|line| (line.level, line.offset.unsigned_abs()));
    lines.truncate(most);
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
    fn an_excerpt_is_near_bounded_and_starts_with_errors() {
        let run = tempfile::tempdir().unwrap();
        fs::create_dir_all(run.path().join("logs/worker")).unwrap();
        let noise = "1970-01-01T00:00:10Z fine\n".repeat(100);
        let text = format!("{noise}1970-01-01T00:00:12Z ERROR near\n1970-01-01T00:00:20Z ERROR far\n");
        fs::write(run.path().join("logs/worker/kubelet.log"), text).unwrap();
        let found = excerpts(&files(run.path(), "a"), 0, &[Marker::new("a", 1, 10.0, String::new())]);
        let lines = &found[0].lines;
        assert_eq!((lines.len(), &*lines[0].text, &*lines[1].text), (MOST_OF_A_FILE, "ERROR near", "fine"));
        assert_eq!(lines[0].file.link, "./a/logs/worker/kubelet.log");
    }
}
