//! What `-v` shows: each outside command and call, with its time.

use std::fmt::Display;
use std::time::Instant;

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use unkind_core::moment::brief;

/// Only our own lines. Those of libraries could hold keys and the bodies of Secrets.
pub fn show_calls() {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines =
        lines.with_timer(tracing_subscriber::fmt::time::uptime()).with_level(false).with_target(false);
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(ours).try_init().ok();
}

pub async fn traced<T>(what: impl Display, call: impl Future<Output = Result<T>>) -> Result<T> {
    let started = Instant::now();
    let outcome = call.await;
    let ending = if outcome.is_ok() { "" } else { ", failed" };
    tracing::debug!("{what} ({}{ending})", brief(started.elapsed()));
    outcome
}
