//! A probe's lanes: its answers and their latency, its gauges and its tallies.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use unkind_core::history::{Reply, Sample};
use unkind_core::judge::{Proof, Series};
use unkind_core::moment::{Moment, brief};
use unkind_core::vocabulary::metric::Conclusion;
use unkind_core::vocabulary::{Outcome, Value};

use super::canvas::{Bucket, Canvas, LEFT, LETTER, Lane, RIGHT, Rect, joined, span, tenths};

/// How many tints the style sheet has for the values of a gauge.
const TINTS: usize = 5;

type Buckets<'a> = [Bucket<'a, Sample>];

pub fn draw(canvas: &mut Canvas, probe: &str, series: &Series) {
    let buckets = canvas.scale.buckets(&series.samples, series.cadence.every);
    let samples = series.between(canvas.scale.from, canvas.scale.to);
    let top = canvas.height;
    let totals = outcomes(samples);
    if !totals.is_empty() {
        answers(canvas, probe, &buckets);
        latency(canvas, probe, &buckets);
        legend(canvas, &totals);
    }
    let gauges: BTreeSet<_> = series.samples.iter().flat_map(|(_, sample)| sample.gauges.keys()).collect();
    for name in gauges {
        gauge(canvas, probe, name, &buckets);
    }
    let mut tallies: BTreeMap<&str, Vec<(Moment, String)>> = BTreeMap::new();
    for (at, sample) in samples {
        for (tally, what) in sample.seen.iter().filter(|_| sample.calls.is_empty()) {
            tallies.entry(tally).or_default().push((*at, what.clone()));
        }
    }
    for (tally, seen) in tallies {
        let lane = canvas.lane(&format!("{probe}.{tally} ×{}", seen.len()), 14.0);
        canvas.marks(lane, &seen, "server");
    }
    calls(canvas, probe, samples);
    let mut proofs: Vec<_> = [Conclusion::Linearizable, Conclusion::Lost]
        .into_iter()
        .filter_map(|conclusion| series.review.proof(conclusion, canvas.scale.to))
        .collect();
    proofs.dedup();
    for shown in proofs {
        proof(canvas, probe, shown);
    }
    if canvas.height == top {
        let is_blind = samples.iter().all(|(_, sample)| sample.blind.is_some());
        let (class, text) = if is_blind { ("unknown", "unknown") } else { ("track", "nothing counted") };
        let lane = canvas.lane(probe, 18.0);
        canvas.segment(lane, canvas.scale.from, canvas.scale.to, class, text);
    }
    canvas.space();
}

/// A lane for a client's reads and one for its writes, with those that a fault hit drawn over the others.
fn calls(canvas: &mut Canvas, probe: &str, samples: &[(Moment, Sample)]) {
    for (label, writes) in [("reads", false), ("writes", true)] {
        let all = samples.iter().flat_map(|(at, sample)| sample.calls.iter().map(move |seen| (*at, seen)));
        let (mut hit, mut spared) = (Vec::new(), Vec::new());
        for (at, seen) in all.filter(|(_, seen)| seen.call.verb.writes() == writes) {
            match (seen.hits.is_empty(), seen.is_old) {
                (false, _) => hit.push((at, seen.to_string())),
                (true, false) => spared.push((at, seen.to_string())),
                (true, true) => {}
            }
        }
        if !hit.is_empty() || !spared.is_empty() {
            let (count, hits) = (spared.len() + hit.len(), hit.len());
            let lane = canvas.lane(&format!("{probe} {label} ×{count}, {hits} hit"), 14.0);
            canvas.marks(lane, &spared, "good");
            canvas.ticks(lane, &hit, "server");
        }
    }
}

/// A lane for each operation, with its words on whichever side has room.
fn proof(canvas: &mut Canvas, probe: &str, proof: &Proof) {
    for (index, operation) in proof.operations.iter().enumerate() {
        let label = if index == 0 { format!("{probe}: proof on {}", proof.key) } else { String::new() };
        let (lane, text) = (canvas.lane(&label, 12.0), operation.to_string());
        canvas.bar(lane, operation.start, operation.end, "server", text.clone());
        let (width, after) = (LETTER * text.chars().count() as f64, canvas.scale.x(operation.end) + 8.0);
        let x = if after + width <= RIGHT {
            after
        } else {
            (canvas.scale.x(operation.start) - 6.0 - width).max(LEFT)
        };
        canvas.write(lane, x, "quiet", text);
    }
}

fn replies(samples: &[(Moment, Sample)]) -> impl Iterator<Item = Reply> {
    samples.iter().filter_map(|(_, sample)| sample.reply)
}

fn outcomes(samples: &[(Moment, Sample)]) -> BTreeMap<Outcome, usize> {
    let mut counts = BTreeMap::new();
    for reply in replies(samples) {
        *counts.entry(reply.outcome).or_default() += 1;
    }
    counts
}

