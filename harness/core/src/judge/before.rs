//! Whether an expectation held already when a step began to act.

use std::time::Duration;

use super::finding::{Status, Window};
use super::measure::{at_percentile, measure as measured};
use super::record::Series;
use super::seen::Seen;
use super::summary::Summariser;
use crate::history::Reply;
use crate::moment::Moment;
use crate::vocabulary::metric::Measure;
use crate::vocabulary::{Expectation, Fit, Outcome};

/// Errs towards yes, which only makes the step watch for longer. `length` is that of its window.
pub fn held(expectation: &Expectation, series: &Series, moment: Moment, length: Duration) -> bool {
    let Expectation { measure, bound, .. } = expectation;
    let fits = |value| bound.fit(value) == Fit::Within;
    let recent = series.just_before(moment);
    let replies: Vec<Reply> = recent.iter().filter_map(|(_, sample)| sample.reply).collect();
    match measure {
        Measure::Count(counted) => {
            let whole = if bound.is_share() { 100.0 } else { length.div_duration_f64(series.cadence.every) };
            let would_fit = |replies: &[Reply]| {
                let hits = replies.iter().filter(|reply| counted.includes(reply.outcome)).count();
                fits((whole * hits as f64 / replies.len() as f64).round())
            };
            // The last reply alone shows a recovery that has only just come.
            replies.last().is_some_and(|last| would_fit(&[*last]) || would_fit(&replies))
        }
        Measure::Latency(percentile) => {
            let is_fit = |reply: &Reply| reply.outcome != Outcome::Timeout && fits(reply.took.as_secs_f64());
            replies.last().is_some_and(is_fit)
                || at_percentile(replies, *percentile).as_ref().is_some_and(is_fit)
        }
        Measure::LongestOutage => fits(0.0) && replies.last().is_some_and(|last| last.outcome.is_success()),
        Measure::Gauge(name, _) => {
            let latest = recent.last().and_then(|(_, sample)| sample.gauges.get(*name));
            latest.is_some_and(|value| bound.allows(value))
        }
        Measure::Conclusion(conclusion) => {
            let latest = recent.last().and_then(|(_, sample)| sample.gauges.get(conclusion.name()));
            latest.is_none_or(|value| bound.allows(value))
        }
        Measure::Tally(_) | Measure::Increase => fits(0.0),
        Measure::Rate | Measure::Quantile(_) => {
            let from = recent.iter().map(|(at, _)| *at).find(|at| *at + length >= moment).unwrap_or(moment);
            let by = Summariser { expectation: Some(expectation), every: series.cadence.every };
            let (window, summary) =
                (Window { since: from, from, to: moment }, &by.all(series.between(from, moment)));
            measured(expectation, &Seen { series, window, summary, is_worded: false }).status
                != Status::Failed
        }
    }
}
