//! One expectation over one window.

use std::collections::BTreeMap;
use std::time::Duration;

use super::finding::{Finding, Status, UNKNOWN, Window};
use super::record::{LEAST_SAMPLES, Series};
use super::seen::{Samples, Seen};
use super::store::Proof;
use super::summary::{SPEEDS, Summary, doubt, offence, values};
use super::{rises, starvation};
use crate::history::{Reply, Rise, Sample};
use crate::moment::brief;
use crate::vocabulary::metric::{Conclusion, Measure};
use crate::vocabulary::{Expectation, Fit, Outcome, Value, listed, rounded};

pub fn measure(expectation: &Expectation, seen: &Seen) -> Finding {
    let (Seen { series, window, summary, .. }, told) = (*seen, seen.told(expectation));
    let every = series.cadence.every;
    let scheduled = (window.to - window.from).as_micros() / every.as_micros().max(1);
    let scheduled = usize::try_from(scheduled).unwrap_or(usize::MAX).max(summary.samples);
    let finding = match expectation.measure {
        Measure::Count(_) => count(expectation, summary, told, scheduled),
        Measure::Latency(percentile) => latency(expectation, percentile, summary, told),
        Measure::LongestOutage => longest_outage(expectation, summary, every),
        Measure::Gauge(name, _) => gauge(expectation, name, summary, told),
        Measure::Rate => rises::rate(expectation, seen),
        Measure::Quantile(percentile) => rises::quantile(expectation, percentile, seen),
        // A late operation is still timed rightly, and a late count is still right.
        Measure::Conclusion(conclusion) => return concluded(expectation, conclusion, series, window),
        Measure::Tally(_) | Measure::Increase => return tally(expectation, seen),
    };
    if let Some(why) = starvation::of_probe(summary.lags) {
        return finding.doubted(why);
    }
    let (seen, least) = match expectation.measure.is_about_requests() {
        true => (summary.replies, LEAST_SAMPLES as usize),
        false => (summary.samples, 1),
    };
    // More samples could not undo these failures; they could change any other result.
    let is_certain = finding.status == Status::Failed && finding.at.is_some();
    if !is_certain && (seen < least || seen < scheduled) {
        return Finding::unsure(format!("too few samples: {seen} of {}", scheduled.max(least)));
    }
    finding
}

fn replies(samples: Samples) -> impl Iterator<Item = Reply> {
    samples.iter().filter_map(|(_, sample)| sample.reply)
}

/// `200 ×57, 503 ×3`.
fn mix(samples: Samples) -> String {
    let mut counts = BTreeMap::new();
    for reply in replies(samples) {
        *counts.entry(reply.outcome).or_insert(0usize) += 1;
    }
    listed(counts.iter().map(|(outcome, count)| format!("{outcome} ×{count}")))
}

fn count(
    Expectation { bound, .. }: &Expectation,
    summary: &Summary,
    told: Samples,
    scheduled: usize,
) -> Finding {
    let total = summary.counted;
    let share = 100.0 * total as f64 / scheduled.max(1) as f64;
    let (fit, observed) = match bound.is_share() {
        true => (bound.fit(share), format!("{}% ({total} of {scheduled})", (share * 10.0).round() / 10.0)),
        false => (bound.fit(total as f64), total.to_string()),
    };
    let enough = !bound.is_share() || scheduled >= LEAST_SAMPLES as usize;
    let finding = Finding::decided(fit == Fit::Within, observed);
    let detail = (finding.status == Status::Failed).then(|| {
        let remark = told.iter().find_map(|(_, sample)| sample.remark.as_ref());
        remark.map_or(mix(told), |remark| format!("{}; {remark}", mix(told)))
    });
    finding.shown_at(summary.first.filter(|_| fit == Fit::Above && enough), detail)
}

/// Counted from 0 at the fastest.
fn rank(replies: usize, percentile: u8) -> usize {
    (replies * usize::from(percentile)).div_ceil(100).saturating_sub(1)
}

/// A request that timed out is slower than any that was answered, by an unknown amount.
pub fn at_percentile(mut replies: Vec<Reply>, percentile: u8) -> Option<Reply> {
    replies.sort_by_key(|reply| (reply.outcome == Outcome::Timeout, reply.took));
    replies.get(rank(replies.len(), percentile)).copied()
}

fn latency(
    Expectation { bound, .. }: &Expectation,
    percentile: u8,
    summary: &Summary,
    told: Samples,
) -> Finding {
    let (rank, mut so_far) = (rank(summary.replies, percentile), 0);
    let speed = SPEEDS.into_iter().zip(summary.speeds).find(|(_, count)| {
        so_far += count;
        so_far > rank
    });
    let Some(((timed_out, fit), _)) = speed else { return Finding::unsure("no samples") };
    let took =
        at_percentile(replies(told).collect(), percentile).map(|reply| brief(reply.took)).unwrap_or_default();
    if !timed_out {
        return Finding::decided(fit == Fit::Within, took);
    }
    let observed = format!("a time-out after {took}");
    match (bound.is_open_above(), fit == Fit::Within) {
        (true, false) => Finding::unsure(observed),
        (is_open_above, _) => Finding::decided(is_open_above, observed),
    }
}

