//! Choosing the log lines that go on the page.

use std::collections::BTreeMap;
use std::time::Duration;

use super::logs::{Level, Line};
use super::timeline::Marker;

/// How far to either side of a moment its lines are taken from.
pub const AROUND: Duration = Duration::from_secs(3);
const MOST_LINES: usize = 40;
/// So that one noisy component does not crowd out the rest.
const MOST_OF_A_FILE: usize = 8;

/// The lines around a moment.
pub struct Excerpt {
    pub marker: Marker,
    /// Errors first and plain lines last; each kind in order of time.
    pub lines: Vec<Line>,
}

impl Excerpt {
    /// `all` are in the order of their files.
    pub fn around(marker: &Marker, all: &[Line]) -> Self {
        let distance = |line: &Line| line.at.max(marker.at) - line.at.min(marker.at);
        let best = |mut lines: Vec<Line>, most| {
            lines.sort_by_key(|line| (line.level, distance(line)));
            lines.truncate(most);
            lines
        };
        let near = |file: &[Line]| file.iter().filter(|line| distance(line) <= AROUND).cloned().collect();
        let of_each = all.chunk_by(|a, b| a.file == b.file).flat_map(|file| best(near(file), MOST_OF_A_FILE));
        let mut lines = best(of_each.collect(), MOST_LINES);
        lines.sort_by_key(|line| (line.level, line.at));
        Self { marker: marker.clone(), lines }
    }

    pub fn offset(&self, line: &Line) -> String {
        format!("{:+.2}s", line.at.seconds() - self.marker.at.seconds())
    }
}

/// At most so many, in order of time. The noisiest logs are thinned first, evenly over the run, and their errors last.
pub fn thinned(lines: Vec<Line>, most: usize) -> Vec<Line> {
    let mut groups: BTreeMap<_, Vec<(u32, Line)>> = BTreeMap::new();
    for line in lines {
        let group = groups.entry((line.file, line.level)).or_default();
        // In this order, the first lines of a group lie evenly among all of them.
        group.push(((group.len() as u32).reverse_bits(), line));
    }
    let mut ranked = Vec::new();
    for ((_, level), mut group) in groups {
        group.sort_by_key(|(order, _)| *order);
        let cost = if level == Level::Other { 4 } else { 1 };
        ranked.extend(group.into_iter().enumerate().map(|(rank, (_, line))| (rank * cost, line)));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut kept = Vec::from_iter(ranked.into_iter().take(most).map(|(_, line)| line));
    kept.sort_by_key(|line| line.at);
    kept
}

#[cfg(test)]
mod tests {
    use unkind_core::moment::Moment;

    use super::*;

    fn line(file: usize, second: u64, level: Level) -> Line {
        Line { at: Moment(second * 1_000_000), level, file, text: String::new() }
    }

    #[test]
    fn an_excerpt_is_near_bounded_and_starts_with_errors() {
        let mut all = vec![line(0, 10, Level::Other); 100];
        all.extend([line(0, 12, Level::Error), line(0, 20, Level::Error)]);
        let lines = Excerpt::around(&Marker::new("a", 1, 10.0, String::new()), &all).lines;
        assert_eq!(
            (lines.len(), lines[0].at.seconds(), lines[1].level),
            (MOST_OF_A_FILE, 12.0, Level::Other)
        );
    }

    #[test]
    fn a_flood_is_thinned_evenly_and_costs_a_quiet_log_nothing() {
        let flood = (0..1024).map(|second| line(0, second, Level::Error));
        let kept = thinned(flood.chain((0..5).map(|second| line(1, second, Level::Other))).collect(), 37);
        let of = |file| {
            Vec::from_iter(kept.iter().filter(|line| line.file == file).map(|line| line.at.0 / 1_000_000))
        };
        assert_eq!((of(0), of(1).len()), (Vec::from_iter((0..1024).step_by(32)), 5));
    }
}
