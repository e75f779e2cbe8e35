//! Shapes on a time axis, lane under lane. The template turns them into SVG.

use std::time::Duration;

use unkind_core::moment::Moment;

use crate::report::text::shortened;

/// The plot's edges. Labels go to its left.
pub const LEFT: f64 = 270.0;
pub const RIGHT: f64 = 1090.0;
/// The room that a character of the drawing's fixed-width font takes.
pub const LETTER: f64 = 6.7;

/// Whatever the history's length, a lane has at most this many buckets: as it is first seen, and when zoomed in.
pub const COARSE: u64 = 400;
pub const FINE: u64 = 4000;
/// A bar is this wide, however short its time.
const THINNEST: f64 = 2.0;
const GAP: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Scale {
    pub from: Moment,
    pub to: Moment,
    pub buckets: u64,
}

/// The items that fall in one stretch of time.
pub struct Bucket<'a, T> {
    pub from: Moment,
    pub to: Moment,
    pub items: &'a [(Moment, T)],
}

impl Scale {
    pub fn x(self, at: Moment) -> f64 {
        let share = (at - self.from).as_secs_f64() / (self.to - self.from).as_secs_f64().max(1e-6);
        rounded(LEFT + (RIGHT - LEFT) * share.min(1.0))
    }

    /// Splits items that are in order of time. A bucket is a whole number of `every` wide, so that
    /// an empty one means that samples are missing.
    pub fn buckets<T>(self, items: &[(Moment, T)], every: Duration) -> Vec<Bucket<'_, T>> {
        let every = (Moment(0) + every).0.max(1);
        let width = self.to.counted_from(self.from).0.div_ceil(self.buckets).div_ceil(every).max(1) * every;
        let index = |moment: Moment| items.partition_point(|(at, _)| *at < moment);
        let edge =
            |number: u64| Moment(self.from.0.saturating_add(number.saturating_mul(width))).min(self.to);
        let edges = (0..self.buckets)
            .map(|number| (edge(number), edge(number + 1)))
            .take_while(|(from, to)| from < to);
        let bucket =
            |(from, to)| Bucket { from, to, items: items.get(index(from)..index(to)).unwrap_or_default() };
        edges.map(bucket).collect()
    }
}

pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub class: String,
    pub tip: String,
}

impl Rect {
    pub fn drawn_width(&self) -> f64 {
        self.width.max(THINNEST)
    }
}

/// Words on a bar, which the page fits to it again as it zooms.
pub struct Inscription {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub whole: String,
}

impl Inscription {
    pub fn fitted(&self) -> String {
        let room = ((self.width - 6.0) / LETTER) as usize;
        if room >= self.whole.chars().count().min(3) { shortened(&self.whole, room) } else { String::new() }
    }
}

pub struct Text {
    pub x: f64,
    pub y: f64,
    pub class: &'static str,
    pub text: String,
    pub tip: String,
}

/// A strip of the drawing.
#[derive(Clone, Copy)]
pub struct Lane {
    pub y: f64,
    pub height: f64,
}

pub struct Canvas {
    pub scale: Scale,
    pub height: f64,
    /// These four move with time.
    pub rects: Vec<Rect>,
    pub inscriptions: Vec<Inscription>,
    pub texts: Vec<Text>,
    /// SVG path data.
    pub curves: Vec<String>,
    /// These two stay where they are.
    pub swatches: Vec<Rect>,
    pub labels: Vec<Text>,
}

pub fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

impl Canvas {
    pub fn new(scale: Scale) -> Self {
        let (rects, inscriptions, texts, curves, swatches, labels) = Default::default();
        Self { scale, height: GAP, rects, inscriptions, texts, curves, swatches, labels }
    }

    /// Leaves room between groups of lanes.
    pub fn space(&mut self) {
        self.height += 2.0 * GAP;
    }

    pub fn lane(&mut self, label: &str, height: f64) -> Lane {
        self.lane_with_tip(label, label, height)
    }

    pub fn lane_with_tip(&mut self, label: &str, tip: &str, height: f64) -> Lane {
        let lane = Lane { y: self.height, height };
        self.height += height + GAP;
        if !label.is_empty() {
            let text = shortened(label, ((LEFT - 10.0) / LETTER) as usize);
            self.labels.push(Text {
                x: LEFT - 8.0,
                y: lane.middle(),
                class: "label",
                text,
                tip: tip.to_owned(),
            });
        }
        lane
    }

