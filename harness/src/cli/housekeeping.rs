//! `ps` and `clean`.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use unkind_core::vocabulary::Mistake;

use super::exit::{Exit, refusal};
use crate::engine::{Endpoint, open_engine};
use crate::local::{Home, Progress, signals};
use crate::report::Terminal;
use crate::run::leftovers::{self, Presence};

/// The folders of the state folder that can be fetched or built again.
const CACHES: [&str; 8] = ["checkpoints", "parts", "engine", "agents", "apt", "conda", "scratch", "volumes"];

pub async fn ps(terminal: &Terminal) -> Result<Exit> {
    // So that a signal cannot come between starting the private engine and stopping it.
    let interrupt = signals::install()?;
    let presence = Presence::announce(Home::locate()?)?;
    let mut things = Vec::new();
    for endpoint in Endpoint::existing(&presence.home).await {
        let engine = open_engine(&presence.home, endpoint, &Progress::new()).await?;
        let owned = engine.owned().await;
        // Stopping the private engine empties it, and looking must remove nothing.
        engine.close(!owned.as_ref().is_ok_and(Vec::is_empty)).await?;
        things.extend(owned?);
    }
    let width = things.iter().map(|thing| thing.name.len()).max().unwrap_or_default();
    for thing in &things {
        terminal.line(&format!(
            "{:9}  {:width$}  {}",
            thing.kind,
            thing.name,
            leftovers::state(&presence, thing)?
        ));
    }
    Ok(if interrupt.is_cancelled() { Exit::Interrupted } else { Exit::Success })
}

pub async fn clean(kept: bool, all: bool, terminal: &Terminal) -> Result<Exit> {
    let interrupt = signals::install()?;
    let presence = Presence::announce(Home::locate()?)?;
    let home = &presence.home;
    let require_solitude = || match !all || presence.is_alone()? {
        true => Ok(()),
        false => {
            let help = "wait for it to end, or leave out `--all`";
            Err(refusal("--all", Mistake::new("another unkind is running").help(help)))
        }
    };

    require_solitude()?;
    let mut removed = 0;
    for endpoint in Endpoint::existing(home).await {
        let engine = open_engine(home, endpoint, &Progress::new()).await?;
        let swept = async {
            removed += leftovers::sweep(&presence, &*engine, kept || all).await?;
            if all { engine.remove_caches().await } else { Ok(()) }
        };
        let swept = swept.await;
        swept.and(engine.close(leftovers::any_kept(home)).await)?;
    }
    terminal.line(&match removed {
        0 => "there was no container, network or volume to remove".to_owned(),
        _ => format!("containers, networks and volumes removed: {removed}"),
    });
    if leftovers::any_kept(home) {
        terminal.line("kept clusters stay; `unkind clean --kept` removes them");
    }
    if interrupt.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    if all {
        // One may have started meanwhile.
        require_solitude()?;
        CACHES.iter().try_for_each(|name| remove_cache(home, name))?;
        terminal.line("removed the images, checkpoints, parts and the private engine's data");
    }
    Ok(Exit::Success)
}

fn remove_cache(home: &Home, name: &str) -> Result<()> {
    let path = home.path().join(name);
    match std::fs::remove_dir_all(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot remove {}", path.display())),
    }
}
