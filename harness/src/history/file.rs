//! `events.jsonl`: one event to a line, appended as it happens.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::event::{Event, Stamped};

pub const FILE: &str = "events.jsonl";
pub const FORMAT: u32 = 1;

pub struct Writer(File);

impl Writer {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        File::create(&path).map(Self).with_context(|| format!("creating {}", path.display()))
    }

    /// Unbuffered, so that a killed run leaves all that it saw.
    pub fn append(&mut self, event: &Stamped<Event>) -> Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        self.0.write_all(&line).context("writing the history")
    }
}

/// Passes each event of a saved run to `take`. A last line that was cut short is left out.
pub fn read(folder: &Path, mut take: impl FnMut(Stamped<Event>)) -> Result<()> {
    let path = folder.join(FILE);
    let mut file = BufReader::new(File::open(&path).with_context(|| path.display().to_string())?);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if file.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if number == 1 {
            check_format(&line).with_context(|| path.display().to_string())?;
        }
        match serde_json::from_slice(&line) {
            Ok(event) => take(event),
            Err(_) if !line.ends_with(b"\n") => break,
            Err(error) => bail!("{}:{number}: not an event: {error}", path.display()),
        }
    }
    Ok(())
}

fn check_format(first_line: &[u8]) -> Result<()> {
    let first: serde_json::Value = serde_json::from_slice(first_line).unwrap_or_default();
    let format = first["begin"]["format"].as_u64().context("this is not the history of a run")?;
    ensure!(
        format <= FORMAT.into(),
        "this run has format {format} and this unkind reads format {FORMAT}; use a newer unkind"
    );
    Ok(())
}
