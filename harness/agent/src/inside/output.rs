//! The agent's answers: one JSON value to a line.

use std::io::{BufWriter, Write, stdout};
use std::time::Duration;

use anyhow::Result;
use futures::{Stream, StreamExt};
use serde::Serialize;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep_until};
use unkind_core::moment::Moment;

use crate::clock::Monotonic;
use crate::protocol::Reading;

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

/// Prints a stream until the harness hangs up, and tells the time at once whenever it is asked.
pub async fn relay<T: Serialize>(stream: impl Stream<Item = Result<T>>) -> Result<()> {
    let (mut stream, mut input, mut byte) = (std::pin::pin!(stream), tokio::io::stdin(), [0]);
    let (mut out, mut due) = (BufWriter::new(stdout()), Instant::now());
    loop {
        tokio::select! {
            read = input.read(&mut byte) => {
                if !matches!(read, Ok(1)) {
                    return Ok(out.flush()?);
                }
                out.write_all(&line(&Reading::Clock(Moment::now()))?)?;
                out.flush()?;
            }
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
