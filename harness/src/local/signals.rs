//! The one owner of the signals that ask us to stop.

use std::io::Write;
use std::os::fd::AsFd;

use anyhow::{Result, bail};
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The exit status after an interrupt.
pub const INTERRUPTED: u8 = 130;

const NOTICE: &str =
    "interrupted; cleaning up. A second signal exits at once and leaves the rest to `unkind clean`";

/// A token that a signal or a closed pipe cancels. A second signal exits at once.
pub fn install() -> Result<CancellationToken> {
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
        // A file cannot be watched, and does not close either.
        let copy = std::io::stdout().as_fd().try_clone_to_owned();
        if let Ok(output) = copy.and_then(pipe::Sender::from_owned_fd_unchecked)
            && output.ready(Interest::ERROR).await.is_ok()
        {
            stop.cancel();
        }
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
