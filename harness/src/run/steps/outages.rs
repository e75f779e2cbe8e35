//! Outages of a model service, judged through the real step loop on a clock that only the test moves.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use proptest::prelude::*;
use tokio::time::sleep;

use super::Steps;
use crate::clock::Moment;
use crate::faults::{Action, Done, Grip, Proof};
use crate::history::{Begin, Cadence, Event, FORMAT, Outcome, Sample};
use crate::judge::Verdict;
use crate::probes::ProbeSpec;
use crate::report::{RunReport, SCENARIO_FILE, Terminal};
use crate::run::baseline;
use crate::run::recorder::Recorder;
use crate::run::world::World;
use crate::scenario::Release;

const TICK: Duration = Duration::from_millis(100);

/// In ticks from the start of the fault.
#[derive(Clone, Debug)]
struct Outage {
    confirmed: u32,
    down: Range<u32>,
    /// Whether requests hang, so that their samples come a time-out late.
    hangs: bool,
}

struct Model<'a> {
    outage: &'a Outage,
    recorder: &'a Recorder,
    hit: Cell<Option<Moment>>,
}

impl World for Model<'_> {
    async fn act(&self, _: &Action, _: &str) -> Result<Done> {
        self.hit.set(Some(self.recorder.now()));
        sleep(TICK * self.outage.confirmed).await;
        Ok(Done::default())
    }

    async fn check(&self, _: &Proof) -> Result<Grip> {
        Ok(Grip::Firm)
    }

    async fn nearest(&self, _: &ProbeSpec) -> Option<String> {
        None
    }
}

impl Model<'_> {
    async fn sample(&self) {
        let cadence = Cadence { every: TICK, timeout: TICK * 10 };
        self.recorder.record(Event::Probing { probe: "site".into(), cadence });
        // Off the grid of the steps, so that no request falls on an edge.
        let mut at = self.recorder.now() + TICK / 4;
        loop {
            sleep(at - self.recorder.now()).await;
            let Range { start, end } = self.outage.down;
            let is_down =
                self.hit.get().is_some_and(|hit| (hit + TICK * start..hit + TICK * end).contains(&at));
            let (outcome, took) = match (is_down, self.outage.hangs) {
                (false, _) => (Outcome::Status(200), Duration::ZERO),
                (true, false) => (Outcome::Refused, Duration::ZERO),
                (true, true) => (Outcome::Timeout, cadence.timeout),
            };
            sleep(at + took - self.recorder.now()).await;
            let sample = Sample::replied(outcome, took);
            self.recorder.record_at(at, Event::Sample { probe: "site".into(), sample });
            at = at + TICK;
        }
    }
}

fn begin() -> Event {
    Event::Begin(Begin {
        format: FORMAT,
        scenario: "model".into(),
        settings: Default::default(),
        release: Release { kubernetes: "1.30.4".parse().unwrap(), etcd: "3.5.16".parse().unwrap() },
        without_faults: false,
        watchful: true,
        strict: false,
        command: String::new(),
        supply: Default::default(),
        unix_micros: 0,
    })
}

/// The verdict of the saved run.
fn verdict(outage: &Outage, rest: &str) -> Verdict {
    let text = format!("version: 1\nprobes: {{site: {{http: {{service: web}}}}}}\n{rest}");
    let (plan, folder) = (Arc::new(crate::scenario::tests::plan(&text)), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join(SCENARIO_FILE), text).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let live = Terminal::silent().run("model", false);
        let recorder = &Recorder::create(folder.path(), plan.clone(), live).unwrap();
        recorder.record(begin());
        let world = &Model { outage, recorder, hit: Cell::new(None) };
        let play = async {
            baseline::establish(&plan, recorder).await?;
            Steps { plan: &plan, world, recorder, without_faults: false }.run().await
        };
        tokio::select! {
            biased;
            () = world.sample() => {}
            played = play => played.unwrap(),
        }
    });
    RunReport::of(folder.path()).unwrap().verdict
}

fn outages() -> impl Strategy<Value = Outage> {
    let parts = (0..30u32, 0..100u32, 1..120u32, any::<bool>());
    parts.prop_map(|(confirmed, start, length, hangs)| Outage {
        confirmed,
        down: start..start + length,
        hangs,
    })
}

fn passes_unless(is_violated: bool) -> Verdict {
    if is_violated { Verdict::Fail } else { Verdict::Pass }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::seeded() })]

    #[test]
    fn within_fails_just_when_the_outage_spans_its_end(outage in outages()) {
        let step = |expect| format!("steps: [{{do: {{kill: etcd}}, within: 6s, for: 2s, expect: {{{expect}}}}}]");
        let deadline = outage.confirmed + 60;
        let spans = outage.down.start < deadline && outage.down.end > deadline;
        prop_assert_eq!(verdict(&outage, &step("site.errors: 0")), passes_unless(spans));
        prop_assert_eq!(verdict(&outage, &step("site.errors: 20%..45%")), Verdict::Fail);
    }

    #[test]
    fn a_plain_window_fails_just_when_the_outage_starts_in_it(outage in outages()) {
        let step = "steps: [{do: {kill: etcd}, for: 3s, expect: {site.errors: 0}}]";
        let end = (outage.confirmed + 10).max(30);
        prop_assert_eq!(verdict(&outage, step), passes_unless(outage.down.start < end));
    }

    #[test]
    fn always_sees_five_seconds_after_the_last_action(outage in outages()) {
        let rest = "always: {site.errors: 0}\nsteps: [{do: {kill: etcd}}]";
        prop_assert_eq!(verdict(&outage, rest), passes_unless(outage.down.start < outage.confirmed + 50));
    }
}
