//! When a workload did not serve, from a run's samples.

use std::ops::Range;
use std::time::Duration;

use unkind_core::history::Sample;
use unkind_core::judge::Record;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Value;

use super::workload::Workload;

/// Errors this close belong to one outage, in which other replicas may well have answered.
const GAP: Duration = Duration::from_secs(1);

/// How far apart two outages may lie and still be one event.
const NEAR: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub time: Range<Moment>,
    pub failed: usize,
}

impl Outage {
    pub fn is_near(&self, other: &Self) -> bool {
        self.time.start <= other.time.end + NEAR && other.time.start <= self.time.end + NEAR
    }
}

/// Each sample as the time that it stands for.
fn matching(
    record: &Record,
    probe: &str,
    time: &Range<Moment>,
    is_wanted: impl Fn(&Sample) -> bool,
) -> Vec<Range<Moment>> {
    let Some(series) = record.series.get(probe) else { return Vec::new() };
    let wanted = series.between(time.start, time.end).iter().filter(|(_, sample)| is_wanted(sample));
    wanted.map(|(at, _)| *at..*at + series.cadence.every).collect()
}

fn merged(mut failures: Vec<Range<Moment>>) -> Vec<Outage> {
    failures.sort_by_key(|failure| failure.start);
    let mut outages: Vec<Outage> = Vec::new();
    for time in failures {
        match outages.last_mut().filter(|last| time.start <= last.time.end + GAP) {
            Some(last) => (last.time.end, last.failed) = (last.time.end.max(time.end), last.failed + 1),
            None => outages.push(Outage { time, failed: 1 }),
        }
    }
    outages
}

/// By its requests, or where it takes none, by its having no ready pod.
pub fn of(workload: &Workload, record: &Record, time: &Range<Moment>) -> Vec<Outage> {
    if workload.doors.is_empty() {
        let is_down = |sample: &Sample| sample.gauges.get("ready") == Some(&Value::Number(0));
        return merged(matching(record, &workload.pods_probe(), time, is_down));
    }
    let has_failed = |sample: &Sample| sample.reply.is_some_and(|reply| !reply.outcome.is_success());
    merged(
        workload.door_probes().iter().flat_map(|probe| matching(record, probe, time, has_failed)).collect(),
    )
}

pub fn lost_a_pod(workload: &Workload, record: &Record, time: &Range<Moment>) -> bool {
    let counts_one = |sample: &Sample| sample.seen.iter().any(|(tally, _)| tally == "killed");
    !matching(record, &workload.pods_probe(), time, counts_one).is_empty()
}

/// In seconds, and 0 if there is none.
pub fn longest(outages: &[Outage]) -> f64 {
    outages.iter().map(|outage| (outage.time.end - outage.time.start).as_secs_f64()).fold(0.0, f64::max)
}

/// Whether a survey's last requests of this probe all succeeded.
pub fn answers(record: &Record, probe: &str) -> bool {
    let replies = record.series.get(probe).into_iter().flat_map(|series| series.samples.iter().rev());
    let last = Vec::from_iter(replies.filter_map(|(_, sample)| sample.reply).take(5));
    !last.is_empty() && last.iter().all(|reply| reply.outcome.is_success())
}
