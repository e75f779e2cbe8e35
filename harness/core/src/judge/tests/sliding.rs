//! A window that slides must show what a window that is read afresh shows.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{END, EVERY, Run, START, answer, bad, good, killing, millis, moment, plan};
use crate::history::{Event, PULSE, PULSE_CADENCE, Sample, Stamped};
use crate::judge::examining::{Examined, Examiner};
use crate::judge::finding::Window;
use crate::judge::record::Record;
use crate::seeded;
use crate::vocabulary::{Outcome, Value};

const BOUNDS: &str = "get.errors: 0, get.503: 10%..45%, get.ok: 18.., get.p99: ..100ms, get.p50: 5ms..50ms, \
    get.longest-outage: ..200ms, web.ready: 2, web.killed: 0";

fn oddities() -> impl Strategy<Value = Vec<(u64, u64, Option<Sample>)>> {
    let mut stale = answer(Outcome::Status(200));
    stale.gauges.clear();
    stale.stale.insert("ready".into(), "no answer".into());
    let odd = select(vec![
        Some(bad()),
        Some(bad()),
        Some(killing()),
        Some(stale),
        Some(Sample::blind("no answer")),
        Some(Sample::replied(Outcome::Timeout, millis(1000))),
        Some(Sample { reply: Sample::replied(Outcome::Status(200), millis(500)).reply, ..good() }),
        Some(Sample { between: vec![("ready".into(), Value::Number(1))], ..good() }),
        Some(Sample { lag: millis(300), ..good() }),
        None,
    ]);
    vec((0..END / EVERY, 1..8u64, odd), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn a_glance_agrees_with_a_full_reading(
        oddities in oddities(),
        beats in vec(select(vec![0, 0, 0, 150, 150, 400]), 20),
    ) {
        let oddity = |at| oddities.iter().find(|(tick, length, _)| (*tick..tick + length).contains(&(at / EVERY)));
        let run = Run::sampled(|at| oddity(at).map_or(Some(good()), |(.., sample)| sample.clone()));
        let mut record = Record::default();
        run.0.into_iter().for_each(|event| record.absorb(event));
        record.absorb(Stamped { at: moment(0), item: Event::Probing { probe: PULSE.into(), cadence: PULSE_CADENCE } });
        for (lag, beat) in beats.into_iter().zip(0..) {
            let sample = Sample { lag: millis(lag), ..Sample::default() };
            record.absorb(Stamped { at: moment(500 * beat), item: Event::Sample { probe: PULSE.into(), sample } });
        }
        let criteria = plan(&format!("steps: [{{for: 2s, expect: {{{BOUNDS}}}}}]"));
        let mut examiner = Examiner::new(&criteria.steps[0].expect, true);
        let outline = |examined: Examined| Vec::from_iter(examined.findings.iter().map(|found| (found.status, found.at)));
        for from in (START..END).step_by(70) {
            let window = Window { since: moment(START), from: moment(from), to: moment(from + 2000) };
            let full = outline(examiner.in_full(window, &record));
            prop_assert_eq!(outline(examiner.glance(window, &record)), full, "from {}", from);
        }
    }
}
