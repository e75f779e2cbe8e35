//! The vocabulary of scenarios, the history of a run, and the judge. Nothing here does I/O.

pub mod history;
pub mod judge;
pub mod moment;
pub mod vocabulary;

/// Property tests try the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
