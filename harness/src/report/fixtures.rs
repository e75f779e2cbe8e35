//! Runs for the tests of this module.

use unkind_core::judge::{Record, Status, StepVerdict, Verdict};
use unkind_core::vocabulary::Release;

use super::run::{Check, RunReport, StepReport};

/// A run on this Kubernetes with one step, which recovered in `recovery` seconds.
pub fn run(kubernetes: &str, verdict: Verdict, recovery: f64) -> RunReport {
    let release = Release { kubernetes: kubernetes.parse().unwrap(), etcd: "3.5.16".parse().unwrap() };
    let step = StepReport {
        step: "heal".into(),
        verdict: StepVerdict::Pass,
        reason: None,
        seconds: None,
        recovery: Some(recovery),
        heals: true,
        undisturbed: false,
    };
    let empty = RunReport::new("split", None, &Record::default());
    RunReport { verdict, reason: None, asked: Some(release), steps: vec![step], ..empty }
}

/// A failed run in which every text tries to be markup.
pub fn awkward() -> RunReport {
    let text = || "<script>|\x1b[2J\u{ffff}".to_owned();
    let check = Check {
        step: text(),
        position: 0,
        metric: text(),
        expected: text(),
        observed: text(),
        ok: false,
        status: Status::Failed,
        at: Some(1.0),
        detail: Some(text()),
    };
    let verdict = StepVerdict::Fail;
    RunReport {
        scenario: text(),
        about: text(),
        command: text(),
        reason: Some(text()),
        warnings: vec![text() + "!"],
        notes: vec![text() + "?"],
        models: vec!["cilium".into()],
        steps: vec![StepReport {
            step: text(),
            verdict,
            reason: Some(text()),
            seconds: None,
            recovery: None,
            heals: false,
            undisturbed: false,
        }],
        checks: vec![check],
        ..run("1.34.3", Verdict::Fail, 0.0)
    }
}

pub fn assert_harmless(report: &str) {
    assert!(!report.contains(['\x1b', '\u{ffff}']), "{report}");
    assert!(report.contains("cilium is a model"), "{report}");
}
