//! The reports as people and other programs see them.

use unkind_core::judge::{Status, StepVerdict, Verdict};

use super::fixtures::run;
use super::plain::verdict_text;
use super::run::{Check, RunReport, Seconds, StepReport};
use super::suite::Report;
use super::{junit, markdown};

fn suite() -> Report {
    let check = |status, observed: &str| Check {
        step: "heal".into(),
        position: 0,
        metric: "site.errors".into(),
        expected: "0".into(),
        observed: observed.into(),
        ok: status == Status::Held,
        status,
        at: Some(31.5),
        detail: (status == Status::Failed).then(|| "200 ×47, 503 ×3".into()),
    };
    let begun = |kubernetes, verdict| RunReport {
        command: format!("unkind run split --kubernetes {kubernetes}"),
        seconds: Seconds { ready: Some(12.3), total: 45.6 },
        ..run(kubernetes, verdict, 2.5)
    };
    let passed = RunReport {
        checks: vec![check(Status::Held, "0")],
        warnings: vec!["the probe `web` never matched anything".into()],
        notes: vec!["the Ingress default/web has the class `nginx`".into()],
        ..begun("1.34.3", Verdict::Pass)
    };
    let reason = Some("heal: site.errors was 3, expected 0".to_owned());
    let mut failed = RunReport {
        checks: vec![check(Status::Failed, "3")],
        reason: reason.clone(),
        ..begun("1.30.3", Verdict::Fail)
    };
    failed.steps[0] =
        StepReport { verdict: StepVerdict::Fail, reason, recovery: None, ..failed.steps[0].clone() };
    Report::new(vec![passed, failed], None, 3)
}

#[test]
fn terminal() {
    let suite = suite();
    let verdicts: String = suite.runs.iter().map(|run| verdict_text(run, false)).collect();
    insta::assert_snapshot!(format!("{verdicts}\n{}", suite.summary()));
}

#[test]
fn junit() {
    insta::assert_snapshot!(junit::render(&suite()).unwrap());
}

#[test]
fn markdown() {
    insta::assert_snapshot!(markdown::render(&suite()));
}

#[test]
fn only_a_heal_that_shows_no_symptom_is_a_recovery() {
    let words = [(StepVerdict::Pass, true), (StepVerdict::Pass, false), (StepVerdict::Reproduced, true)]
        .map(|(verdict, heals)| super::run::timing(2.0, verdict, heals, false));
    assert_eq!(words, ["recovered in 2s", "held after 2s", "the symptom showed after 2s"]);
}
