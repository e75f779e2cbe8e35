//! Waiting for the user to save a scenario, or a file that it names.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::draft::Draft;
use super::stamps::Stamps;
use crate::loading::Plan;

/// A save counts once the files are the same at two looks, since an editor may empty a file before it fills it.
const LOOK: Duration = Duration::from_millis(50);

/// A mistake may lie in a file that no good draft has named, so the scenario is read again this often.
const RETRY: Duration = Duration::from_millis(500);

pub struct Saves<L> {
    load: L,
    file: PathBuf,
    out: PathBuf,
    followed: Vec<PathBuf>,
    /// As they were when the scenario was last read.
    stamps: Option<Stamps>,
    mistake: Option<String>,
}

impl<L: Fn() -> Result<Plan>> Saves<L> {
    pub fn new(file: PathBuf, out: PathBuf, load: L) -> Self {
        Self { load, followed: vec![file.clone()], file, out, stamps: None, mistake: None }
    }

    fn look(&self) -> Stamps {
        Stamps::of(&self.followed, std::slice::from_ref(&self.out))
    }

    /// The first is the file as it is. Nothing is lost if this is dropped.
    pub(super) async fn next(&mut self) -> Result<Draft> {
        let (mut earlier, mut retry) = (self.look(), Instant::now() + RETRY);
        loop {
            sleep(LOOK).await;
            let now = self.look();
            let is_saved = self.stamps.as_ref() != Some(&now);
            if now == earlier && (is_saved || (self.mistake.is_some() && Instant::now() >= retry)) {
                (self.stamps, retry) = (Some(now.clone()), Instant::now() + RETRY);
                let read = self.read();
                let mistake = read.as_ref().err().map(|error| format!("{error:#}"));
                if is_saved || mistake != self.mistake {
                    self.mistake = mistake;
                    return read;
                }
            }
            earlier = now;
        }
    }

    fn read(&mut self) -> Result<Draft> {
        let draft = Draft::new((self.load)()?, &self.file, &self.out);
        if draft.files != self.followed {
            self.followed = draft.files.clone();
            self.stamps = Some(self.look());
        }
        Ok(draft)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tokio::time::timeout;

    use super::*;
    use crate::loading::{Overrides, Scenario};

    #[tokio::test(start_paused = true)]
    async fn a_mistake_is_told_once_and_its_cure_is_seen_in_a_file_that_was_never_followed() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        let load = || Ok(Scenario::read(&path("a.yaml"), "a")?.plans(&Overrides::default())?.remove(0));
        let mut saves = Saves::new(path("a.yaml"), path("out"), load);
        let mut next = async || timeout(RETRY * 4, saves.next()).await.ok().map(|read| read.is_ok());

        fs::write(path("a.yaml"), "version: 1\nsetup: [{apply: map.yaml}]\nsteps: [{for: 1s}]").unwrap();
        assert_eq!([next().await, next().await], [Some(false), None]);
        for name in ["one", "another"] {
            fs::write(
                path("map.yaml"),
                format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}"),
            )
            .unwrap();
            assert_eq!([next().await, next().await], [Some(true), None]);
        }
    }
}
