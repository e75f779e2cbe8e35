//! `events.jsonl`: one event to a line, appended as it happens.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result};
use unkind_core::history::{Event, HISTORY_FILE, Stamped, as_line, parse_line};

pub struct HistoryWriter(File);

impl HistoryWriter {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join(HISTORY_FILE);
        File::create(&path).map(Self).with_context(|| format!("creating {}", path.display()))
    }

    /// Unbuffered, so that a killed run leaves all that it saw.
    pub fn append(&mut self, event: &Stamped<Event>) -> Result<()> {
        self.0.write_all(&as_line(event)?).context("writing the history")
    }
}

/// Passes each event of a saved run to `take`. A last line that was cut short is left out.
pub fn read_history(folder: &Path, mut take: impl FnMut(Stamped<Event>)) -> Result<()> {
    let path = folder.join(HISTORY_FILE);
    let mut file = BufReader::new(File::open(&path).with_context(|| path.display().to_string())?);
    let (name, mut line) = (path.display().to_string(), Vec::new());
    for number in 1.. {
        line.clear();
        if file.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if let Some(event) = parse_line(&name, number, &line)? {
            take(event);
        }
    }
    Ok(())
}
