//! What each save leads to. There is at most one cluster at a time, which is a spare or serves a round.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;

use super::draft::{Draft, Edit};
use super::rounds::Rounds;
use super::saves::Saves;
use crate::loading::Plan;
use crate::report::{RunReport, copy_run, save_scenario};
use crate::run::{Invocation, Standby};
use crate::supply::LocalImages;

struct Cluster {
    standby: Standby,
    draft: Draft,
    scratch: TempDir,
    is_spare: bool,
}

/// The last round that ran to its end.
struct Recording {
    round: u64,
    folder: String,
    images: LocalImages,
    /// The one that it was last judged by.
    draft: Draft,
}

struct Session<'a> {
    invocation: &'a Arc<Invocation>,
    rounds: Rounds,
    cluster: Option<Cluster>,
    recording: Option<Recording>,
    /// New bounds for the round that is under way.
    deferred: Option<Draft>,
}

/// Goes on until it is interrupted. `complain` shows a mistake in the file.
pub async fn watch(
    invocation: &Arc<Invocation>,
    mut saves: Saves<impl Fn() -> Result<Plan>>,
    out: &Path,
    complain: impl Fn(&anyhow::Error),
) -> Result<()> {
    let mut session =
        Session { invocation, rounds: Rounds::open(out)?, cluster: None, recording: None, deferred: None };
    let mut outcome = Ok(());
    while outcome.is_ok() {
        outcome = tokio::select! {
            biased;
            () = invocation.interrupt.cancelled() => break,
            () = gone(session.cluster.as_ref()) => session.after_cluster().await,
            saved = saves.next() => match saved {
                Ok(draft) => session.after_save(draft).await,
                Err(mistake) => {
                    invocation.terminal.aside(|| complain(&mistake));
                    session.deferred = None;
                    session.say("waiting for the mistake to be mended");
                    Ok(())
                }
            },
        };
    }
    outcome.and(session.dismiss("interrupted").await)
}

async fn gone(cluster: Option<&Cluster>) {
    match cluster {
        Some(cluster) => cluster.standby.gone().await,
        None => std::future::pending().await,
    }
}

impl Session<'_> {
    fn say(&self, text: &str) {
        self.invocation.terminal.line(text);
    }

    fn images(&self) -> Result<LocalImages> {
        Ok(self.invocation.supply()?.taken().clone())
    }

    /// An image that was rebuilt under its old name is a change to the set-up.
    async fn edit(&self, draft: &Draft, earlier: &Draft, images: &LocalImages) -> Result<Edit> {
        Ok(if self.invocation.supply()?.still_has(images).await {
            draft.edit_of(earlier)
        } else {
            Edit::Start
        })
    }

    async fn after_save(&mut self, draft: Draft) -> Result<()> {
        self.deferred = None;
        if let Some(round) = self.cluster.as_ref().filter(|cluster| !cluster.is_spare) {
            match self.edit(&draft, &round.draft, &self.images()?).await? {
                Edit::Nothing if !round.standby.is_over() => return Ok(()),
                Edit::Bounds => {
                    self.say("only bounds have changed, so they will be judged when this round ends");
                    self.deferred = Some(draft);
                    return Ok(());
                }
                Edit::Start | Edit::Conduct | Edit::Nothing => {
                    self.dismiss("the scenario was changed").await?
                }
            }
        }
        if self.judge_again(&draft).await? {
            return self.await_save(Some(&draft)).await;
        }
        self.ready_spare(&draft).await?;
        let heading = format!("\nround {}: {}", self.rounds.next(), draft.plan.name);
        self.say(&heading);
        let Some(cluster) = &mut self.cluster else { return Ok(()) };
        cluster.standby.call(&draft.plan)?;
        (cluster.draft, cluster.is_spare) = (draft, false);
        Ok(())
    }

    async fn after_cluster(&mut self) -> Result<()> {
        let Some(cluster) = self.cluster.take() else { return Ok(()) };
        if cluster.is_spare {
            let why = cluster.standby.trouble().unwrap_or_default();
            self.say(&format!("the next save will start a new cluster, since the spare one is gone: {why}"));
            return Ok(());
        }
        let (draft, was_ready) = (cluster.draft.clone(), cluster.standby.is_ready());
        self.conclude(cluster).await?;
        match self.deferred.take() {
            Some(edited) => self.after_save(edited).await,
            // A start that has failed would fail again.
            None => self.await_save(was_ready.then_some(&draft)).await,
        }
    }

    async fn conclude(&mut self, Cluster { standby, draft, scratch, .. }: Cluster) -> Result<()> {
        let is_whole = standby.trouble().is_none();
        let report = standby.report().await?;
        let folder = report.folder.clone();
        let round = self.rounds.publish(scratch, report, &self.invocation.terminal)?;
        self.recording = is_whole.then_some(Recording { round, folder, images: self.images()?, draft });
        Ok(())
    }

    async fn dismiss(&mut self, why: &str) -> Result<()> {
        let Some(cluster) = self.cluster.take() else { return Ok(()) };
        cluster.standby.dismiss(why);
        cluster.standby.gone().await;
        if cluster.is_spare { Ok(()) } else { self.conclude(cluster).await }
    }

    async fn await_save(&mut self, spare_for: Option<&Draft>) -> Result<()> {
        self.say("watching for a save; Ctrl-C ends this");
        let Some(draft) = spare_for else { return Ok(()) };
        self.ready_spare(draft).await
    }

    /// Keeps the spare if it suits this draft, and otherwise starts another.
    async fn ready_spare(&mut self, draft: &Draft) -> Result<()> {
        if let Some(spare) = self.cluster.as_ref().filter(|spare| spare.standby.trouble().is_none()) {
            if self.edit(draft, &spare.draft, &self.images()?).await? != Edit::Start {
                return Ok(());
            }
            self.say("the cluster or its set-up has changed, so the spare cluster is discarded");
        }
        self.dismiss("discarded").await?;
        *self.invocation.supply()?.taken() = LocalImages::default();
        let scratch = self.rounds.scratch()?;
        let standby = Standby::start(self.invocation, &draft.plan, scratch.path())?;
        self.cluster = Some(Cluster { standby, draft: draft.clone(), scratch, is_spare: true });
        Ok(())
    }

    /// Says whether the last recording could settle this draft.
    async fn judge_again(&mut self, draft: &Draft) -> Result<bool> {
        let Some(Recording { round, folder, images, draft: earlier }) = &self.recording else {
            return Ok(false);
        };
        let recorded = self.rounds.folder(*round);
        // The user may have removed it.
        if !recorded.join(folder).is_dir() || self.edit(draft, earlier, images).await? != Edit::Bounds {
            return Ok(false);
        }
        let scratch = self.rounds.scratch()?;
        let copy = scratch.path().join(copy_run(&recorded, folder, scratch.path())?);
        save_scenario(&draft.plan, &copy)?;
        let mut report = RunReport::of(&copy)?;
        if !report.is_conclusive() {
            self.say(&format!(
                "the recording of round {round} cannot settle the new bounds, so the scenario runs again"
            ));
            return Ok(false);
        }
        let note = format!(
            "judged from the recording of round {round}, since only bounds have changed; save again to run it"
        );
        self.say(&format!("\nround {}: {note}", self.rounds.next()));
        report.notes.push(note);
        self.invocation.terminal.verdict(&report);
        self.rounds.publish(scratch, report, &self.invocation.terminal)?;
        self.recording.iter_mut().for_each(|recording| recording.draft = draft.clone());
        Ok(true)
    }
}
