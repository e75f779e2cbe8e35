//! Warnings that only a run can give, and `--strict`.

use super::reader::criteria;
use super::{END, HEAD, Run, answer, bad, good};
use crate::history::{Event, Sample};
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass};
use crate::vocabulary::Outcome;

const QUIET: &str = "steps: [{for: 2s, expect: {get.errors: 0}}]";

#[test]
fn a_probe_that_never_matched_is_named_with_the_nearest_name() {
    let nearest = Event::Nearest { probe: "web".into(), name: "app=shop".into() };
    for empty in [Sample { vacuous: true, ..good() }, Sample { unmatched: true, ..good() }] {
        let judgement = Run::showing(empty.clone(), 0..END).with(END, nearest.clone()).judged(QUIET);
        assert_eq!(judgement.verdict, Pass);
        assert_eq!(judgement.warnings[1], "the probe `web` never matched anything; did you mean `app=shop`?");
        assert!(Run::showing(empty, 0..5000).judged(QUIET).warnings.is_empty());
    }
}

#[test]
fn a_probe_that_could_not_look_says_why() {
    let judgement =
        Run::showing(Sample { vacuous: true, ..Sample::blind("give `port`") }, 0..END).judged(QUIET);
    assert_eq!(judgement.warnings[1], "the probe `web` never matched anything; give `port`");
}

#[test]
fn a_probe_that_may_be_empty_raises_no_warning_and_no_doubt() {
    let probes = "probes: {web: {pods: app=web, may-be-empty: true}}";
    let plan = criteria(&format!("version: 1\n{probes}\nalways: {{web.killed: 0}}\nsteps: [{{for: 1s}}]"));
    let judgement = Run::showing(Sample { vacuous: true, ..good() }, 0..END).judged_by(&plan);
    assert_eq!((judgement.verdict, judgement.warnings), (Pass, vec![]));
}

#[test]
fn an_ingress_that_never_answered_is_named() {
    let plan =
        criteria(&format!("{}{QUIET}", HEAD.replace("api: {get: configmap/site}", "http: {ingress: /}")));
    let warnings = |sample| Run::showing(sample, 0..END).judged_by(&plan).warnings;
    assert!(warnings(answer(Outcome::Refused))[0].contains("addon: ingress"));
    assert!(warnings(bad()).is_empty());
}

#[test]
fn under_strict_a_warning_makes_a_green_run_inconclusive_and_leaves_a_failure() {
    let slow = "steps: [{do: {kill: etcd}, for: 2s, expect: {get.errors: 0}}]";
    let strict =
        |run: Run, confirmed| run.begun(|begin| begin.strict = true).confirmed_at(confirmed).judged(slow);
    assert_eq!(strict(Run::healthy(), 2000).verdict, Pass);
    let judgement = strict(Run::healthy(), 2100);
    assert_eq!(judgement.verdict, Inconclusive);
    assert!(judgement.reason.unwrap().contains("less than half"));
    assert_eq!(strict(Run::showing(bad(), 2000..END), 2100).verdict, Fail);
}

#[test]
fn a_run_that_skipped_every_step_is_not_a_pass() {
    let judgement =
        Run::healthy().judged("always: {get.errors: 0}\nsteps: [{when: {kubernetes: 1.31}, for: 1s}]");
    assert_eq!(
        (judgement.verdict, judgement.reason.unwrap().as_str()),
        (Inconclusive, "every step was skipped")
    );
}
