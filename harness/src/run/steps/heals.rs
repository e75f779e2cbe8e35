//! Real faults that overlap, through the real step loop, on a scripted engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use serde_json::json;
use tokio::time::sleep;
use unkind_agent::kernel::survey::Survey;
use unkind_agent::protocol::Task;
use unkind_agent::wait::seconds;
use unkind_core::history::Secrets;
use unkind_core::vocabulary::Hostname;

use super::Steps;
use crate::actions::Overlaps;
use crate::cluster::{Blueprint, Builder, Cluster, Slot, Teller};
use crate::engine::{ContainerState, ScriptedEngine};
use crate::loading::tests::plan;
use crate::report::Terminal;
use crate::run::model::begin;
use crate::run::recorder::Recorder;
use crate::run::world::Real;
use crate::supply::{Parts, Supply};

const ORDERS: [[&str; 3]; 6] =
    [["a", "b", "c"], ["a", "c", "b"], ["b", "a", "c"], ["b", "c", "a"], ["c", "a", "b"], ["c", "b", "a"]];

/// An engine whose one kubelet obeys systemctl, and a switch for starting it behind the scenario's back.
fn engine() -> (Arc<ScriptedEngine>, Arc<AtomicBool>) {
    let kubelet = Arc::new(AtomicBool::new(true));
    let runs = kubelet.clone();
    let engine = ScriptedEngine::new(move |task| match task {
        Task::Children { .. } => Ok(json!(runs.load(Ordering::Relaxed).then_some(7).as_slice())),
        Task::Systemctl(words) => Ok(json!(runs.store(words[0] == "enable", Ordering::Relaxed))),
        other => bail!("not in the script: {other:?}"),
    });
    (engine, kubelet)
}

/// Runs steps of 2s each, and calls `look` in the middle of each.
async fn play<T>(
    engine: Arc<ScriptedEngine>,
    steps: &[String],
    look: impl AsyncFn(&Cluster) -> T,
) -> Result<Vec<T>> {
    let text: String = steps.iter().map(|step| format!("  - {{{step}, for: 2s}}\n")).collect();
    let plan = Arc::new(plan(&format!("version: 1\ncluster: {{workers: 1}}\nsteps:\n{text}")));
    let state = tempfile::tempdir()?;
    let supply = &Supply::scripted(engine, state.path());
    let blueprint = Blueprint {
        shape: plan.shape.clone(),
        parts: Parts::scripted(),
        egress: false,
        cold: true,
        survey: Survey::unknown().into(),
        shuts_down: false,
    };
    let slot = Slot::new(&supply.home, 1)?;
    let cluster =
        &Builder::new(supply.clone(), slot, blueprint, Secrets::default(), Teller::new(drop)).await?.cluster;
    let recorder = &Recorder::create(state.path(), plan.clone(), Terminal::silent().run("test", false))?;
    recorder.record(begin(&plan));
    let world = &Real { cluster, supply, folder: state.path(), overlaps: Overlaps::default() };
    let looking = async {
        let mut seen = Vec::new();
        for index in 0..steps.len() {
            recorder.wake_when(|record| record.step(index).confirmed.is_some()).await?;
            sleep(seconds(1)).await;
            seen.push(look(cluster).await);
        }
        Ok(seen)
    };
    let steps = Steps { plan: &plan, world, recorder, without_faults: false };
    Ok(tokio::try_join!(steps.run(), looking)?.1)
}

fn thrice(fault: &str, heals: [&str; 3]) -> Vec<String> {
    let faults = ["a", "b", "c"].map(|name| format!("name: {name}, do: {{{fault}}}"));
    [faults, heals.map(|name| format!("heal: {name}"))].concat()
}

#[tokio::test(start_paused = true)]
async fn a_machine_gets_its_power_back_with_the_last_heal_in_any_order() {
    for (fault, down) in [("node-stop", ContainerState::Exited(137)), ("freeze", ContainerState::Paused)] {
        for order in ORDERS {
            let look =
                async |cluster: &Cluster| cluster.machines.get(Hostname::Worker(1)).state().await.unwrap();
            let states = play(engine().0, &thrice(&format!("{fault}: worker"), order), look).await.unwrap();
            assert_eq!(states, [down, down, down, down, down, ContainerState::Running], "{fault} {order:?}");
        }
    }
}

const STOP: &str = "stop: {component: kubelet, node: worker}";

#[tokio::test(start_paused = true)]
async fn a_component_runs_again_with_the_last_heal_in_any_order() {
    for order in ORDERS {
        let (engine, kubelet) = engine();
        let runs =
            play(engine, &thrice(STOP, order), async |_| kubelet.load(Ordering::Relaxed)).await.unwrap();
        assert_eq!(runs, [false, false, false, false, false, true], "{order:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fault_that_gives_out_stops_the_run() {
    let (engine, kubelet) = engine();
    let steps = [format!("name: outage, do: {{{STOP}}}")];
    let error = play(engine, &steps, async |_| kubelet.store(true, Ordering::Relaxed)).await.unwrap_err();
    assert!(format!("{error:#}").contains("the `stop` of `outage` no longer stands"), "{error:#}");
}
