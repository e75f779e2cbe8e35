//! One expectation over one window.

use std::time::Duration;

use super::finding::{Finding, Status, UNKNOWN, Window};
use super::record::{LEAST_SAMPLES, Series};
use super::rises;
use super::store::Proof;
use crate::history::{Reply, Rise, Sample};
use crate::moment::{Moment, brief};
use crate::vocabulary::metric::{Conclusion, Counted, Measure};
use crate::vocabulary::{Expectation, Fit, Outcome, Value, listed};

type Samples<'a> = &'a [(Moment, Sample)];

pub fn measure(expectation: &Expectation, series: &Series, window: Window) -> Finding {
    let is_tally = expectation.measure.is_tally();
    let from = if is_tally { window.since } else { window.from };
    let samples = series.between(from, window.to);
    let every = series.cadence.every;
    let scheduled = (window.to - from).as_micros() / every.as_micros().max(1);
    let scheduled = usize::try_from(scheduled).unwrap_or(usize::MAX).max(samples.len());
    // A late operation is still timed rightly, so a conclusion stands however late its samples were.
    let is_timed = !is_tally && !matches!(expectation.measure, Measure::Conclusion(_));
    let starved = super::starvation::of_probe(samples).filter(|_| is_timed);
    let replies = || samples.iter().filter_map(|(at, sample)| Some((*at, sample.reply?)));
    let finding = match expectation.measure {
        Measure::Count(counted) => count(expectation, counted, samples, scheduled),
        Measure::Latency(percentile) => {
            latency(expectation, percentile, replies().map(|(_, reply)| reply).collect())
        }
        Measure::LongestOutage => longest_outage(expectation, replies(), every),
        Measure::Gauge(name, _) => gauge(expectation, name, samples),
        Measure::Conclusion(conclusion) => return concluded(expectation, conclusion, series, window),
        Measure::Rate => rises::rate(expectation, series, window),
        Measure::Quantile(percentile) => rises::quantile(expectation, percentile, series, window),
        Measure::Tally(_) | Measure::Increase => return tally(expectation, samples, window.to, every),
    };
    if let Some(why) = starved {
        return finding.doubted(why);
    }
    let (seen, least) = match expectation.measure.is_about_requests() {
        true => (replies().count(), LEAST_SAMPLES as usize),
        false => (samples.len(), 1),
    };
    // More samples could not undo these failures; they could change any other result.
    let is_certain = finding.status == Status::Failed && finding.at.is_some();
    if !is_certain && (seen < least || seen < scheduled) {
        return Finding::unsure(format!("too few samples: {seen} of {}", scheduled.max(least)));
    }
    finding
}

/// `200 ×57, 503 ×3`.
fn mix(replies: &[(Moment, Reply)]) -> String {
    let mut counts = std::collections::BTreeMap::new();
    for (_, reply) in replies {
        *counts.entry(reply.outcome).or_insert(0usize) += 1;
    }
    listed(counts.iter().map(|(outcome, count)| format!("{outcome} ×{count}")))
}

fn count(
    Expectation { bound, .. }: &Expectation,
    counted: Counted,
    samples: Samples,
    scheduled: usize,
) -> Finding {
    let replies: Vec<_> = samples.iter().filter_map(|(at, sample)| Some((*at, sample.reply?))).collect();
    let mut hits = replies.iter().filter(|(_, reply)| counted.includes(reply.outcome));
    let total = hits.clone().count();
    let share = 100.0 * total as f64 / scheduled.max(1) as f64;
    let (fit, observed) = match bound.is_share() {
        true => (bound.fit(share), format!("{}% ({total} of {scheduled})", (share * 10.0).round() / 10.0)),
        false => (bound.fit(total as f64), total.to_string()),
    };
    let enough = !bound.is_share() || scheduled >= LEAST_SAMPLES as usize;
    let first = hits.next().map(|(at, _)| *at).filter(|_| fit == Fit::Above && enough);
    let finding = Finding::decided(fit == Fit::Within, observed);
    let detail = (finding.status == Status::Failed).then(|| {
        let remark = samples.iter().find_map(|(_, sample)| sample.remark.as_ref());
        remark.map_or(mix(&replies), |remark| format!("{}; {remark}", mix(&replies)))
    });
    finding.shown_at(first, detail)
}

