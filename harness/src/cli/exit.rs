//! Exit statuses, and the errors that lead to them.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use unkind_core::judge::Verdict;
use unkind_core::vocabulary::Mistake;

use crate::input::{Problem, Problems};
use crate::local::signals::INTERRUPTED;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    /// A bad file or flag, found before anything started.
    Refused = 2,
    Inconclusive = 3,
    Interrupted = INTERRUPTED,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass | Verdict::Reproduced => Self::Success,
            Verdict::Fail => Self::Failure,
            Verdict::Inconclusive => Self::Inconclusive,
        }
    }
}

/// Prints an error, and gives the status that it calls for.
pub fn complain(error: &anyhow::Error) -> Exit {
    let mut stderr = std::io::stderr();
    let colour = stderr.is_terminal() && std::env::var_os("NO_COLOR").unwrap_or_default().is_empty();
    let (text, exit) = match error.downcast_ref::<Problems>() {
        Some(problems) => (problems.render(colour), Exit::Refused),
        None => (format!("error: {error:#}\n"), Exit::Inconclusive),
    };
    stderr.write_all(text.as_bytes()).ok();
    exit
}

/// An error that ends in `Exit::Refused`.
pub fn refusal(subject: impl Display, mistake: Mistake) -> anyhow::Error {
    Problems::from(Problem::about(subject, mistake)).into()
}

pub fn bad_out(error: anyhow::Error) -> anyhow::Error {
    refusal("--out", Mistake::new(format!("{error:#}")))
}
