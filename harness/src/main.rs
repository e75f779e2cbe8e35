//! `unkind` breaks a throwaway kind cluster on purpose and says what survived.
//!
//! One binary has four roles: the command line, the agent inside a cluster, kind's `docker`, and the
//! process in which testcontainers starts a container.

#![forbid(unsafe_code)]

mod actions;
mod audit;
mod cli;
mod cluster;
mod engine;
mod explore;
mod input;
#[cfg(test)]
mod layers;
mod loading;
mod local;
mod probes;
mod report;
mod run;
mod supply;
mod watch;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let outcome = match words.as_slice() {
        [program, arguments @ ..] if Path::new(program).ends_with("docker") => {
            cluster::kind_docker::main(arguments.to_vec())
        }
        #[cfg(target_os = "linux")]
        [_, role, task] if role == "agent" => unkind_agent::inside::main(task),
        [_, role, wanted] if role == engine::container::ROLE => engine::container::start_here(wanted),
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
