//! A history as text: one event to a line.

use anyhow::{Context, Result, bail, ensure};

use super::event::{Event, HISTORY_FORMAT, Stamped};

pub fn as_line(event: &Stamped<Event>) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(event)?;
    line.push(b'\n');
    Ok(line)
}

/// Reads a line of the file of this name. Lines count from 1. A last line that was cut short gives `None`.
pub fn parse_line(name: &str, number: usize, line: &[u8]) -> Result<Option<Stamped<Event>>> {
    if number == 1 {
        check_format(line).with_context(|| name.to_owned())?;
    }
    match serde_json::from_slice(line) {
        Ok(event) => Ok(Some(event)),
        Err(_) if !line.ends_with(b"\n") => Ok(None),
        Err(error) => bail!("{name}:{number}: not an event: {error}"),
    }
}

fn check_format(first_line: &[u8]) -> Result<()> {
    let first: serde_json::Value = serde_json::from_slice(first_line).unwrap_or_default();
    let format = first["begin"]["format"].as_u64().context("this is not the history of a run")?;
    ensure!(
        format <= HISTORY_FORMAT.into(),
        "this run has format {format} and this unkind reads format {HISTORY_FORMAT}; use a newer unkind"
    );
    Ok(())
}
