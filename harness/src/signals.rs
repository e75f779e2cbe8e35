//! The one owner of the signals that ask us to stop.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::report::Terminal;

/// The exit status after an interrupt.
pub const INTERRUPTED: u8 = 130;

const NOTICE: &str =
    "interrupted; cleaning up. A second signal exits at once and leaves the rest to `unkind clean`";

/// A token that a signal or a closed pipe cancels. A second signal exits at once.
pub fn install(terminal: Terminal) -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let token = CancellationToken::new();

    let stop = token.clone();
    tokio::spawn(async move {
        for is_first in [true, false] {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                _ = hangup.recv() => {}
            }
            if is_first {
                stop.cancel();
                writeln!(std::io::stderr(), "{NOTICE}").ok();
            }
        }
        std::process::exit(INTERRUPTED.into());
    });

    let stop = token.clone();
    tokio::spawn(async move {
        while !terminal.is_closed() {
            sleep(Duration::from_millis(100)).await;
        }
        stop.cancel();
    });
    Ok(token)
}

/// Runs `work`, or drops it at an interrupt.
pub async fn interruptible<T>(
    interrupt: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = interrupt.cancelled() => bail!("interrupted"),
        outcome = work => outcome,
    }
}
