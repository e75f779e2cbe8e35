//! Children that have a time limit, and whose whole output is in every failure.

use std::fmt;
use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

/// A child that prints nothing for this long hangs. A suite on a slow machine takes longer, but keeps printing.
const SILENCE: Duration = Duration::from_mins(20);
/// Ends a child that prints for ever.
const LIMIT: Duration = Duration::from_hours(1);
/// How long a child may take to tidy up, or a server to start or stop.
pub const GRACE: Duration = Duration::from_secs(90);

/// Asks until there is an answer or the time is up.
pub fn poll<T>(limit: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        let answer = ask();
        if answer.is_some() || Instant::now() >= deadline {
            return answer;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub trait Launch {
    fn start(&mut self) -> Running;

    /// As in `command | cat`.
    fn start_piped(&mut self) -> Running;

    #[track_caller]
    fn exits(&mut self, code: i32) -> Transcript {
        self.start().exits(code)
    }
}

impl Launch for Command {
    fn start(&mut self) -> Running {
        // Files, since a pipe could fill up, or be held open by an engine that outlives the child.
        launch(self, |stdout| stdout.reopen().unwrap().into())
    }

    fn start_piped(&mut self) -> Running {
        let mut running = launch(self, |_| Stdio::piped());
        let (pipe, file) = (running.child.stdout.take().unwrap(), running.stdout.reopen().unwrap());
        running.reader = Some(Command::new("cat").stdin(pipe).stdout(file).spawn().unwrap());
        running
    }
}

fn launch(program: &mut Command, output: impl FnOnce(&NamedTempFile) -> Stdio) -> Running {
    let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    program.stdin(Stdio::null()).stdout(output(&stdout)).stderr(stderr.reopen().unwrap());
    let command = format!("{program:?}");
    let child = program.spawn().unwrap_or_else(|error| panic!("cannot start {command}: {error}"));
    Running { command, child, reader: None, stdout, stderr }
}

#[derive(Debug)]
pub struct Process {
    pub id: Pid,
    pub parent: Pid,
    pub command: String,
}

/// All that run on this machine.
pub fn processes() -> Vec<Process> {
    let describe = |entry: fs::DirEntry| {
        let read = |name| fs::read_to_string(entry.path().join(name)).ok();
        let id = |text: &str| text.trim().parse().ok().map(Pid::from_raw);
        let parent = id(read("status")?.lines().find_map(|line| line.strip_prefix("PPid:"))?)?;
        Some(Process { id: id(entry.file_name().to_str()?)?, parent, command: read("cmdline")? })
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

/// A child, which is ended when this is dropped.
pub struct Running {
    command: String,
    child: Child,
    reader: Option<Child>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn transcript(&self) -> Transcript {
        let read = |file| String::from_utf8_lossy_owned(fs::read(file).unwrap_or_default());
        Transcript { command: self.command.clone(), stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn close_pipe(&mut self) {
        if let Some(mut reader) = self.reader.take() {
            let _ = reader.kill().and_then(|()| reader.wait());
        }
    }

    fn bytes_printed(&self) -> u64 {
        [&self.stdout, &self.stderr].iter().map(|file| file.as_file().metadata().unwrap().len()).sum()
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Does nothing once the child has been reaped, when its number may be another's.
    pub fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            let _ = kill(self.id(), signal);
        }
    }

    /// Waits for something that must happen while the child runs.
    #[track_caller]
    pub fn await_that(&mut self, what: &str, limit: Duration, mut holds: impl FnMut(&Self) -> bool) {
        let seen =
            poll(limit, || if self.status().is_some() { Some(false) } else { holds(self).then_some(true) });
        assert_eq!(seen, Some(true), "waited in vain for {what}\n{}", self.transcript());
    }

    #[track_caller]
    pub fn await_text(&mut self, text: &str) {
        self.await_that(&format!("`{text}`"), SILENCE, |running| running.transcript().has(text));
    }

    #[track_caller]
    pub fn exits(mut self, code: i32) -> Transcript {
        let (mut printed, mut printed_at) = (0, Instant::now());
        poll(LIMIT, || {
            let now_printed = self.bytes_printed();
            if now_printed != printed {
                (printed, printed_at) = (now_printed, Instant::now());
            }
            (self.status().is_some() || printed_at.elapsed() > SILENCE).then_some(())
        });
        let (status, transcript) = (self.status(), self.transcript());
        let Some(status) = status else {
            panic!("no end, and no output for {:?}\n{transcript}", printed_at.elapsed())
        };
        assert_eq!(status.code(), Some(code), "it ended with {status}\n{transcript}");
        transcript
    }

    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        poll(GRACE, || self.status());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal(Signal::SIGTERM);
        poll(GRACE, || self.status());
        self.kill();
        self.close_pipe();
    }
}

/// What a child has printed.
pub struct Transcript {
    command: String,
    pub stdout: String,
    pub stderr: String,
}

impl Transcript {
    pub fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.has(text), "`{text}` is not printed\n{self}");
        self
    }

    #[track_caller]
    pub fn line_with(&self, text: &str) -> &str {
        let line = self.stdout.lines().chain(self.stderr.lines()).find(|line| line.contains(text));
        line.unwrap_or_else(|| panic!("no line holds `{text}`\n{self}"))
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "$ {}\n--- stdout\n{}--- stderr\n{}", self.command, self.stdout, self.stderr)
    }
}
