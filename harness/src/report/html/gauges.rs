//! A gauge's lane: a line for a number that moves, and otherwise a bar for each value.

use unkind_core::history::Sample;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::{Value, rounded};

use super::canvas::{Bucket, Canvas, joined, span};

/// How many tints the style sheet has for the values of a gauge.
const TINTS: usize = 5;

/// A number with more values than this is a line. Fewer, as of a count of pods, read better as words.
const FEW: usize = 4;

/// Along a line, one bucket in this many tells its value when pointed at.
const TOLD: usize = 8;

type Buckets<'a> = [Bucket<'a, Sample>];

/// `None` where it was not read.
fn values<'a>(name: &str, samples: &'a [(Moment, Sample)]) -> impl Iterator<Item = Option<&'a Value>> {
    samples.iter().flat_map(move |(_, sample)| sample.passed(name).map(Some).chain([sample.gauges.get(name)]))
}

fn extremes(numbers: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    numbers
        .map(|number| (number, number))
        .reduce(|(least, most), (number, _)| (least.min(number), most.max(number)))
}

/// The least and the greatest value, if the gauge is to be a line.
fn range(name: &str, buckets: &Buckets) -> Option<(f64, f64)> {
    let all = buckets.iter().flat_map(|bucket| values(name, bucket.items)).flatten();
    let mut numbers: Vec<f64> = all.map(Value::as_number).collect::<Option<_>>()?;
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    extremes(numbers.iter().copied()).filter(|_| numbers.len() > FEW)
}

pub fn draw(canvas: &mut Canvas, probe: &str, name: &str, buckets: &Buckets) {
    let Some((least, most)) = range(name, buckets) else { return bars(canvas, probe, name, buckets) };
    let lane = canvas.lane(&format!("{probe}.{name}, {} to {}", rounded(least), rounded(most)), 30.0);
    let numbers = |bucket: &Bucket<Sample>| {
        Vec::from_iter(values(name, bucket.items).flatten().filter_map(Value::as_number))
    };
    let share = |number: f64| (number - least) / (most - least);
    let point = |bucket: &Bucket<Sample>| {
        let numbers = numbers(bucket);
        let is_falling = numbers.first() > numbers.last();
        let ends = extremes(numbers.into_iter().map(share));
        (bucket.from, ends.map(|(low, high)| if is_falling { (high, low) } else { (low, high) }))
    };
    canvas.curve(lane, buckets.iter().map(point));
    let gaps = joined(buckets.iter().map(|bucket| (bucket.from, bucket.to, numbers(bucket).is_empty())));
    for (from, to, _) in gaps.into_iter().filter(|(.., is_unknown)| *is_unknown) {
        canvas.bar(lane, from, to, "unknown", format!("{}: unknown", span(from, to)));
    }
    for group in buckets.chunks(TOLD) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        if let Some((low, high)) = extremes(group.iter().flat_map(numbers)) {
            let told = if low == high { low.to_string() } else { format!("{low} to {high}") };
            canvas.bar(lane, first.from, last.to, "hint", format!("{}: {told}", span(first.from, last.to)));
        }
    }
}

fn bars(canvas: &mut Canvas, probe: &str, name: &str, buckets: &Buckets) {
    let lane = canvas.lane(&format!("{probe}.{name}"), 18.0);
    let mut known: Vec<&Value> = Vec::new();
    for (from, to, value) in readings(name, buckets) {
        let Some(value) = value else {
            canvas.bar(lane, from, to, "unknown", format!("{}: unknown", span(from, to)));
            continue;
        };
        if !known.contains(&value) {
            known.push(value);
        }
        let tint = known.iter().position(|other| *other == value).unwrap_or(0) % TINTS;
        canvas.segment(lane, from, to, &format!("value tint-{tint}"), &value.to_string());
    }
}

/// Stretches of equal values. A bucket shows a change if it holds one, so that a blip is not lost.
fn readings<'a>(name: &str, buckets: &Buckets<'a>) -> Vec<(Moment, Moment, Option<&'a Value>)> {
    let mut shown = None;
    joined(buckets.iter().map(|bucket| {
        let all = || values(name, bucket.items);
        shown = all().find(|value| *value != shown).or(all().next()).flatten();
        (bucket.from, bucket.to, shown)
    }))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::report::html::canvas::{COARSE, Scale};

    #[test]
    fn one_odd_sample_among_many_is_drawn() {
        let sample = |tick: u64| {
            let mut sample = Sample::default();
            sample.set("ready", if tick == 5_003 { 1_usize } else { 2 });
            (Moment(tick), sample)
        };
        let samples: Vec<_> = (0..10_000).map(sample).collect();
        let buckets = Scale { from: Moment(0), to: Moment(10_000), buckets: COARSE }
            .buckets(&samples, Duration::from_micros(1));
        let shown: Vec<_> =
            readings("ready", &buckets).iter().map(|(.., value)| value.unwrap().to_string()).collect();
        assert_eq!(shown, ["2", "1", "2"]);
    }

    #[test]
    fn only_a_number_with_many_values_is_a_line() {
        let range_of = |value: fn(u64) -> Value| {
            let sample = |tick| {
                (Moment(tick), Sample { gauges: [("it".into(), value(tick))].into(), ..Sample::default() })
            };
            let samples = Vec::from_iter((0..100).map(sample));
            range(
                "it",
                &Scale { from: Moment(0), to: Moment(100), buckets: 10 }.buckets(&samples, Duration::ZERO),
            )
        };
        assert_eq!(range_of(|tick| Value::Number(500 + tick as i64)), Some((500.0, 599.0)));
        assert_eq!(range_of(|tick| Value::Number(tick as i64 % 3)), None);
        assert_eq!(range_of(|tick| Value::Text(format!("web-{tick}"))), None);
    }
}
