//! From windows to steps, and from steps to a run's verdict.

use super::{END, Run, START, bad, good, killing, millis, moment};
use crate::history::{Event, PULSE, PULSE_CADENCE, Sample};
use crate::judge::record::Record;
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass, Reproduced};
use crate::judge::verdict::{Judgement, StepVerdict};
use crate::moment::Moment;
use crate::vocabulary::Release;

const QUIET: &str = "steps: [{for: 2s, expect: {get.errors: 0}}]";
const RECOVERS: &str = "steps: [{within: 3s, for: 2s, expect: {get.errors: 0}}]";

#[track_caller]
fn assert_doubted(judgement: Judgement, why: &str) {
    assert_eq!(judgement.verdict, Inconclusive);
    assert!(judgement.reason.as_ref().unwrap().contains(why), "{:?}", judgement.reason);
}

fn window(judgement: Judgement) -> [Moment; 2] {
    let window = judgement.steps[0].window.unwrap();
    [window.from, window.to]
}

fn trouble() -> Event {
    Event::Trouble { reason: "the engine died".into() }
}

#[test]
fn without_within_the_window_starts_with_the_step() {
    let judgement = Run::healthy().confirmed_at(1500).judged(QUIET);
    assert_eq!((judgement.verdict, judgement.steps[0].recovery), (Pass, None));
    assert_eq!(window(judgement), [moment(START), moment(3000)]);
}

#[test]
fn a_window_lasts_five_seconds_by_default() {
    assert_eq!(window(Run::healthy().judged("steps: [{expect: {get.errors: 0}}]"))[1], moment(6000));
}

#[test]
fn a_window_does_not_close_before_its_fault_took_hold() {
    assert_eq!(Run::showing(bad(), 3500..END).confirmed_at(4000).judged(QUIET).verdict, Fail);
}

#[test]
fn recovery_runs_from_the_confirmed_action_to_the_first_good_window() {
    let judgement = Run::showing(bad(), START..2500).confirmed_at(1500).judged(RECOVERS);
    // The last error is at 2400, and the next candidate starts at 2450.
    assert_eq!((judgement.verdict, judgement.steps[0].recovery), (Pass, Some(millis(950))));
}

#[test]
fn a_window_starts_no_later_than_within_allows() {
    assert_eq!(Run::showing(bad(), START..4000).judged(RECOVERS).verdict, Pass);
    assert_eq!(Run::showing(bad(), START..4100).judged(RECOVERS).verdict, Fail);
}

#[test]
fn all_expectations_of_a_step_share_one_window() {
    let run = Run::showing(bad(), START..3000);
    let both = "steps: [{within: 3s, for: 2s, expect: {get.503: 20, get.ok: 20}}]";
    assert_eq!(run.judged(both).verdict, Fail);
}

#[test]
fn a_step_is_not_failed_if_one_of_its_windows_could_not_be_told() {
    let run = Run::sampled(|at| (at >= 3000).then(bad));
    assert_doubted(run.judged(RECOVERS), "too few samples");
}

#[test]
fn a_failure_names_the_step_the_metric_and_the_first_bad_sample() {
    let judgement = Run::showing(bad(), 2000..2200).judged(QUIET);
    assert_eq!(judgement.reason.unwrap(), "step 1: get.errors was 2, expected 0");
    assert_eq!(judgement.steps[0].checks[0].1.at, Some(moment(2000)));
}

#[test]
fn always_holds_from_the_baseline_to_the_end() {
    let scenario = format!("always: {{get.errors: 0, web.killed: 0}}\n{QUIET}");
    assert_eq!(Run::healthy().judged(&scenario).verdict, Pass);
    for odd in [bad(), killing()] {
        assert_eq!(Run::showing(odd.clone(), 9900..END).judged(&scenario).verdict, Fail);
        let early = Run::showing(odd, 0..500);
        assert_eq!(early.judged(&scenario).verdict, Fail);
        let later = early.without(|event| *event == Event::Baseline {}).with(500, Event::Baseline {});
        assert_eq!(later.judged(&scenario).verdict, Pass);
    }
}

