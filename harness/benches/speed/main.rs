//! `just bench [PART...]`: the figures of docs/measurements.md, taken from the binary on real clusters.
//! It needs root, and a machine on which nothing else runs.

mod authoring;
mod cpu;
mod driver;
mod probing;
mod starting;

use anyhow::{Context, Result};

type Part = (&'static str, fn() -> Result<()>);

const PARTS: [Part; 6] = [
    ("start", starting::start),
    ("outage", probing::outage),
    ("load", probing::load),
    ("check", authoring::check),
    ("disk", starting::disk),
    ("suite", starting::suite),
];

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    let mut asked: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = PARTS.map(|(name, _)| name);
    if asked.is_empty() {
        asked = names.map(String::from).to_vec();
    }
    let find = |word: &String| {
        let part = PARTS.iter().find(|(name, _)| name == word);
        part.with_context(|| format!("`{word}` is not one of {names:?}"))
    };
    asked.iter().map(find).collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|(_, part)| part())
}
