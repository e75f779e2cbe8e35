//! `unkind` breaks a throwaway kind cluster on purpose and says what survived.
//!
//! One binary has three roles: the command line, the agent inside a cluster, and kind's `docker`.

mod agent;
mod cli;
mod clock;
mod cluster;
mod explore;
mod faults;
mod history;
mod judge;
mod probes;
mod report;
mod run;
mod scenario;
mod signals;
mod supply;
mod wait;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let outcome = match words.as_slice() {
        [program, arguments @ ..] if Path::new(program).ends_with("docker") => {
            cluster::shim::main(arguments.to_vec())
        }
        [_, role, task] if role == "agent" => agent::main(task),
        _ => return cli::main(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(std::io::stderr(), "{error:#}").ok();
            ExitCode::FAILURE
        }
    }
}

/// Property tests try the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
