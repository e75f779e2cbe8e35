//! Choosing the engine, and opening it for a command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::Builder;
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Shape;

use super::exit::{Exit, bad_out, complain};
use crate::engine::Endpoint;
use crate::local::Home;
use crate::report::{Terminal, remove_earlier_report};
use crate::run::leftovers::Presence;
use crate::run::{Invocation, Sourcing, caught, folders};

pub struct Launch {
    presence: Presence,
    /// Having no engine is a result to report, not a reason to write no report.
    endpoint: Result<Endpoint>,
}

impl Launch {
    pub fn choose_engine() -> Result<Self> {
        let presence = Presence::announce(Home::locate()?)?;
        let endpoint = block_on(Endpoint::make(&presence.home));
        Ok(Self { presence, endpoint })
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref().ok()
    }

    /// Opens the engine for `work`, and closes it however that ends.
    pub fn with_invocation(
        self,
        sourcing: Sourcing,
        first: &Shape,
        terminal: &Terminal,
        work: impl AsyncFnOnce(&Arc<Invocation>) -> Result<Exit>,
    ) -> Result<Exit> {
        let Self { presence, endpoint } = self;
        block_on(async {
            let invocation =
                Arc::new(Invocation::open(&presence, endpoint, sourcing, first, terminal.clone()).await?);
            let outcome = caught(work(&invocation)).await;
            if let Err(error) = invocation.close().await {
                complain(&error.context("the engine did not stop; run `unkind clean`"));
            }
            if invocation.interrupt.is_cancelled() { Ok(Exit::Interrupted) } else { outcome }
        })
    }
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(Box::pin(work));
    // Blocking work that an interrupt abandoned must not hold up the exit.
    runtime.shutdown_timeout(seconds(5));
    outcome
}

pub fn output_folder(asked: Option<&Path>) -> Result<PathBuf> {
    folders::output(asked).map_err(bad_out)
}

/// An output folder with no report in it.
pub fn report_folder(asked: Option<&Path>) -> Result<PathBuf> {
    let out = output_folder(asked)?;
    remove_earlier_report(&out).map_err(bad_out)?;
    Ok(out)
}
