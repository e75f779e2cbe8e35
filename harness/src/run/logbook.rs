//! Where a run is written down, from before its cluster to after it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use unkind_core::history::{Begin, Event, HISTORY_FORMAT};
use unkind_core::vocabulary::Release;

use super::invocation::Invocation;
use super::recorder::Recorder;
use super::runner::Options;
use super::{folders, wording};
use crate::actions::Remark;
use crate::loading::Plan;
use crate::report::{RunReport, label, save_scenario};

#[derive(Clone)]
pub struct Logbook {
    pub folder: PathBuf,
    pub recorder: Arc<Recorder>,
    pub release: Release,
    pub options: Options,
}

impl Logbook {
    /// Makes a new folder in `out`.
    pub fn open(invocation: &Invocation, plan: &Arc<Plan>, options: Options, out: &Path) -> Result<Self> {
        let release = invocation.source.release(&plan.shape)?;
        let folder = folders::fresh(out, &folders::run_name(&plan.name, &release, &plan.settings))?;
        let terminal = invocation.terminal.hushed(options.quiet);
        let live = terminal.run(&label(&plan.name, &release, &plan.settings), options.among_others);
        let recorder = Arc::new(Recorder::create(&folder, plan.clone(), live)?);
        Ok(Self { folder, recorder, release, options })
    }

    /// Says which scenario the run is of.
    pub fn begin(&self, invocation: &Invocation, plan: &Arc<Plan>) -> Result<()> {
        let Self { folder, recorder, release, options } = self;
        save_scenario(plan, folder).context("saving the scenario")?;
        recorder.adopt(plan.clone());
        let mut supply = BTreeMap::from([("source".to_owned(), invocation.source.to_string())]);
        supply.extend(
            invocation.supply().map(|open| ("engine".to_owned(), open.engine.endpoint().to_string())),
        );
        recorder.record(Event::Begin(Begin {
            format: HISTORY_FORMAT,
            scenario: plan.name.clone(),
            settings: plan.settings.clone(),
            release: release.clone(),
            without_faults: options.without_faults,
            watchful: true,
            strict: options.strict,
            command: wording::command(plan, release, invocation.source, *options),
            supply,
            unix_micros: recorder.unix_origin,
        }));
        Ok(())
    }

    /// What there is to say before the cluster starts.
    pub fn remark(&self, plan: &Plan) {
        if self.options.after_starving {
            let text = "this is a second run, made alone: the first was starved beside other clusters";
            self.recorder.record(Event::Noted { text: text.to_owned() });
        }
        for remark in &plan.remarks {
            match remark {
                Remark::Note(note) => self.recorder.live.note(note),
                Remark::Warning(text) => drop(self.recorder.record(Event::Warned { text: text.clone() })),
            }
        }
    }

    pub async fn judge(&self) -> Result<RunReport> {
        let folder = self.folder.clone();
        tokio::task::spawn_blocking(move || RunReport::of(&folder)).await?
    }
}
