//! The first process of an etcd machine. As a kubelet does with a static pod, it runs what one
//! file describes: again when it exits or the file changes, and not while the file is absent.

use std::fs::{self, OpenOptions};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::protocol::{Launch, SERVICE_FILE};

pub const LOG: &str = "/var/log/etcd.log";
const DEATHS: &str = "/etc/unkind/service.deaths";
const RESTART_DELAY: Duration = Duration::from_secs(1);

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.words.first().map_or("", String::as_str));
        command.args(self.words.iter().skip(1)).envs(&self.env);
        command
    }

    /// Replaces this process.
    pub fn take_over(&self) -> ! {
        let error = self.command().exec();
        eprintln!("{}: {error}", self.words.first().map_or("", String::as_str));
        std::process::exit(status_of(&error))
    }

    fn start(&self) -> Result<Pid> {
        let log = OpenOptions::new().create(true).append(true).open(LOG)?;
        let child = self.command().stdout(log.try_clone()?).stderr(log).spawn()?;
        Ok(Pid::from_raw(child.id().try_into()?))
    }
}

/// The status that a shell gives a command that it cannot start.
pub fn status_of(error: &std::io::Error) -> i32 {
    if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }
}

/// How often the program has had to be started again since its file last changed.
pub fn deaths() -> u32 {
    fs::read_to_string(DEATHS).ok().and_then(|count| count.parse().ok()).unwrap_or(0)
}

pub async fn supervise() -> Result<()> {
    let (mut current, mut child, mut not_before) = (None, None, Instant::now());
    loop {
        // As the first process, it also reaps orphans.
        while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG))
            && status != WaitStatus::StillAlive
        {
            child = child.filter(|child| status.pid() != Some(*child));
        }
        let wanted: Option<Launch> =
            fs::read(SERVICE_FILE).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match (child, &wanted) {
            (Some(child), _) if wanted != current => kill(child, Signal::SIGKILL)?,
            (Some(_), _) => not_before = Instant::now() + RESTART_DELAY,
            (None, Some(launch)) if wanted != current || Instant::now() >= not_before => {
                let count = if wanted == current { deaths().saturating_add(1) } else { 0 };
                fs::write(DEATHS, count.to_string()).ok();
                child = launch.start().inspect_err(|error| eprintln!("{error:#}")).ok();
                (current, not_before) = (wanted, Instant::now() + RESTART_DELAY);
            }
            (None, Some(_)) => {}
            (None, None) => current = None,
        }
        tokio::time::sleep(Duration::from_millis(150)).await;
    }
}
