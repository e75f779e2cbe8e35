//! `within` after a fault, which may bite late or never.

use std::ops::Range;

use proptest::prelude::*;

use super::properties::live;
use super::{END, EVERY, Run, START, bad, good, killing, millis, plan};
use crate::history::{Event, Reply, Sample};
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass};
use crate::judge::verdict::{Judgement, StepVerdict};
use crate::seeded;
use crate::vocabulary::Outcome;

/// When `within` runs out for an action that is confirmed at `START`.
const DEADLINE: u64 = START + 6000;

fn step(expect: &str) -> String {
    format!("steps: [{{do: {{kill: etcd}}, within: 6s, for: 2s, expect: {{{expect}}}}}]")
}

fn after_outage(times: Range<u64>) -> Judgement {
    Run::showing(bad(), times).judged(&step("get.errors: 0"))
}

#[test]
fn a_window_from_before_the_fault_bites_is_no_recovery() {
    assert_eq!(after_outage(5000..END).verdict, Fail);
    let late = after_outage(5000..6000);
    assert_eq!((late.verdict, late.steps[0].recovery), (Pass, Some(millis(4950))));
    assert!(!late.steps[0].undisturbed && after_outage(0..0).steps[0].undisturbed);
}

#[test]
fn every_kind_of_metric_is_watched() {
    let mut broken = killing();
    broken.reply = bad().reply.map(|reply| Reply { took: millis(900), ..reply });
    broken.set("ready", 0i64);
    let requests = ["get.ok: 15..", "get.ok: 90%..", "get.p50: ..100ms", "get.longest-outage: ..1s"];
    for expect in requests.into_iter().chain(["web.ready: 2", "web.killed: 0"]) {
        assert_eq!(Run::showing(broken.clone(), 5000..END).judged(&step(expect)).verdict, Fail, "{expect}");
        assert!(Run::healthy().judged(&step(expect)).steps[0].undisturbed, "{expect}");
    }
}

#[test]
fn one_slow_reply_before_the_step_is_not_a_slow_median() {
    let slow = Sample::replied(Outcome::Status(200), millis(300));
    let run = Run::sampled(|at| Some(if at == 500 || at >= START { slow.clone() } else { good() }));
    let judgement = run.judged(&step("get.p50: 200ms..400ms"));
    assert_eq!((judgement.verdict, judgement.steps[0].undisturbed), (Pass, false));
}

#[test]
fn a_recovery_just_before_the_step_does_not_end_the_watch() {
    let run = Run::sampled(|at| Some(if (800..5000).contains(&at) { good() } else { bad() }));
    assert_eq!(run.judged(&step("get.errors: 0")).verdict, Fail);
}

#[test]
fn a_break_while_the_action_is_under_way_ends_the_watch() {
    let judgement = Run::showing(bad(), 1200..1500).confirmed_at(2010).judged(&step("get.errors: 0"));
    assert_eq!((judgement.steps[0].recovery, judgement.steps[0].undisturbed), (Some(millis(0)), false));
}

#[test]
fn a_break_before_the_cue_does_not() {
    let run = Run::sampled(|at| Some(if at == 1200 || at >= 6000 { bad() } else { good() }));
    let run = run.with(1900, Event::Cued { step: 0 }).confirmed_at(2000);
    assert_eq!(run.judged(&step("get.errors: 0")).verdict, Fail);
}

#[test]
fn a_watch_that_was_blind_for_a_while_is_not_called_undisturbed() {
    let judgement = Run::sampled(|at| (at != 2000).then(good)).judged(&step("get.errors: 0"));
    assert_eq!((judgement.verdict, judgement.steps[0].undisturbed), (Pass, false));
}

#[test]
fn a_steady_share_is_found() {
    let run = Run::sampled(|at| Some(if at >= 2000 && at % 300 == 0 { bad() } else { good() }));
    assert_eq!(run.judged(&step("get.errors: 20%..45%")).verdict, Pass);
}

#[test]
fn an_older_run_keeps_its_pass_unless_it_recorded_the_opposite() {
    let verdict = |watchful, finished| {
        let run = Run::showing(bad(), 3100..END).begun(|begin| begin.watchful = watchful);
        let run = run.without(|event| matches!(event, Event::Ended { .. } | Event::Finished {}));
        let run = run.with(3200, Event::Ended { step: 0 }).with(finished, Event::Finished {});
        run.judged(&step("get.errors: 0")).verdict
    };
    assert_eq!([verdict(false, 3200), verdict(false, END), verdict(true, 3200)], [Pass, Fail, Inconclusive]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_outage_of_any_start_and_length_gets_its_true_verdict(first in 0..END / EVERY, count in 1..END / EVERY) {
        let times = first * EVERY..(first + count) * EVERY;
        let run = Run::showing(bad(), times.clone());
        let outlasts_within = times.start < DEADLINE && times.end > DEADLINE;
        let judged = live(&run, &plan(&step("get.errors: 0")));
        prop_assert_eq!(judged.verdict, if outlasts_within { StepVerdict::Fail } else { StepVerdict::Pass });
        prop_assert_eq!(judged.undisturbed, times.end < START || times.start >= DEADLINE);

        prop_assert_eq!(live(&run, &plan(&step("get.errors: 20%..45%"))).verdict, StepVerdict::Fail);
    }
}
