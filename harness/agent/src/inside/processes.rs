//! The processes of this machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, kill};
use nix::unistd::Pid;

use crate::protocol::{Call, Signal};

impl Call {
    pub fn run(&self) -> Result<String> {
        let (program, arguments) = self.words.split_first().context("an empty command")?;
        let command = duct::cmd(program, arguments).stdin_null();
        let output = command.stdout_capture().stderr_capture().unchecked().run();
        let output = match output {
            Err(_) if self.may_fail => return Ok(String::new()),
            ran => ran.with_context(|| format!("running {program}"))?,
        };
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() || self.may_fail,
            "`{}` failed: {complaint}",
            shell_words::join(&self.words)
        );
        Ok(String::from_utf8_lossy_owned(output.stdout))
    }
}

/// A process's state letter: `T` if it is stopped, `t` if it is stopped and traced, `Z` if it is dead but not yet reaped.
pub fn state(pid: i32) -> Option<char> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}

pub fn is_alive(pid: i32) -> bool {
    state(pid).is_some_and(|state| state != 'Z')
}

pub fn is_paused(pid: i32) -> Result<bool> {
    Ok(matches!(state(pid).with_context(|| format!("process {pid} has gone"))?, 'T' | 't'))
}

pub fn all_pids() -> Result<impl Iterator<Item = i32>> {
    Ok(fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

pub fn send(pid: i32, signal: Signal) -> nix::Result<()> {
    let signal = match signal {
        Signal::Terminate => SIGTERM,
        Signal::Kill => SIGKILL,
        Signal::Stop => SIGSTOP,
        Signal::Continue => SIGCONT,
    };
    kill(Pid::from_raw(pid), signal)
}

pub fn send_unless_gone(pid: i32, signal: Signal) -> Result<()> {
    match send(pid, signal) {
        Err(Errno::ESRCH) => Ok(()),
        sent => Ok(sent?),
    }
}

/// The first process's children of this name. A pod's program of the same name has another parent.
pub fn children(name: &str) -> Result<Vec<i32>> {
    Ok(all_pids()?.filter(|pid| is_child(*pid, name)).collect())
}

fn stat(pid: i32) -> String {
    fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default()
}

pub fn is_child(pid: i32, name: &str) -> bool {
    name_and_parent(&stat(pid)) == Some((name, "1"))
}

/// Whether the engine started it beside the first process, as it does an agent.
pub fn is_from_outside(pid: i32) -> bool {
    pid != 1 && name_and_parent(&stat(pid)).is_some_and(|(_, parent)| parent == "0")
}

fn name_and_parent(stat: &str) -> Option<(&str, &str)> {
    let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
    Some((name, rest.split(' ').nth(1)?))
}

/// Only this thread moves into the process's network, and it is the one that makes every socket.
pub fn enter_network(pid: i32) -> Result<()> {
    let network = fs::File::open(format!("/proc/{pid}/ns/net")).context("the pod has gone")?;
    setns(network, CloneFlags::CLONE_NEWNET).context("entering the pod's network")
}

/// On a thread of its own, so that the caller stays where it is.
pub fn in_network<T: Send>(pid: i32, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let ended = std::thread::scope(|scope| scope.spawn(|| enter_network(pid).and_then(|()| work())).join());
    ended.unwrap_or_else(|_| Err(anyhow::anyhow!("the work in a pod's network broke off")))
}

pub fn command_line(pid: i32) -> Result<Vec<String>> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).with_context(|| format!("process {pid} has gone"))?;
    Ok(String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect())
}

pub fn program(name: &str) -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|file| file.is_file());
    found.with_context(|| format!("there is no `{name}` on PATH"))
}

/// A machine that has just started takes tasks some time before it has made such a file.
pub fn await_file(path: &str) -> Result<()> {
    for _ in 0..2500 {
        if Path::new(path).exists() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    anyhow::bail!("{path} has not appeared")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_spaces() {
        assert_eq!(name_and_parent("7 (a) (b c) S 1 7 7"), Some(("a) (b c", "1")));
        assert_eq!(name_and_parent(""), None);
    }
}