#[test]
fn an_always_about_no_pods_is_not_a_pass() {
    let run = Run::sampled(|_| Some(Sample { vacuous: true, ..good() }));
    for always in ["web.killed: 0", "web.ready: ..5"] {
        assert_doubted(run.judged(&format!("always: {{{always}}}\n{QUIET}")), "matched nothing");
    }
}

#[test]
fn trouble_prevents_a_pass() {
    assert_doubted(Run::healthy().with(5000, trouble()).judged(QUIET), "the engine died");
}

#[test]
fn a_failure_counts_before_trouble_and_not_after_it() {
    let run = Run::showing(bad(), 2000..END);
    assert_eq!(run.clone().with(5000, trouble()).judged(QUIET).verdict, Fail);
    assert_doubted(run.with(1500, trouble()).judged(QUIET), "the engine died");
}

#[test]
fn a_skipped_step_is_reported_and_not_judged() {
    let steps = "steps: [{expect: {get.errors: 0}}, {when: {kubernetes: '>=1.31'}, expect: {get.ok: 0}}]";
    let judgement = Run::healthy().with(END, Event::Skipped { step: 1 }).judged(steps);
    assert_eq!((judgement.verdict, judgement.steps[1].verdict), (Pass, StepVerdict::Skipped));
}

#[test]
fn a_run_that_evaluated_nothing_is_not_a_pass() {
    for steps in ["steps: [{for: 2s}]", "steps: [{when: {kubernetes: 1.31}, expect: {get.errors: 0}}]"] {
        assert_doubted(Run::healthy().judged(steps), "nothing was evaluated");
    }
}

fn bug(versions: &str) -> String {
    format!(
        "steps: [{{expect: {{get.errors: 0}}, broken: {{versions: {versions}, expect: {{get.503: 1..}}}}}}]"
    )
}

#[test]
fn on_a_broken_version_the_symptom_must_show() {
    for versions in ["all", "{kubernetes: '<1.31'}", "{kubernetes: 1.30}"] {
        assert_eq!(Run::showing(bad(), 2000..3000).judged(&bug(versions)).verdict, Reproduced);
        let judgement = Run::healthy().judged(&bug(versions));
        assert_eq!((judgement.verdict, judgement.steps[0].verdict), (Fail, StepVerdict::NotReproduced));
    }
}

#[test]
fn on_any_other_version_the_symptom_is_a_failure() {
    let scenario = bug("{kubernetes: '<1.30'}");
    assert_eq!(Run::showing(bad(), 2000..3000).judged(&scenario).verdict, Fail);
    assert_eq!(Run::healthy().judged(&scenario).verdict, Pass);
}

#[test]
fn a_symptom_is_expected_only_of_the_containerd_that_the_node_reported() {
    let verdict = |containerd: Option<&str>| {
        let versions = Release { kubernetes: "1.30.4".parse().unwrap(), etcd: "3.5.16".parse().unwrap() };
        let containerd = containerd.map(|version| version.parse().unwrap());
        let ready = Event::Ready { versions, models: vec![], warm: false, containerd, image: None };
        Run::showing(bad(), 2000..3000).with(0, ready).judged(&bug("{containerd: '<2.0'}")).verdict
    };
    assert_eq!([Some("1.7.24"), Some("2.2.0"), None].map(verdict), [Reproduced, Fail, Fail]);
}

#[test]
fn a_reproduced_bug_does_not_excuse_another_failure() {
    let scenario = format!("always: {{web.killed: 0}}\n{}", bug("all"));
    let judgement = Run::showing(bad(), 2000..3000).seeing(8050, killing()).judged(&scenario);
    assert_eq!((judgement.verdict, judgement.steps[0].verdict), (Fail, StepVerdict::Reproduced));
}

#[test]
fn a_window_that_was_never_recorded_is_not_a_pass() {
    assert_doubted(Run::sampled(|at| (at < 2000).then(good)).judged(QUIET), "never recorded");
    let ended_early = Run::healthy().without(|event| matches!(event, Event::Ended { .. }));
    assert_doubted(ended_early.with(2000, Event::Ended { step: 0 }).judged(QUIET), "never recorded");
    let unconfirmed = Run::healthy().without(|event| matches!(event, Event::Confirmed { .. }));
    assert_doubted(unconfirmed.judged(QUIET), "never recorded");
}

