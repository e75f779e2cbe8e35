//! What changed since an earlier report.

use std::fmt;

use serde::{Deserialize, Serialize};
use unkind_core::judge::{StepVerdict, Verdict};

use super::repeats::Repeats;
use super::run::RunReport;
use super::text::seconds;

/// A recovery is slower only if it passes both, since short ones vary much and long ones by seconds.
const SLOWER_TIMES: f64 = 1.25;
const SLOWER_SECONDS: f64 = 1.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Change {
    Verdict { run: String, was: Verdict, now: Verdict },
    Slower { run: String, step: String, was: f64, now: f64 },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Verdict { run, was, now } => write!(f, "{run}: was {was}, now {now}"),
            Self::Slower { run, step, was, now } => {
                write!(f, "{run}: {step} recovered slower, in {} against {}", seconds(*now), seconds(*was))
            }
        }
    }
}

pub fn changes(baseline: &[Repeats], current: &[Repeats]) -> Vec<Change> {
    let mut changes = Vec::new();
    for after in current {
        let run = after.worst.title();
        let same = baseline.iter().find(|before| before.worst.title() == run);
        let patched = || baseline.iter().find(|before| differ_by_patch(before.worst, after.worst));
        let Some(before) = same.or_else(patched) else { continue };
        let (was, now) = (before.worst.verdict, after.worst.verdict);
        if was != now {
            changes.push(Change::Verdict { run: run.clone(), was, now });
        }
        for step in after.worst.steps.iter().map(|step| &step.step) {
            if let Some((was, now)) = median_recovery(before, step).zip(median_recovery(after, step))
                && now > was * SLOWER_TIMES
                && now > was + SLOWER_SECONDS
            {
                changes.push(Change::Slower { run: run.clone(), step: step.clone(), was, now });
            }
        }
    }
    changes
}

/// A minor version means its newest patch, which moves from one night to the next.
fn differ_by_patch(a: &RunReport, b: &RunReport) -> bool {
    let minors = |run: &RunReport| {
        run.release().map(|release| [&release.kubernetes, &release.etcd].map(|v| (v.major, v.minor)))
    };
    (&a.scenario, &a.params, a.without_faults, minors(a))
        == (&b.scenario, &b.params, b.without_faults, minors(b))
}

fn median_recovery(repeats: &Repeats, title: &str) -> Option<f64> {
    let steps = repeats.runs.iter().flat_map(|run| &run.steps).filter(|step| step.step == title);
    let mut times: Vec<f64> = steps
        .filter(|step| step.verdict != StepVerdict::Reproduced)
        .filter_map(|step| step.recovery)
        .collect();
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::fixtures::run;
    use crate::report::suite::Report;

    fn count(before: RunReport, after: RunReport) -> usize {
        let [before, after] = [before, after].map(|run| Report::new(vec![run], None, 1));
        changes(&before.repeats(), &after.repeats()).len()
    }

    #[test]
    fn slower_takes_both_a_quarter_and_a_second() {
        let slower = |was, now| count(run("1.34.3", Verdict::Pass, was), run("1.34.3", Verdict::Pass, now));
        assert_eq!([slower(0.1, 0.9), slower(20.0, 24.0), slower(9.0, 4.0), slower(4.0, 5.5)], [0, 0, 0, 1]);
    }

    #[test]
    fn verdicts_are_compared_across_patches_but_not_minors() {
        let changed = |version| count(run("1.34.3", Verdict::Pass, 1.0), run(version, Verdict::Fail, 1.0));
        assert_eq!([changed("1.34.3"), changed("1.34.4"), changed("1.35.0")], [1, 1, 0]);
    }
}
