//! A model of a cluster, for tests: one service, on a clock that only the test moves. The baseline, the step
//! loop, the history and the judge are the real ones.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;
use unkind_core::history::{Begin, Cadence, Event, HISTORY_FORMAT, Sample};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Outcome;

use super::recorder::Recorder;
use super::runner::{Options, Runner};
use super::steps::Steps;
use super::world::World;
use super::{baseline, folders};
use crate::actions::{Action, Done, Grip, Proof};
use crate::loading::Plan;
use crate::probes::ProbeSpec;
use crate::report::{RunReport, Terminal, save_scenario};
use crate::supply::Source;

/// The start of a scenario that the model can run.
pub const MODEL_HEAD: &str = "version: 1\nprobes: {site: {http: {service: web}}}\n";
const TICK: Duration = Duration::from_millis(100);

/// In ticks from the start of the fault.
#[derive(Clone, Debug)]
pub struct Outage {
    pub confirmed: u32,
    pub down: Range<u32>,
    /// Whether requests hang, so that their samples come a time-out late.
    pub hangs: bool,
}

struct Model<'a> {
    outage: &'a Outage,
    lag: Duration,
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
            let lag = self.hit.get().map_or(Duration::ZERO, |_| self.lag);
            let sample = Sample { lag, ..Sample::replied(outcome, took) };
            self.recorder.record_at(at, Event::Sample { probe: "site".into(), sample });
            at = at + TICK;
        }
    }
}

pub fn begin(plan: &Plan) -> Event {
    Event::Begin(Begin {
        format: HISTORY_FORMAT,
        scenario: plan.name.clone(),
        settings: Default::default(),
        release: Source::Packages.release(&plan.shape).unwrap(),
        without_faults: false,
        watchful: true,
        strict: false,
        command: String::new(),
        supply: Default::default(),
        unix_micros: 0,
    })
}

/// Runs a plan in this folder. Each of its actions begins the outage anew.
pub fn run_on_model(plan: &Arc<Plan>, outage: &Outage, folder: &Path) -> RunReport {
    run_lagging(plan, outage, Duration::ZERO, folder)
}

/// Every sample after the first action is this late.
fn run_lagging(plan: &Arc<Plan>, outage: &Outage, lag: Duration, folder: &Path) -> RunReport {
    save_scenario(plan, folder).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let recorder =
            &Recorder::create(folder, plan.clone(), Terminal::silent().run("model", false)).unwrap();
        recorder.record(begin(plan));
        let versions = Source::Packages.release(&plan.shape).unwrap();
        recorder.record(Event::Ready {
            versions,
            models: Vec::new(),
            warm: false,
            containerd: None,
            image: None,
        });
        let world = &Model { outage, lag, recorder, hit: Cell::new(None) };
        let play = async {
            baseline::establish(plan, recorder).await?;
            Steps { plan, world, recorder, without_faults: false }.run().await
        };
        tokio::select! {
            biased;
            () = world.sample() => {}
            played = play => played.unwrap(),
        }
    });
    RunReport::of(folder).unwrap()
}

pub struct ModelRunner<F> {
    /// Whether the service goes down in a run of this plan, with this number from 1.
    goes_down: F,
    /// The numbers of the runs that are starved.
    starves_in: &'static [usize],
    room: usize,
    runs: AtomicUsize,
    prepared_ahead: AtomicUsize,
    terminal: Terminal,
}

impl<F: Fn(&Plan, usize) -> bool> ModelRunner<F> {
    pub fn new(goes_down: F) -> Arc<Self> {
        Self::with_room(1, goes_down, &[])
    }

    /// Two runs fit at once.
    pub fn crowded(goes_down: F, starves_in: &'static [usize]) -> Arc<Self> {
        Self::with_room(2, goes_down, starves_in)
    }

    fn with_room(room: usize, goes_down: F, starves_in: &'static [usize]) -> Arc<Self> {
        let terminal = Terminal::silent();
        Arc::new(Self { goes_down, starves_in, room, runs: 0.into(), prepared_ahead: 0.into(), terminal })
    }

    /// How many plans were prepared before the first run.
    pub fn prepared_ahead(&self) -> usize {
        self.prepared_ahead.load(Ordering::Relaxed)
    }

    pub fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }
}

impl<F: Fn(&Plan, usize) -> bool + Send + Sync + 'static> Runner for ModelRunner<F> {
    async fn prepare(&self, _: &Plan) {
        self.prepared_ahead.fetch_add((self.runs() == 0).into(), Ordering::Relaxed);
    }

    async fn run(&self, plan: &Arc<Plan>, _: Options, out: &Path) -> Result<RunReport> {
        let number = self.runs.fetch_add(1, Ordering::Relaxed) + 1;
        let down = if (self.goes_down)(plan, number) { 0..10 } else { 0..0 };
        let (plan, folder) = (plan.clone(), folders::fresh(out, "run")?);
        let lag = if self.starves_in.contains(&number) { TICK * 10 } else { Duration::ZERO };
        let run = move || run_lagging(&plan, &Outage { confirmed: 0, down, hangs: false }, lag, &folder);
        Ok(tokio::task::spawn_blocking(run).await?)
    }

    fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    fn room(&self) -> usize {
        self.room
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}