fn longest_outage(expectation: &Expectation, summary: &Summary, every: Duration) -> Finding {
    let outage = summary.hits.longest;
    let longest = outage.map_or(Duration::ZERO, |outage| outage.last + every - outage.first);
    let fit = expectation.bound.fit(longest.as_secs_f64());
    let start = outage.filter(|_| fit == Fit::Above).map(|outage| outage.first);
    Finding::decided(fit == Fit::Within, brief(longest)).shown_at(start, None)
}

fn gauge(Expectation { bound, .. }: &Expectation, name: &str, summary: &Summary, told: Samples) -> Finding {
    let samples = || told.iter().enumerate().map(|(index, (_, sample))| (sample, index > 0));
    if summary.first.is_some() {
        let words = samples().find_map(|(sample, is_preceded)| {
            Some(match offence(bound, name, sample, is_preceded)? {
                Some(value) => (value.to_string(), sample.remark.clone()),
                None => {
                    let why = sample.blind.as_deref().or(sample.remark.as_deref());
                    (UNKNOWN.to_owned(), Some(why.unwrap_or("the probe did not read it").to_owned()))
                }
            })
        });
        let (observed, detail) = words.unwrap_or_default();
        return Finding::decided(false, observed).shown_at(summary.first, detail);
    }
    if summary.is_in_doubt {
        let why = told.iter().rev().find_map(|(_, sample)| doubt(name, sample));
        return Finding::unsure(format!("not observed: {}", why.map_or("", String::as_str)));
    }
    let all = || samples().flat_map(|(sample, is_preceded)| values(name, sample, is_preceded));
    let numbers = || all().filter_map(Value::as_number);
    if let (Some(least), Some(most)) = (numbers().reduce(f64::min), numbers().reduce(f64::max))
        && least < most
    {
        return Finding::decided(true, format!("{least}..{most}"));
    }
    let mut distinct = Vec::new();
    for value in all() {
        if distinct.len() < 5 && !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    Finding::decided(true, listed(distinct))
}

fn concluded(
    Expectation { bound, .. }: &Expectation,
    conclusion: Conclusion,
    series: &Series,
    window: Window,
) -> Finding {
    let last = series.between(window.from, window.to).last();
    let Some((at, sample)) = last.filter(|(at, _)| *at + series.cadence.every >= window.to) else {
        return Finding::unsure("no sample at the window's end");
    };
    let Some(value) = sample.gauges.get(conclusion.name()) else {
        return Finding::unsure("no read of the store was recorded");
    };
    let (holds, is_clean) = (bound.allows(value), *value == Value::Number(0) || value.to_string() == "true");
    // Reading more back can only find more that is lost.
    let is_settled = match value {
        Value::Number(lost) => bound.fit(*lost as f64) == Fit::Above || (holds && bound.is_open_above()),
        Value::Fraction(_) | Value::Text(_) => true,
    };
    if let Some(why) = sample.stale.get(conclusion.name()).filter(|_| !is_settled) {
        return Finding::unsure(format!("not observed: {why}"));
    }
    let proof = series.review.proof(conclusion, *at).filter(|_| !is_clean);
    // A violation that was expected is worth showing too.
    let finding = Finding::decided(holds, value.to_string()).shown_at(proof.and_then(Proof::at), None);
    Finding { detail: proof.map(Proof::to_string), ..finding }
}

/// What a tally has counted in these samples.
pub fn total(measure: Measure, samples: Samples) -> f64 {
    let seen = samples.iter().flat_map(|(_, sample)| &sample.seen);
    match measure {
        Measure::Tally(name) => seen.filter(|(tally, _)| tally == name).count() as f64,
        _ => Rise::over(samples).amount,
    }
}

fn tally(expectation: &Expectation, seen: &Seen) -> Finding {
    let (Expectation { measure, bound, may_be_empty, .. }, summary) = (expectation, seen.summary);
    let (name, total) = match measure {
        Measure::Tally(name) => (*name, summary.counted as f64),
        _ => ("increase", rounded(summary.rise.amount)),
    };
    let fit = bound.fit(total);
    if fit == Fit::Above {
        let mut counted = seen.told(expectation).iter().flat_map(|(_, sample)| &sample.seen);
        let what = counted.find(|(tally, _)| tally == name).map(|(_, what)| what.clone());
        return Finding::decided(false, total.to_string()).shown_at(summary.first, what);
    }
    if fit == Fit::Within && bound.is_open_above() {
        return Finding::decided(true, total.to_string());
    }
    // Anything else rests on having missed nothing, and only the last sample can vouch for that.
    match seen.last(expectation) {
        Some((at, _)) if *at + seen.series.cadence.every < seen.window.to => {
            Finding::unsure("the probe stopped early")
        }
        Some((_, Sample { blind: Some(why), .. })) => Finding::unsure(format!("not observed: {why}")),
        Some((_, last)) if last.stale.contains_key(name) => {
            Finding::unsure(format!("not observed: {}", last.stale.get(name).map_or("", String::as_str)))
        }
        Some((_, last)) if last.vacuous && !may_be_empty && fit == Fit::Within => {
            Finding::unsure("the probe matched nothing")
        }
        Some(_) => Finding::decided(fit == Fit::Within, total.to_string()),
        None => Finding::unsure("no samples"),
    }
}
