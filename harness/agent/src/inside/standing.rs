//! State that a machine keeps across its own restarts: routes, packet filters, daemons.
//! Each piece is a file, which the entrypoint applies again before anything else runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::filter;
use super::processes::{is_alive, send, state};
use crate::files::Files;
use crate::protocol::{FIRST_BOOT_DONE, FIRST_BOOT_FILES, STANDING, Signal, Standing, Task, standing_file};

fn read(file: &Path) -> Result<Standing> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// Returns the daemon's process id.
fn apply(file: &Path) -> Result<Option<u32>> {
    let standing = read(file)?;
    let daemon = standing.daemon.as_ref().map(|task| start(task, file)).transpose()?;
    standing.filter.iter().try_for_each(filter::add)?;
    standing.apply.iter().try_for_each(|call| call.run().map(drop))?;
    Ok(daemon)
}

fn start(task: &Task, file: &Path) -> Result<u32> {
    let words = task.command()?;
    let log = file.with_extension("log");
    let mut daemon = Command::new(&words[0])
        .args(&words[1..])
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(fs::File::create(&log)?)
        .spawn()?;
    let announcement = daemon.stdout.take().and_then(|out| BufReader::new(out).lines().next());
    ensure!(announcement.is_some(), "the daemon did not start: {}", fs::read_to_string(log)?);
    fs::write(file.with_extension("pid"), daemon.id().to_string())?;
    Ok(daemon.id())
}

pub fn install(name: &str, standing: &Standing) -> Result<Option<u32>> {
    fs::create_dir_all(STANDING)?;
    fs::write(standing_file(name), serde_json::to_vec(standing)?)?;
    apply(&standing_file(name))
}

/// The process id of a daemon that must be at work.
fn daemon(file: &Path) -> Result<i32> {
    let pid = fs::read_to_string(file.with_extension("pid"))?.parse()?;
    let log = fs::read_to_string(file.with_extension("log"))?;
    ensure!(is_alive(pid), "the daemon behind this fault has died. {log}");
    ensure!(state(pid) != Some('T'), "the daemon behind this fault is paused");
    Ok(pid)
}

pub fn verify(name: &str) -> Result<()> {
    let standing = read(&standing_file(name))?;
    if let Some(table) = &standing.filter {
        filter::counted(&table.name)?.context("the rules behind this fault are gone")?;
    }
    standing.daemon.map_or(Ok(()), |_| daemon(&standing_file(name)).map(drop))
}

/// Fails if the daemon had died, since then the fault did not last as the history says.
pub fn remove(name: &str) -> Result<()> {
    let file = standing_file(name);
    let standing = read(&file)?;
    fs::remove_file(&file)?;
    standing.filter.iter().try_for_each(|table| filter::delete(&table.name))?;
    standing.undo.iter().try_for_each(|call| call.run().map(drop))?;
    if standing.daemon.is_none() {
        return Ok(());
    }
    let pid = daemon(&file)?;
    send(pid, Signal::Kill)?;
    for _ in 0..500 {
        if !is_alive(pid) {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    bail!("process {pid} outlived SIGKILL")
}

pub fn boot(command: &[String]) -> Result<()> {
    super::cgroups::vacate_root()?;
    if !Path::new(FIRST_BOOT_DONE).exists() {
        serde_json::from_slice::<Files>(&fs::read(FIRST_BOOT_FILES)?)?.write()?;
        fs::write(FIRST_BOOT_DONE, "")?;
    }
    let files = fs::read_dir(STANDING).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|file| file.extension() == Some("json".as_ref())).collect();
    files.sort();
    for file in files {
        apply(&file).with_context(|| file.display().to_string())?;
    }
    let (program, arguments) = command.split_first().context("nothing to boot")?;
    Err(Command::new(program).args(arguments).exec()).with_context(|| format!("running {program}"))
}