#[test]
fn a_window_that_was_cut_short_fails_if_no_ending_could_save_it() {
    let verdict =
        |step: &str| Run::showing(bad(), 4000..4100).judged(&format!("steps: [{{{step}}}]")).verdict;
    assert_eq!(verdict("for: 20s, expect: {get.errors: 0}"), Fail);
    assert_eq!(verdict("within: 3s, for: 8s, expect: {get.errors: 0}"), Fail);
    assert_eq!(verdict("within: 4s, for: 8s, expect: {get.errors: 0}"), Inconclusive);
    assert_eq!(verdict("for: 20s, expect: {get.errors: ..1%}"), Inconclusive);
    assert_eq!(verdict("for: 20s, expect: {get.errors: 2..}"), Inconclusive);
}

#[test]
fn a_run_without_a_baseline_is_not_a_pass() {
    assert_doubted(Run::healthy().without(|event| *event == Event::Baseline {}).judged(QUIET), "healthy");
}

#[test]
fn an_unfinished_run_can_fail_but_not_pass() {
    let scenario = format!("always: {{get.errors: 0}}\n{QUIET}");
    let cut = |run: Run| run.without(|event| *event == Event::Finished {}).judged(&scenario);
    assert_doubted(cut(Run::healthy()), "did not finish");
    assert_eq!(cut(Run::showing(bad(), 8000..8100)).verdict, Fail);
}

#[test]
fn fail_outranks_inconclusive_which_outranks_the_green_verdicts() {
    assert!([Pass, Reproduced, Inconclusive, Fail].is_sorted());
    assert!(Reproduced.is_green() && !Inconclusive.is_green());
}

/// With a pulse that is late at these times.
fn starved(run: Run, times: std::ops::Range<u64>) -> Run {
    late_by(400, run, times)
}

fn late_by(lag: u64, run: Run, times: std::ops::Range<u64>) -> Run {
    let (probe, cadence) = (PULSE, PULSE_CADENCE);
    let run = run.with(0, Event::Probing { probe: probe.into(), cadence });
    (0..END).step_by(500).fold(run, |run, at| {
        let sample = Sample { lag: millis(if times.contains(&at) { lag } else { 10 }), ..Sample::default() };
        run.with(at, Event::Sample { probe: probe.into(), sample })
    })
}

#[test]
fn errors_in_a_starved_cluster_neither_fail_nor_pass_a_step() {
    let erring = || Run::showing(bad(), 1500..2500);
    for (expect, unstarved) in [("get.errors: 0", Fail), ("get.errors: 1..", Pass)] {
        assert_eq!(starved(erring(), 1500..2500).verdict(expect), Inconclusive);
        assert_eq!(starved(erring(), 1500..2000).verdict(expect), unstarved, "one late beat");
        assert_eq!(starved(erring(), 5000..9000).verdict(expect), unstarved, "outside the window");
    }
    assert_eq!(starved(Run::healthy(), 1500..2500).verdict("get.errors: 0"), Pass);
}

#[test]
fn a_sluggish_pulse_casts_doubt_only_on_a_failure_near_it() {
    let judged = |times, expect: &str| {
        let run = late_by(150, Run::showing(bad(), 1500..2500), times);
        run.judged(&format!("steps: [{{for: 6s, expect: {{{expect}}}}}]")).verdict
    };
    assert_eq!(judged(1500..2500, "get.errors: 0"), Inconclusive);
    assert_eq!(judged(5000..6000, "get.errors: 0"), Fail);
    assert_eq!(judged(1500..2500, "get.errors: 1.."), Pass);
}

#[test]
fn two_slow_beats_cast_doubt_on_a_gauge_that_was_unread_but_not_on_a_wrong_one() {
    let judged = |sample: &Sample, slow| {
        late_by(70, Run::showing(sample.clone(), 1500..1800), slow).verdict("web.ready: 2")
    };
    let (unread, mut wrong) = (Sample::default(), good());
    wrong.set("ready", 1i64);
    assert_eq!(judged(&unread, 1500..2500), Inconclusive);
    assert_eq!(judged(&unread, 1500..2000), Fail, "one slow beat");
    assert_eq!(judged(&unread, 5000..6000), Fail, "too far off");
    assert_eq!(judged(&wrong, 1500..2500), Fail);
}

