//! Running other programs, with a time limit and no survivors.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::time::{Instant, sleep};
use unkind_agent::protocol::Executed;
use unkind_agent::wait::seconds;
use unkind_core::moment::brief;

use super::trace::traced;

pub const PROXY_VARIABLES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "all_proxy",
];

const QUOTED_LINES: usize = 15;

#[must_use]
pub struct Program {
    name: OsString,
    arguments: Vec<OsString>,
    environment: BTreeMap<OsString, Option<OsString>>,
    folder: Option<PathBuf>,
    limit: Duration,
    output: Output,
    /// What messages call it, in place of its command line.
    alias: Option<String>,
}

enum Output {
    Returned,
    Logged(PathBuf),
    Saved(PathBuf),
}

impl Program {
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        Self {
            name: name.as_ref().to_owned(),
            arguments: Vec::new(),
            environment: BTreeMap::new(),
            folder: None,
            limit: seconds(60),
            output: Output::Returned,
            alias: None,
        }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().to_owned());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, |program, argument| program.arg(argument))
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.as_ref().to_owned(), Some(value.as_ref().to_owned()));
        self
    }

    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.as_ref().to_owned(), None);
        self
    }

    pub fn limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Sends both standard output and standard error to a file.
    pub fn log_to(self, file: &Path) -> Self {
        Self { output: Output::Logged(file.to_owned()), ..self }
    }

    /// Sends only standard output to a file.
    pub fn save_to(self, file: &Path) -> Self {
        Self { output: Output::Saved(file.to_owned()), ..self }
    }

    /// An empty path is the current folder.
    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: Some(Path::new(".").join(folder)), ..self }
    }

    /// Keeps arguments that may hold a secret out of a failure's message.
    pub fn hiding_arguments(self) -> Self {
        let name = self.name.to_string_lossy().into_owned();
        self.shown_as(name)
    }

    pub fn shown_as(self, alias: String) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// Waits for success, and gives standard output unless that went to a file.
    pub async fn run(self) -> Result<String> {
        traced(self.shown(), self.wait()).await
    }

    /// Waits for its end, whatever its status.
    pub async fn execute(self) -> Result<Executed> {
        traced(self.shown(), async {
            let (status, running) = self.end().await?;
            let status = status.code().unwrap_or(-1).into();
            Ok(Executed { status, stdout: running.returned()?, stderr: read(&running.stderr)? })
        })
        .await
    }

    async fn wait(&self) -> Result<String> {
        let (status, running) = self.end().await?;
        ensure!(status.success(), "`{}` failed ({status}){}", self.shown(), running.last_words());
        running.returned()
    }

    async fn end(&self) -> Result<(ExitStatus, Running)> {
        let (mut running, start) = (self.start()?, Instant::now());
        loop {
            if let Some(status) = running.status()? {
                return Ok((status, running));
            }
            let (limit, pause) = (brief(self.limit), start.elapsed() / 10);
            ensure!(
                start.elapsed() <= self.limit,
                "`{}` took more than {limit}{}",
                self.shown(),
                running.last_words()
            );
            sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(50))).await;
        }
    }

    pub fn start(&self) -> Result<Running> {
        // Files, unlike pipes, need no reader threads, and no grandchild can hold them up.
        let temporary = || tempfile::tempfile().context("cannot make a temporary file; see TMPDIR");
        let create = |path: &Path| {
            let file = File::options().read(true).write(true).create(true).truncate(true).open(path);
            file.with_context(|| format!("cannot write {}", path.display()))
        };
        let (stdout, stderr) = match &self.output {
            Output::Returned => (temporary()?, temporary()?),
            Output::Saved(path) => (create(path)?, temporary()?),
            Output::Logged(path) => {
                let log = create(path)?;
                (log.try_clone()?, log)
            }
        };
        let mut command = duct::cmd(&self.name, &self.arguments)
            .stdin_null()
            .stdout_file(stdout.try_clone()?)
            .stderr_file(stderr.try_clone()?)
            .unchecked()
            .before_spawn(|command| {
                command.process_group(0);
                Ok(())
            });
        for (name, value) in &self.environment {
            command = match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command = command.dir(folder);
        }
        let failure = || format!("cannot run `{}`; is it installed?", self.name.display());
        let handle = command.start().with_context(failure)?;
        let stdout = matches!(self.output, Output::Returned).then_some(stdout);
        Ok(Running { handle, stdout, stderr, kill_on_drop: true })
    }

    fn shown(&self) -> String {
        let words = std::iter::once(&self.name).chain(&self.arguments);
        self.alias.clone().unwrap_or_else(|| shell_words::join(words.map(|word| word.to_string_lossy())))
    }
}

/// A started program. Dropping it kills its process group.
pub struct Running {
    handle: duct::Handle,
    stdout: Option<File>,
    stderr: File,
    kill_on_drop: bool,
}

impl Running {
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.handle.try_wait()?.map(|output| output.status);
        // Once it has been reaped, its number may be given to a stranger.
        self.kill_on_drop &= status.is_none();
        Ok(status)
    }

    /// Lets it outlive this process.
    pub fn detach(mut self) {
        self.kill_on_drop = false;
    }

    fn returned(&self) -> Result<String> {
        self.stdout.as_ref().map_or(Ok(String::new()), read)
    }

    /// The end of its output, to append to a message.
    pub fn last_words(&self) -> String {
        let (stdout, stderr) = (self.returned(), read(&self.stderr));
        quote_end(&format!("{}\n{}", stdout.unwrap_or_default(), stderr.unwrap_or_default()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.kill_on_drop {
            for leader in self.handle.pids() {
                let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
            }
        }
    }
}

fn read(mut file: &File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy_owned(bytes))
}

fn quote_end(text: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let skipped = lines.len().saturating_sub(QUOTED_LINES);
    lines.iter().skip(skipped).map(|line| format!("\n  {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Program {
        Program::new("sh").args(["-c", script])
    }

    #[tokio::test]
    async fn success_gives_only_standard_output() {
        let output = shell("echo $WORD; echo noise >&2").env("WORD", "hello").run().await;
        assert_eq!(output.unwrap(), "hello\n");
    }

    #[tokio::test]
    async fn a_failure_shows_the_command_and_its_last_words() {
        let error = shell("echo why >&2; exit 3").run().await.unwrap_err();
        assert_eq!(error.to_string(), "`sh -c 'echo why >&2; exit 3'` failed (exit status: 3)\n  why");
    }

    #[tokio::test]
    async fn a_time_out_ends_grandchildren_too() {
        let folder = tempfile::tempdir().unwrap();
        let program = shell("(sleep 0.5; touch survived) & wait").in_folder(folder.path());
        let error = program.limit(Duration::from_millis(50)).run().await.unwrap_err();
        assert!(error.to_string().contains("took more than 50ms"));
        sleep(Duration::from_millis(700)).await;
        assert!(!folder.path().join("survived").exists());
    }
}