fn class(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Empty => "empty",
        _ if outcome.is_success() => "good",
        Outcome::Status(..500) | Outcome::Nxdomain | Outcome::Wrong => "client",
        Outcome::Status(_) | Outcome::Servfail | Outcome::Failed => "server",
        Outcome::Timeout => "timeout",
        _ => "broken",
    }
}

fn answers(canvas: &mut Canvas, probe: &str, buckets: &Buckets) {
    let lane = canvas.lane(probe, 26.0);
    let shares = |bucket: &Bucket<Sample>| {
        let counts = outcomes(bucket.items);
        let total = counts.values().sum::<usize>() as f64;
        let shares: Vec<_> =
            counts.into_iter().map(|(outcome, count)| (outcome, count as f64 / total)).collect();
        (bucket.from, bucket.to, shares)
    };
    for (from, to, shares) in joined(buckets.iter().map(shares)) {
        if shares.is_empty() {
            canvas.bar(lane, from, to, "unknown", format!("{}: no samples", span(from, to)));
        }
        let mut y = lane.y;
        for (outcome, share) in shares {
            // One error among many successes must still show.
            let part = Lane { y: y.min(lane.y + lane.height - 2.0), height: (lane.height * share).max(2.0) };
            canvas.bar(
                part,
                from,
                to,
                class(outcome),
                format!("{}: {outcome}, {:.0}%", span(from, to), share * 100.0),
            );
            y += lane.height * share;
        }
    }
}

/// The slowest answer of each bucket.
fn latency(canvas: &mut Canvas, probe: &str, buckets: &Buckets) {
    let slowest: Vec<_> =
        buckets.iter().map(|bucket| replies(bucket.items).map(|reply| reply.took).max()).collect();
    let most = slowest.iter().flatten().max().copied().unwrap_or_default().max(Duration::from_micros(1));
    let lane = canvas.lane(&format!("{probe} latency, 0 to {}", brief(most)), 24.0);
    canvas.bar(lane, canvas.scale.from, canvas.scale.to, "track", String::new());
    let (mut curve, mut pen) = (String::new(), 'M');
    for (bucket, took) in buckets.iter().zip(slowest) {
        if let Some(took) = took {
            let y = lane.y + lane.height - 1.0 - (lane.height - 2.0) * took.div_duration_f64(most);
            curve += &format!("{pen}{} {}", canvas.scale.x(bucket.from), tenths(y));
        }
        pen = if took.is_some() { 'L' } else { 'M' };
    }
    canvas.curves.push(curve);
}

fn legend(canvas: &mut Canvas, totals: &BTreeMap<Outcome, usize>) {
    let (mut lane, mut x) = (canvas.lane("", 10.0), LEFT);
    for (outcome, count) in totals {
        let text = format!("{outcome} ×{count}");
        let width = 28.0 + LETTER * text.chars().count() as f64;
        if x + width > RIGHT {
            (lane, x) = (canvas.lane("", 10.0), LEFT);
        }
        let class = class(*outcome).to_owned();
        canvas.rects.push(Rect {
            x: tenths(x),
            y: lane.y,
            width: 10.0,
            height: 10.0,
            class,
            tip: String::new(),
        });
        canvas.write(lane, x + 14.0, "quiet", text);
        x += width;
    }
}

fn gauge(canvas: &mut Canvas, probe: &str, name: &str, buckets: &Buckets) {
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
    let (mut shown, mut stretches) = (None, Vec::new());
    for bucket in buckets {
        let mut values: Vec<Option<&'a Value>> = Vec::new();
        for (_, sample) in bucket.items {
            values.extend(
                sample.between.iter().filter(|(gauge, _)| gauge == name).map(|(_, value)| Some(value)),
            );
            values.push(sample.gauges.get(name));
        }
        shown = values.iter().find(|value| **value != shown).or(values.first()).copied().flatten();
        stretches.push((bucket.from, bucket.to, shown));
    }
    joined(stretches)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::html::canvas::Scale;

    #[test]
    fn one_odd_sample_among_many_is_drawn() {
        let sample = |tick: u64| {
            let mut sample = Sample::default();
            sample.set("ready", if tick == 5_003 { 1_usize } else { 2 });
            (Moment(tick), sample)
        };
        let samples: Vec<_> = (0..10_000).map(sample).collect();
        let buckets =
            Scale { from: Moment(0), to: Moment(10_000) }.buckets(&samples, Duration::from_micros(1));
        let shown: Vec<_> =
            readings("ready", &buckets).iter().map(|(.., value)| value.unwrap().to_string()).collect();
        assert_eq!(shown, ["2", "1", "2"]);
    }
}
