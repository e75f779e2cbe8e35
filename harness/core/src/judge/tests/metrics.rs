//! Each kind of metric, over the window from 1000 to 3000.

use super::{Run, answer, bad, good, killing, millis};
use crate::history::Sample;
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass};
use crate::vocabulary::{Outcome, Value};

#[test]
fn a_window_holds_its_start_and_not_its_end() {
    for (at, verdict) in [(900, Pass), (1000, Fail), (2900, Fail), (3000, Pass)] {
        assert_eq!(Run::showing(bad(), at..at + 1).verdict("get.errors: 0"), verdict, "{at}");
    }
}

#[test]
fn a_count_is_of_the_outcome_that_it_names() {
    let run = Run::showing(bad(), 1000..1300);
    assert_eq!(run.verdict("get.503: 3, get.5xx: 3, get.errors: 3, get.ok: 17, get.404: 0"), Pass);
    assert_eq!(run.verdict("get.503: ..2"), Fail);
    assert_eq!(run.verdict("get.503: 4.."), Fail);
}

#[test]
fn errors_are_everything_but_success() {
    for outcome in [Outcome::Timeout, Outcome::Refused, Outcome::Reset, Outcome::Status(404)] {
        assert_eq!(Run::showing(answer(outcome), 2000..2100).verdict("get.errors: 1"), Pass, "{outcome}");
    }
    assert_eq!(Run::showing(answer(Outcome::Empty), 2000..2100).verdict("get.errors: 0"), Pass);
}

#[test]
fn a_share_includes_both_ends_of_its_range() {
    let run = Run::showing(bad(), 1000..1500);
    for (bound, verdict) in [("25%..50%", Pass), ("10%..25%", Pass), ("26%..", Fail), ("..24%", Fail)] {
        assert_eq!(run.verdict(&format!("get.errors: {bound}")), verdict, "{bound}");
    }
}

#[test]
fn a_share_is_of_the_samples_scheduled() {
    let run = Run::sampled(|at| (!(1500..2900).contains(&at)).then(bad));
    let judgement = run.judged("steps: [{for: 2s, expect: {get.errors: ..10%}}]");
    assert_eq!(judgement.steps[0].checks[0].1.observed, "30% (6 of 20)");
}

#[test]
fn a_missing_sample_prevents_a_pass_but_not_a_certain_failure() {
    let missing_one = |sample: fn() -> Sample| Run::sampled(|at| (at != 2000).then(sample));
    for expect in ["get.errors: 0", "get.errors: 1..", "get.p99: ..1s", "web.ready: 2"] {
        assert_eq!(missing_one(good).verdict(expect), Inconclusive, "{expect}");
    }
    assert_eq!(missing_one(bad).verdict("get.errors: 0"), Fail);
}

#[test]
fn a_percentile_is_the_sample_at_its_rank() {
    let run = Run::showing(Sample::replied(Outcome::Ok, millis(800)), 1000..1200);
    assert_eq!(run.verdict("get.p50: 10ms, get.p90: 10ms, get.p95: 800ms, get.max: 800ms"), Pass);
    assert_eq!(run.verdict("get.p99: ..500ms"), Fail);
}

#[test]
fn a_time_out_is_slower_than_any_upper_bound() {
    let run = Run::showing(Sample::replied(Outcome::Timeout, millis(1000)), 1000..1200);
    assert_eq!(run.verdict("get.p90: ..2s"), Pass);
    assert_eq!(run.verdict("get.p99: ..2s"), Fail);
    assert_eq!(run.verdict("get.max: 500ms..2s"), Fail);
    assert_eq!(run.verdict("get.p99: 500ms.."), Pass);
    assert_eq!(run.verdict("get.p99: 2s.."), Inconclusive);
}

#[test]
fn one_success_ends_an_outage() {
    let run = Run::sampled(|at| Some(if (1200..2100).contains(&at) && at != 1500 { bad() } else { good() }));
    assert_eq!(run.verdict("get.longest-outage: 500ms"), Pass);
    assert_eq!(run.verdict("get.longest-outage: ..400ms"), Fail);
}