/// A request that timed out is slower than any that was answered, by an unknown amount.
pub fn at_percentile(mut replies: Vec<Reply>, percentile: u8) -> Option<Reply> {
    replies.sort_by_key(|reply| (reply.outcome == Outcome::Timeout, reply.took));
    let rank = (replies.len() * usize::from(percentile)).div_ceil(100);
    replies.get(rank.saturating_sub(1)).copied()
}

fn latency(Expectation { bound, .. }: &Expectation, percentile: u8, replies: Vec<Reply>) -> Finding {
    let Some(Reply { outcome, took }) = &at_percentile(replies, percentile) else {
        return Finding::unsure("no samples");
    };
    let fits = bound.fit(took.as_secs_f64()) == Fit::Within;
    if *outcome != Outcome::Timeout {
        return Finding::decided(fits, brief(*took));
    }
    let observed = format!("a time-out after {}", brief(*took));
    match (bound.is_open_above(), fits) {
        (true, false) => Finding::unsure(observed),
        (is_open_above, _) => Finding::decided(is_open_above, observed),
    }
}

fn longest_outage(
    expectation: &Expectation,
    replies: impl Iterator<Item = (Moment, Reply)>,
    every: Duration,
) -> Finding {
    let (mut longest, mut start, mut current, mut previous) = (Duration::ZERO, None, None, Moment(0));
    for (at, reply) in replies {
        // Nothing is known of a stretch without samples.
        current = current.filter(|_| at - previous < every * 2);
        previous = at;
        current = (!reply.outcome.is_success()).then(|| current.unwrap_or(at));
        if let Some(since) = current.filter(|since| at + every - *since > longest) {
            (longest, start) = (at + every - since, current);
        }
    }
    let fit = expectation.bound.fit(longest.as_secs_f64());
    Finding::decided(fit == Fit::Within, brief(longest)).shown_at(start.filter(|_| fit == Fit::Above), None)
}

fn gauge(Expectation { bound, .. }: &Expectation, name: &str, samples: Samples) -> Finding {
    let (mut values, mut doubt): (Vec<&Value>, _) = (Vec::new(), None);
    for (index, (at, sample)) in samples.iter().enumerate() {
        // What came before the first sample may have come before the window.
        let passed = sample.between.iter().filter(|(gauge, _)| index > 0 && gauge == name);
        for value in passed.map(|(_, value)| Some(value)).chain([sample.gauges.get(name)]) {
            match value {
                Some(value) if values.contains(&value) => {}
                Some(value) if bound.allows(value) => values.push(value),
                None if sample.stale.contains_key(name) => doubt = sample.stale.get(name),
                Some(value) => {
                    return Finding::decided(false, value.to_string())
                        .shown_at(Some(*at), sample.remark.clone());
                }
                None => {
                    let why = sample.blind.as_deref().or(sample.remark.as_deref());
                    let why = why.unwrap_or("the probe did not read it").to_owned();
                    return Finding::decided(false, UNKNOWN.into()).shown_at(Some(*at), Some(why));
                }
            }
        }
    }
    if let Some(why) = doubt {
        return Finding::unsure(format!("not observed: {why}"));
    }
    let numbers = values.iter().filter_map(|value| value.as_number());
    let observed = match (numbers.clone().reduce(f64::min), numbers.reduce(f64::max)) {
        (Some(least), Some(most)) if least < most => format!("{least}..{most}"),
        _ => listed(values.iter().take(5)),
    };
    Finding::decided(true, observed)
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

fn tally(
    Expectation { measure, bound, may_be_empty, .. }: &Expectation,
    samples: Samples,
    end: Moment,
    every: Duration,
) -> Finding {
    let name = if let Measure::Tally(name) = measure { *name } else { "increase" };
    let total = total(*measure, samples);
    let fit = bound.fit(total);
    if fit == Fit::Above {
        let first = samples.iter().find_map(|(at, sample)| {
            let what = sample.seen.iter().find(|(tally, _)| tally == name).map(|(_, what)| what.clone());
            (what.is_some() || sample.rise.is_some()).then_some((*at, what))
        });
        let (at, what) = first.unzip();
        return Finding::decided(false, total.to_string()).shown_at(at, what.flatten());
    }
    if fit == Fit::Within && bound.is_open_above() {
        return Finding::decided(true, total.to_string());
    }
    // Anything else rests on having missed nothing, and only the last sample can vouch for that.
    match samples.last() {
        Some((at, _)) if *at + every < end => Finding::unsure("the probe stopped early"),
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
