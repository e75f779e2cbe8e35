//! What holds of every history.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{END, EVERY, Run, START, bad, good, killing, millis, plan};
use crate::history::{HISTORY_FORMAT, Sample, as_line, parse_line};
use crate::judge::record::{LEAST_SAMPLES, Record};
use crate::judge::search::WindowSearch;
use crate::judge::verdict::{Judged, Verdict};
use crate::judge::weighing::{conclude, judge};
use crate::seeded;
use crate::vocabulary::Criteria;

const REQUEST_BOUNDS: &[&str] =
    &["get.errors: 0", "get.errors: ..20%", "get.ok: 1..", "get.p99: ..1s", "get.longest-outage: ..1s"];
const OTHER_BOUNDS: &[&str] = &["web.ready: 2", "web.killed: 0", "web.killed: 1.."];
const UPPER_BOUNDS: &[&str] =
    &["get.errors: 0", "get.503: ..2", "get.errors: ..10%", "get.longest-outage: ..100ms", "web.killed: 0"];

/// A fixed window, the first that fits, and one that waits for a fault to bite.
const SEARCHES: &[&str] = &["", "within: 3s, ", "do: {kill: etcd}, within: 3s, "];

fn one_step(expect: &str, search: &str) -> Criteria {
    plan(&format!("steps: [{{{search}for: 2s, expect: {{{expect}}}}}]"))
}

/// Runs that range from flawless to badly disturbed.
fn runs() -> impl Strategy<Value = Run> {
    let late = Sample { lag: millis(1000), ..good() };
    let odd = select(vec![
        Some(bad()),
        Some(bad()),
        Some(bad()),
        Some(killing()),
        Some(Sample::blind("no answer")),
        Some(late),
        None,
    ]);
    (vec((0..END / EVERY, odd), 0..30), START..2 * START).prop_map(|(oddities, confirmed)| {
        let oddity = |at| oddities.iter().find(|(tick, _)| tick * EVERY == at);
        let run = Run::sampled(|at| oddity(at).map_or(Some(good()), |(_, sample)| sample.clone()));
        run.confirmed_at(confirmed)
    })
}

fn save(run: &Run) -> Vec<u8> {
    run.0.iter().flat_map(|event| as_line(event).unwrap()).collect()
}

fn read(saved: &[u8]) -> anyhow::Result<Record> {
    let mut record = Record::default();
    for (line, number) in saved.split_inclusive(|byte| *byte == b'\n').zip(1..) {
        parse_line("test", number, line)?.into_iter().for_each(|event| record.absorb(event));
    }
    Ok(record)
}

/// Judges the first step as a run does: as soon as it can, keeping only what it needs.
pub fn live(run: &Run, plan: &Criteria) -> Judged {
    let step = &plan.steps[0];
    let (mut record, mut search) = (Record::default(), None);
    let examined = run.0.iter().find_map(|event| {
        record.absorb(event.clone());
        let started = record.step(0).started?;
        record.focus(started, step.expect.iter().map(|expectation| expectation.probe.clone()).collect());
        search = search.take().or_else(|| WindowSearch::for_step(step, 0, &record));
        search.as_mut()?.advance(&record, event.at)
    });
    conclude(step, 0, &record, examined)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_history_without_enough_samples_passes(
        first in 0..END / EVERY,
        count in 0..u64::from(LEAST_SAMPLES) - 1,
        expect in select(REQUEST_BOUNDS),
        search in select(SEARCHES),
    ) {
        // The last tick is kept, or the window would merely count as never recorded.
        let is_kept = |at: u64| (first..first + count).contains(&(at / EVERY)) || at + EVERY == END;
        let run = Run::sampled(|at| is_kept(at).then(good));
        prop_assert_eq!(run.judged_by(&one_step(expect, search)).verdict, Verdict::Inconclusive);
    }

    #[test]
    fn one_more_counted_sample_never_turns_a_failed_upper_bound_into_a_pass(
        run in runs(),
        at in START..4 * START,
        expect in select(UPPER_BOUNDS),
        search in select(SEARCHES),
    ) {
        let plan = one_step(expect, search);
        if run.judged_by(&plan).verdict == Verdict::Fail {
            let counted = Sample { seen: killing().seen, ..bad() };
            prop_assert_ne!(run.seeing(at, counted).judged_by(&plan).verdict, Verdict::Pass);
        }
    }

    #[test]
    fn judging_live_and_judging_the_saved_file_agree(
        run in runs(),
        expect in select([REQUEST_BOUNDS, OTHER_BOUNDS].concat()),
        search in select(SEARCHES),
    ) {
        let plan = one_step(expect, search);
        let saved = judge(&plan, &read(&save(&run)).unwrap());
        prop_assert_eq!(format!("{:?}", live(&run, &plan)), format!("{:?}", saved.steps[0]));
    }

    #[test]
    fn a_history_cut_after_its_first_line_is_read_and_never_passes(
        place: Index,
        is_near_the_end: bool,
    ) {
        let (saved, plan) = (save(&Run::healthy()), one_step("get.errors: 0", ""));
        prop_assert_eq!(judge(&plan, &read(&saved).unwrap()).verdict, Verdict::Pass);
        let text = std::str::from_utf8(&saved).unwrap();
        // The last event is whole without its line end, so every cut comes before that.
        let whole = text.trim_end().len();
        let least = if is_near_the_end { whole - 100 } else { text.find('\n').unwrap() };
        let cut = &saved[..least + place.index(whole - least)];
        prop_assert_eq!(judge(&plan, &read(cut).unwrap()).verdict, Verdict::Inconclusive);
    }
}

#[test]
fn a_history_of_a_newer_format_is_refused() {
    let run = Run::healthy().begun(|begin| begin.format = HISTORY_FORMAT + 1);
    let error = read(&save(&run)).unwrap_err();
    assert!(format!("{error:#}").contains("use a newer unkind"), "{error:#}");
}
