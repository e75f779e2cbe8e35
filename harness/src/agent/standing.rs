//! State that a machine keeps across its own restarts: routes, packet filters, daemons.
//! Each piece is a file, which the entrypoint applies again before anything else runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::{Task, filter};

/// The files that a machine gets at its first boot.
pub const SEED: &str = "/opt/unkind-seed.json";
const FOLDER: &str = "/etc/unkind/standing";
pub const SEEDED: &str = "/etc/unkind-seeded";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Started first, and must announce that it works.
    pub daemon: Option<Task>,
    pub filter: Option<filter::Table>,
    pub apply: Vec<Call>,
    pub undo: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub words: Vec<String>,
}

impl Call {
    pub fn new<S: ToString>(words: impl IntoIterator<Item = S>) -> Self {
        Self { words: words.into_iter().map(|word| word.to_string()).collect() }
    }

    pub fn run(&self) -> Result<String> {
        let (program, arguments) = self.words.split_first().context("an empty command")?;
        let command = duct::cmd(program, arguments).stdin_null();
        let output = command.stdout_capture().stderr_capture().unchecked().run();
        let output = output.with_context(|| format!("running {program}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{}` failed: {complaint}", shell_words::join(&self.words));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

pub fn path(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name).with_extension("json")
}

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
    fs::create_dir_all(FOLDER)?;
    fs::write(path(name), serde_json::to_vec(standing)?)?;
    apply(&path(name))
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
    let standing = read(&path(name))?;
    if let Some(table) = &standing.filter {
        filter::counted(&table.name)?.context("the rules behind this fault are gone")?;
    }
    standing.daemon.map_or(Ok(()), |_| daemon(&path(name)).map(drop))
}

/// Fails if the daemon had died, since then the fault did not last as the history says.
pub fn remove(name: &str) -> Result<()> {
    let file = path(name);
    let standing = read(&file)?;
    fs::remove_file(&file)?;
    standing.filter.iter().try_for_each(|table| filter::delete(&table.name))?;
    standing.undo.iter().try_for_each(|call| call.run().map(drop))?;
    if standing.daemon.is_none() {
        return Ok(());
    }
    let pid = daemon(&file)?;
    kill(Pid::from_raw(pid), Signal::SIGKILL)?;
    for _ in 0..500 {
        if !is_alive(pid) {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    bail!("process {pid} outlived SIGKILL")
}

/// A process's state letter: `T` if it is stopped, `Z` if it is dead but not yet reaped.
pub fn state(pid: i32) -> Option<char> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}

pub fn is_alive(pid: i32) -> bool {
    state(pid).is_some_and(|state| state != 'Z')
}

pub fn boot(command: &[String]) -> Result<()> {
    super::cgroups::vacate_root()?;
    if !Path::new(SEEDED).exists() {
        serde_json::from_slice::<Files>(&fs::read(SEED)?)?.write()?;
        fs::write(SEEDED, "")?;
    }
    let files = fs::read_dir(FOLDER).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|file| file.extension() == Some("json".as_ref())).collect();
    files.sort();
    for file in files {
        apply(&file).with_context(|| file.display().to_string())?;
    }
    let (program, arguments) = command.split_first().context("nothing to boot")?;
    Err(Command::new(program).args(arguments).exec()).with_context(|| format!("running {program}"))
}