#[test]
fn a_pulse_that_stays_slow_casts_doubt_only_on_a_failure() {
    let judged = |lag, times, step: &str| {
        let run = late_by(lag, Run::showing(bad(), 1500..2500), times);
        run.judged(&format!("steps: [{{{step}}}]")).verdict
    };
    let failing = "for: 6s, expect: {get.errors: 0}";
    assert_eq!(judged(70, 0..END, failing), Inconclusive);
    assert_eq!(judged(70, 0..3000, failing), Fail, "half of the window");
    assert_eq!(judged(40, 0..END, failing), Inconclusive, "a quarter of a core");
    assert_eq!(judged(25, 0..END, failing), Fail);
    assert_eq!(judged(70, 0..END, "for: 2s, expect: {get.errors: 0}"), Fail, "too few beats");
    assert_eq!(judged(70, 0..END, "for: 6s, expect: {get.errors: 1..}"), Pass);
}

#[test]
fn a_slow_stretch_casts_doubt_on_a_failure_inside_it_however_long_the_window() {
    let judged = |failing| {
        let run = late_by(70, Run::showing(bad(), failing), 1000..5000);
        run.judged("always: {get.errors: 0}\nsteps: [{for: 2s, expect: {web.killed: 0}}]").verdict
    };
    assert_eq!([judged(2000..2500), judged(4500..5000)], [Inconclusive; 2]);
    assert_eq!(judged(8000..8500), Fail);
}

#[test]
fn starvation_while_a_windows_last_request_waits_casts_doubt_on_its_failure() {
    let judged = |times| late_by(150, Run::showing(bad(), 2800..3000), times).verdict("get.errors: 0");
    assert_eq!(judged(3000..4000), Inconclusive);
    assert_eq!(judged(4000..5000), Fail, "its time had run out by then");
}

#[test]
fn a_live_record_keeps_only_the_latest_samples_of_a_probe_that_its_step_does_not_ask_about() {
    let mut record = Record::default();
    record.focus(moment(0), ["get".to_owned()].into());
    Run::healthy().0.into_iter().for_each(|event| record.absorb(event));
    assert_eq!(["get", "web"].map(|probe| record.series[probe].samples.len()), [100, 20]);
}

#[test]
fn conditions_go_by_the_version_in_a_node_image() {
    let steps = "steps: [{when: {kubernetes: 1.30}, for: 2s, expect: {get.errors: 0}}]";
    let verdict = |image: Option<&str>| {
        let versions = Release { kubernetes: "1.34.3".parse().unwrap(), etcd: "3.5.16".parse().unwrap() };
        let image = image.map(|version| version.parse().unwrap());
        let ready = Event::Ready { versions, models: vec![], warm: false, containerd: None, image };
        Run::healthy().with(0, ready).judged(steps).steps[0].verdict
    };
    assert_eq!([verdict(None), verdict(Some("1.34.3"))], [StepVerdict::Pass, StepVerdict::Skipped]);
}

#[test]
fn a_step_in_which_a_fault_lapsed_neither_passes_nor_fails() {
    for expect in ["get.errors: 0", "get.errors: 100%"] {
        let run = Run::healthy().with(3100, Event::Lapsed { step: 0 });
        let steps = format!("steps: [{{for: 2s, expect: {{{expect}}}}}]");
        assert_eq!(run.judged(&steps).verdict, Inconclusive, "{expect}");
    }
}

#[test]
fn a_probe_that_was_away_or_stale_vouches_for_nothing() {
    let verdict = |sample, expect| {
        let steps = format!("steps: [{{for: 2s, expect: {{{expect}}}}}]");
        Run::showing(sample, 2500..3500).judged(&steps).verdict
    };
    for expect in ["get.errors: 0", "web.ready: 2", "web.killed: 0"] {
        assert_eq!(verdict(Sample::away(), expect), Inconclusive, "{expect}");
    }
    let stale = Sample { stale: [("killed".into(), "behind".into())].into(), ..good() };
    assert_eq!(verdict(stale.clone(), "web.killed: 0"), Inconclusive);
    assert_eq!(verdict(stale, "web.restarted: 0"), Pass);
    let unread = Sample { stale: [("ready".into(), "no answer".into())].into(), ..Sample::default() };
    assert_eq!(verdict(unread, "web.ready: 2"), Inconclusive);
}
