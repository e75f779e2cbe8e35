//! The agent's answers: one JSON value to a line.

use std::io::{BufWriter, Write, stdout};
use std::time::Duration;

use anyhow::Result;
use futures::{Stream, StreamExt};
use serde::Serialize;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep_until};

/// The least time between two writes of a stream. Each wakes the shim, the engine and the harness.
const PACE: Duration = Duration::from_millis(40);

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

pub fn print(value: &impl Serialize) -> Result<()> {
    Ok(stdout().write_all(&line(value)?)?)
}

/// Tells whoever installed this daemon that it is working.
pub fn announce() -> Result<()> {
    print(&"ready")
}

/// Prints a stream until the harness hangs up.
pub async fn relay<T: Serialize>(stream: impl Stream<Item = Result<T>>) -> Result<()> {
    let hung_up = async { tokio::io::stdin().read(&mut [0]).await };
    let mut stream = std::pin::pin!(stream.take_until(hung_up));
    let (mut out, mut due) = (BufWriter::new(stdout()), Instant::now());
    loop {
        tokio::select! {
            item = stream.next() => match item {
                Some(item) => out.write_all(&line(&item?)?)?,
                None => return Ok(out.flush()?),
            },
            () = sleep_until(due), if !out.buffer().is_empty() => {
                out.flush()?;
                due = Instant::now() + PACE;
            }
        }
    }
}