#[test]
fn a_gauge_must_hold_at_every_sample() {
    let mut dip = good();
    dip.set("ready", 1i64);
    let run = Run::showing(dip, 2000..2100);
    assert_eq!(run.verdict("web.ready: 2"), Fail);
    assert_eq!(run.verdict("web.ready: 1..2, pod.value: Running"), Pass);
    assert_eq!(run.verdict("pod.value: running"), Fail);
}

#[test]
fn an_empty_value_is_shown_in_quotes() {
    let mut empty = good();
    empty.set("value", String::new());
    let judgement =
        Run::showing(empty, 2000..2100).judged("steps: [{for: 2s, expect: {pod.value: Running}}]");
    assert_eq!(judgement.steps[0].checks[0].1.observed, r#""""#);
}

#[test]
fn an_unknown_gauge_satisfies_no_bound() {
    let run = Run::showing(Sample::blind("no answer"), 2000..2100);
    for expect in ["web.ready: 2", "web.ready: ..9", "pod.value: Running"] {
        assert_eq!(run.verdict(expect), Fail, "{expect}");
    }
}

#[test]
fn a_value_between_two_samples_counts_if_both_are_in_the_window() {
    let dipped = Sample { between: vec![("ready".into(), Value::Number(0))], ..good() };
    assert_eq!(Run::showing(dipped.clone(), 1100..1200).verdict("web.ready: 2"), Fail);
    assert_eq!(Run::showing(dipped, 1000..1100).verdict("web.ready: 2"), Pass);
}

#[test]
fn a_tally_counts_from_the_start_of_its_step() {
    let step = "steps: [{within: 1s, for: 2s, expect: {web.killed: 0}}]";
    let killed_at = |at: u64| Run::showing(killing(), at..at + 1).confirmed_at(2000).judged(step).verdict;
    assert_eq!(killed_at(900), Pass);
    assert_eq!(killed_at(1100), Fail);
}

#[test]
fn a_blind_tally_is_in_doubt_until_a_sample_catches_up() {
    let blind = |times| Run::showing(Sample::blind("no answer"), times).verdict("web.killed: 0");
    assert_eq!(blind(2000..4000), Inconclusive);
    assert_eq!(blind(2000..2500), Pass);
}

#[test]
fn what_a_tally_saw_before_going_blind_still_counts() {
    let run = Run::showing(Sample::blind("no answer"), 2000..4000).seeing(1550, killing());
    assert_eq!(run.verdict("web.killed: 0"), Fail);
    assert_eq!(run.verdict("web.killed: 1.."), Pass);
    assert_eq!(run.verdict("web.killed: 1"), Inconclusive);
}

#[test]
fn a_tally_of_no_pods_is_not_a_pass() {
    let run = Run::sampled(|_| Some(Sample { vacuous: true, ..good() }));
    assert_eq!(run.verdict("web.killed: 0"), Inconclusive);
}

#[test]
fn a_starved_probe_gives_neither_pass_nor_fail() {
    let late = |sample, lag, times| Run::showing(Sample { lag: millis(lag), ..sample }, times);
    for (sample, unstarved) in [(good(), Pass), (bad(), Fail)] {
        assert_eq!(late(sample.clone(), 1000, 2000..2100).verdict("get.errors: 0"), Inconclusive);
        assert_eq!(late(sample.clone(), 300, 2000..2300).verdict("get.errors: 0"), Inconclusive);
        assert_eq!(late(sample, 300, 2000..2200).verdict("get.errors: 0"), unstarved);
    }
}

#[test]
fn starvation_does_not_hide_what_was_seen() {
    let run = Run::showing(Sample { lag: millis(1000), ..bad() }, 2000..2200);
    let reason = run.judged("steps: [{for: 2s, expect: {get.errors: 0}}]").reason.unwrap();
    assert!(reason.contains("starved") && reason.ends_with("it was 2 (200 ×18, 503 ×2)"), "{reason}");
}

#[test]
fn an_unknown_gauge_says_why() {
    let run = Run::showing(Sample::blind("no answer"), 2000..2100);
    let reason = run.judged("steps: [{for: 2s, expect: {web.ready: 2}}]").reason.unwrap();
    assert_eq!(reason, "step 1: web.ready was unknown (no answer), expected 2");
}
