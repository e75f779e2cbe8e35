//! The command line: what each command calls, and the exit status that it ends with.

mod args;
mod audit;
mod authoring;
mod bisect;
mod bisection;
mod doctor;
mod exit;
mod explore;
mod housekeeping;
mod launch;
mod prepare;
mod run;
mod saved;
mod select;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use self::exit::{Exit, complain};
use crate::engine::bundle;
use crate::loading::{reference, schema};
use crate::local::{Home, show_calls};
use crate::report::Terminal;

pub fn main() -> ExitCode {
    let Cli { command, verbose } = Cli::parse();
    if verbose {
        show_calls();
    }
    let exit = dispatch(command, &Terminal::new()).unwrap_or_else(|error| complain(&error));
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command, terminal: &Terminal) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(args, terminal),
        Command::Watch(args) => watch::watch(args, terminal),
        Command::Audit(args) => audit::audit(args, terminal),
        Command::Check { paths, source, strict } => authoring::check(&paths, source, strict, terminal),
        Command::Judge { dir, file } => saved::judge(&dir, file.as_deref(), terminal).map(Exit::from),
        Command::Report { dirs, out, baseline } => {
            saved::merge(&dirs, &out, baseline.as_deref(), terminal).map(Exit::from)
        }
        Command::Bisect(args) => bisect::bisect(args, terminal),
        Command::Explore(args) => explore::explore(args, terminal),
        Command::List { paths, tags } => authoring::list(&paths, &tags.any, terminal),
        Command::New { name } => authoring::new(&name, terminal),
        Command::Schema => emit(schema::json().as_bytes()),
        Command::Reference => emit(reference::markdown().as_bytes()),
        Command::Completions { shell } => {
            // The generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "unkind", &mut script);
            emit(&script)
        }
        Command::Prepare(args) => prepare::prepare(args, terminal),
        Command::PackAgent { dir } => launch::block_on(bundle::pack(&dir)).map(|()| Exit::Success),
        Command::Doctor => diagnose(terminal),
        Command::Ps => launch::block_on(housekeeping::ps(terminal)),
        Command::Clean { kept, all } => launch::block_on(housekeeping::clean(kept, all, terminal)),
    }
}

fn diagnose(terminal: &Terminal) -> Result<Exit> {
    let diagnoses = launch::block_on(async { Ok(doctor::doctor(&Home::locate()?).await) })?;
    for diagnosis in &diagnoses {
        terminal.line(&format!("{:<4}  {}", if diagnosis.ok { "ok" } else { "FAIL" }, diagnosis.text));
    }
    Ok(if diagnoses.iter().all(|diagnosis| diagnosis.ok) { Exit::Success } else { Exit::Inconclusive })
}

/// Prints a document byte for byte.
fn emit(document: &[u8]) -> Result<Exit> {
    let mut out = std::io::stdout().lock();
    match out.write_all(document).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Success),
    }
}