    pub fn bar(&mut self, lane: Lane, from: Moment, to: Moment, class: &str, tip: String) {
        let x = self.scale.x(from);
        let width = rounded(self.scale.x(to) - x).max(0.0);
        let (y, height) = (rounded(lane.y), rounded(lane.height));
        self.rects.push(Rect { x, y, width, height, class: class.to_owned(), tip });
    }

    /// A bar with as much of its text as fits.
    pub fn segment(&mut self, lane: Lane, from: Moment, to: Moment, class: &str, text: &str) {
        self.bar(lane, from, to, class, format!("{}: {}", span(from, to), shortened(text, 300)));
        let (x, whole) = (self.scale.x(from), shortened(text, ((RIGHT - LEFT) / LETTER) as usize));
        self.inscriptions.push(Inscription {
            x,
            y: lane.middle(),
            width: rounded(self.scale.x(to) - x),
            whole,
        });
    }

    pub fn write(&mut self, lane: Lane, x: f64, class: &'static str, text: String) {
        self.texts.push(Text { x: rounded(x), y: lane.middle(), class, text, tip: String::new() });
    }

    /// A line through two values for each moment, each from 0 to 1. It breaks where there are none.
    pub fn curve(&mut self, lane: Lane, points: impl IntoIterator<Item = (Moment, Option<(f64, f64)>)>) {
        self.bar(lane, self.scale.from, self.scale.to, "track", String::new());
        let y =
            |share: f64| (10.0 * (lane.y + lane.height - 1.0 - (lane.height - 2.0) * share)).round() / 10.0;
        let (mut curve, mut pen) = (String::new(), 'M');
        for (at, extremes) in points {
            if let Some((first, last)) = extremes {
                curve += &format!("{pen}{} {}", self.scale.x(at), y(first));
                // Even of no length, this makes a lone value a dot.
                curve.extend((pen == 'M' || y(first) != y(last)).then(|| format!("V{}", y(last))));
            }
            pen = if extremes.is_some() { 'L' } else { 'M' };
        }
        self.curves.push(curve);
    }

    /// Ticks on an empty track.
    pub fn marks(&mut self, lane: Lane, items: &[(Moment, String)], class: &str) {
        self.bar(lane, self.scale.from, self.scale.to, "track", String::new());
        self.ticks(lane, items, class);
    }

    /// One for each bucket with anything in it. The items are in order of time.
    pub fn ticks(&mut self, lane: Lane, items: &[(Moment, String)], class: &str) {
        for bucket in self.scale.buckets(items, Duration::ZERO) {
            let Some(((at, what), others)) = bucket.items.split_first() else { continue };
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            self.bar(lane, *at, *at, class, format!("{:.1}s: {}{more}", at.seconds(), shortened(what, 160)));
        }
    }
}

impl Lane {
    /// The baseline that centres a line of text.
    pub fn middle(self) -> f64 {
        rounded(self.y + self.height / 2.0 + 4.0)
    }
}

pub fn span(from: Moment, to: Moment) -> String {
    format!("{:.1}s to {:.1}s", from.seconds(), to.seconds())
}

/// Joins neighbouring stretches that have the same value.
pub fn joined<T: PartialEq>(
    stretches: impl IntoIterator<Item = (Moment, Moment, T)>,
) -> Vec<(Moment, Moment, T)> {
    let mut joined: Vec<(Moment, Moment, T)> = Vec::new();
    for (from, to, value) in stretches {
        match joined.last_mut() {
            Some((_, end, last)) if *last == value => *end = to,
            _ => joined.push((from, to, value)),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_are_bounded_and_lose_nothing() {
        for count in [1, 7, 400, 401, 100_000] {
            let items: Vec<_> = (0..count).map(|tick| (Moment(tick * 50_000), ())).collect();
            let scale = Scale { from: Moment(0), to: Moment(count * 50_000), buckets: COARSE };
            let buckets = scale.buckets(&items, Duration::from_millis(50));
            assert!(buckets.len() <= 400 && buckets.iter().all(|bucket| !bucket.items.is_empty()));
            assert_eq!(buckets.iter().map(|bucket| bucket.items.len()).sum::<usize>(), items.len());
        }
    }

    #[test]
    fn equal_neighbours_join() {
        let stretches = [(0, 'a'), (1, 'a'), (2, 'b')].map(|(at, value)| (Moment(at), Moment(at + 1), value));
        assert_eq!(joined(stretches), [(Moment(0), Moment(2), 'a'), (Moment(2), Moment(3), 'b')]);
    }
}
