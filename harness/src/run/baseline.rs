//! Showing the cluster healthy before the first fault.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use unkind_agent::wait::seconds;
use unkind_core::history::Event;
use unkind_core::judge::{Finding, LEAST_SAMPLES, Record, Status, Window, WindowSearch, missing_ingress};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::metric::{Counted, Measure};
use unkind_core::vocabulary::{Bound, Expectation, Fit, Unit};

use super::recorder::Recorder;
use crate::loading::Plan;

const SHORTEST: Duration = seconds(2);
const WITHIN: Duration = seconds(60);

/// Those of `always`, and how many they are; then those that go without saying.
fn expectations(plan: &Plan) -> Result<(Vec<Expectation>, usize)> {
    let mut expectations: Vec<_> =
        plan.criteria.always.iter().filter(|e| fits_any_window(e)).cloned().collect();
    let from_always = expectations.len();
    for (probe, _) in plan.probes.iter().filter(|(_, spec)| spec.baseline && spec.sends_requests()) {
        expectations.push(no_errors(probe)?);
    }
    Ok((expectations, from_always))
}

/// The first window that can show health. It is over already if the probes have run for long enough.
pub async fn first_window(plan: &Plan, recorder: &Recorder) -> Result<Window> {
    let length = length(plan, &expectations(plan)?.0);
    let start = |record: &Record, now: Moment| {
        let mut firsts = record.series.values().map(|series| series.samples.first());
        // A probe's first sample may count what came before it, so the window begins just after that.
        firsts.try_fold(now.counted_from(Moment(0) + length), |from, first| {
            Some(from.max(first?.0 + Duration::from_micros(1)))
        })
    };
    let from = recorder.poll(start).await?;
    Ok(Window { since: from, from, to: from + length })
}

pub async fn establish(plan: &Plan, recorder: &Recorder) -> Result<()> {
    let (expectations, from_always) = expectations(plan)?;
    let mut search = WindowSearch::new(first_window(plan, recorder).await?, WITHIN, &expectations);
    let examined = recorder.poll(|record, now| search.advance(record, now)).await?;
    if examined.status() == Status::Held {
        recorder.record_at(examined.window.from, Event::Baseline {});
        return Ok(());
    }

    let mut complaints = Vec::new();
    for (index, (expectation, finding)) in expectations.iter().zip(&examined.findings).enumerate() {
        if finding.status != Status::Held {
            let cause = recorder.read(|record| cause(plan, record, &expectation.probe));
            complaints.push(complaint(expectation, finding, cause, index >= from_always));
        }
    }
    bail!("the baseline is not healthy: {}", complaints.join("; "))
}

/// Whether a short window can tell. A count of at least 100 may need the whole run.
fn fits_any_window(Expectation { measure, bound, .. }: &Expectation) -> bool {
    match measure {
        Measure::Gauge(..) => true,
        Measure::Count(_) => bound.is_share() || bound.fit(0.0) == Fit::Within,
        Measure::Latency(_) | Measure::LongestOutage | Measure::Tally(_) | Measure::Conclusion(_) => false,
        Measure::Increase | Measure::Rate | Measure::Quantile(_) => false,
    }
}

fn no_errors(probe: &str) -> Result<Expectation> {
    Ok(Expectation {
        name: format!("{probe}.errors"),
        probe: probe.to_owned(),
        measure: Measure::Count(Counted::Errors),
        bound: Bound::parse("0", Unit::Samples).map_err(|why| anyhow!(why))?,
        may_be_empty: false,
    })
}

/// Long enough for every probe, wherever its ticks fall.
fn length(plan: &Plan, expectations: &[Expectation]) -> Duration {
    let counts = expectations.iter().filter(|expectation| expectation.measure.is_about_requests());
    let requests = counts.filter_map(|expectation| plan.probes.get(&expectation.probe));
    let enough = requests.map(|spec| spec.cadence().every * LEAST_SAMPLES).fold(SHORTEST, Duration::max);
    enough + plan.probes.values().map(|spec| spec.cadence().every).max().unwrap_or_default()
}

/// The mistake in the scenario that would explain an unhealthy probe.
fn cause(plan: &Plan, record: &Record, probe: &str) -> Option<String> {
    let (_, last) = record.series.get(probe)?.samples.last()?;
    if last.vacuous && last.stale.is_empty() {
        return Some(format!("the selector of `{probe}` matches nothing"));
    }
    missing_ingress(&plan.probes.get(probe)?.as_probed(probe), record).or(last.blind.clone())
}

fn complaint(
    expectation: &Expectation,
    finding: &Finding,
    cause: Option<String>,
    is_implied: bool,
) -> String {
    let Expectation { name, probe, bound, .. } = expectation;
    if finding.status == Status::Unsure {
        let cause = cause.filter(|cause| !finding.observed.contains(cause)).map(|cause| format!(": {cause}"));
        return format!("{name}: {}{}", finding.observed, cause.unwrap_or_default());
    }
    let detail = finding.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
    let hint = match (cause, is_implied) {
        (Some(cause), _) => format!(": {cause}"),
        (_, true) => format!(": if `{probe}` is meant to fail at first, give it `baseline: false`"),
        _ => String::new(),
    };
    format!("{name} was {}{detail}, expected {bound}{hint}", finding.observed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_needs_time_is_left_out() {
        let fits = |text| {
            let bound = Bound::parse(text, Unit::Samples).unwrap();
            fits_any_window(&Expectation { bound, ..no_errors("web").unwrap() })
        };
        assert!(fits("0") && fits("..5") && fits("90%.."));
        assert!(!fits("100.."));
    }

    #[test]
    fn a_probes_own_errors_come_with_their_cause_or_else_the_way_out() {
        let finding = Finding {
            status: Status::Failed,
            observed: "20".into(),
            at: None,
            detail: Some("503 ×20".into()),
        };
        assert_eq!(
            complaint(&no_errors("web").unwrap(), &finding, None, true),
            "web.errors was 20 (503 ×20), expected 0: if `web` is meant to fail at first, give it `baseline: false`"
        );
        assert_eq!(
            complaint(&no_errors("web").unwrap(), &finding, Some("no ingress".into()), true),
            "web.errors was 20 (503 ×20), expected 0: no ingress"
        );
    }
}
