//! The lanes of a probe: its answers and their latency, its tallies, its calls and its proofs.

use std::collections::BTreeMap;
use std::time::Duration;

use unkind_core::history::{Reply, Sample};
use unkind_core::judge::Proof;
use unkind_core::moment::{Moment, brief};
use unkind_core::vocabulary::Outcome;
use unkind_core::vocabulary::metric::Conclusion;

use super::canvas::{Bucket, Canvas, LEFT, LETTER, Lane, RIGHT, Rect, Text, joined, rounded, span};
use super::gauges;
use super::tracks::{Kind, Track};

type Buckets<'a> = [Bucket<'a, Sample>];

pub fn draw(canvas: &mut Canvas, track: &Track) {
    let (Track { probe, series, .. }, scale) = (track, canvas.scale);
    let buckets = || scale.buckets(&series.samples, series.cadence.every);
    let samples = series.between(scale.from, scale.to);
    match track.kind {
        Kind::Answers => {
            answers(canvas, probe, &buckets());
            legend(canvas, &outcomes(samples));
        }
        Kind::Latency => latency(canvas, probe, &buckets()),
        Kind::Gauge(name) => gauges::draw(canvas, probe, name, &buckets()),
        Kind::Tally(name) => tally(canvas, track, name, samples),
        Kind::Calls => calls(canvas, probe, samples),
        Kind::Proofs => {
            let conclusions = [Conclusion::Linearizable, Conclusion::Lost].into_iter();
            let mut proofs = Vec::from_iter(
                conclusions.filter_map(|conclusion| series.review.proof(conclusion, scale.to)),
            );
            proofs.dedup();
            proofs.into_iter().for_each(|shown| proof(canvas, probe, shown));
        }
        Kind::Presence => {
            let (class, text) =
                if is_blind(samples) { ("unknown", "unknown") } else { ("track", "nothing counted") };
            let lane = canvas.lane(probe, 18.0);
            canvas.segment(lane, scale.from, scale.to, class, text);
        }
    }
}

fn is_blind(samples: &[(Moment, Sample)]) -> bool {
    samples.iter().all(|(_, sample)| sample.blind.is_some())
}

/// Only what broke an expectation is red.
fn tally(canvas: &mut Canvas, Track { probe, wishes, .. }: &Track, name: &str, samples: &[(Moment, Sample)]) {
    let all = samples.iter().flat_map(|(at, sample)| sample.seen.iter().map(move |seen| (*at, seen)));
    let seen = all.filter(|(_, (tally, _))| tally == name).map(|(at, (_, what))| (at, what.clone()));
    let (broken, rest): (Vec<_>, Vec<_>) =
        seen.partition(|(at, _)| wishes.iter().any(|wish| wish.is_broken_at(*at)));
    let lane = canvas.lane(&format!("{probe}.{name} ×{}", broken.len() + rest.len()), 14.0);
    canvas.marks(lane, &rest, if wishes.iter().any(|wish| wish.wants_some()) { "wanted" } else { "noted" });
    canvas.ticks(lane, &broken, "server");
    if is_blind(samples) {
        canvas.bar(lane, canvas.scale.from, canvas.scale.to, "unknown", "unknown".to_owned());
    }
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
    let shares = slowest.into_iter().map(|took| took.map(|took| took.div_duration_f64(most)));
    canvas.curve(lane, buckets.iter().zip(shares).map(|(bucket, share)| (bucket.from, share.zip(share))));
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
        canvas.swatches.push(Rect {
            x: rounded(x),
            y: lane.y,
            width: 10.0,
            height: 10.0,
            class,
            tip: String::new(),
        });
        canvas.labels.push(Text {
            x: rounded(x + 14.0),
            y: lane.middle(),
            class: "quiet",
            text,
            tip: String::new(),
        });
        x += width;
    }
}
