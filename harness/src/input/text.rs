//! The text of a YAML file, however it was saved.

use std::io::Read;
use std::path::Path;

use unkind_core::vocabulary::{Mistake, limits};

use super::problem::Problem;

/// A YAML file's text, without a byte order mark, and with each line end as YAML reads it.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Problem> {
    let problem = |mistake| Problem::about(path.display(), mistake);
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| problem(Mistake::new(error)))?;
    if bytes.len() as u64 > limit {
        return Err(problem(Mistake::new(format!("larger than the limit of {} KiB", limit >> 10))));
    }
    // A byte order mark may make it UTF-16, which is what PowerShell's `>` writes.
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        let mistake = Mistake::new(format!("line {line} is not {}", encoding.name()));
        return Err(problem(mistake.help("save the file as UTF-8")));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text pasted from a web page often has these, and they look like any other space.
pub fn no_break_hint(text: &str) -> Option<&'static str> {
    text.contains(":\u{a0}")
        .then_some("a colon in this file is followed by a no-break space; type an ordinary one")
}

pub fn syntax_problem(name: &str, text: &str, error: &serde_yaml::Error) -> Problem {
    let mistake = Mistake::new(error);
    let Some(location) = error.location() else { return Problem::about(name, mistake) };
    let line = text.lines().nth(location.line().saturating_sub(1)).unwrap_or_default();
    let help = match (line.contains('\t'), no_break_hint(text)) {
        (true, _) => "this line has a tab; YAML indents with spaces",
        (_, Some(hint)) => hint,
        _ => "check the indentation, and quote text that holds `: `, `#`, `,` or brackets",
    };
    Problem::located(name, text, &location, mistake.help(help))
}

/// The start of a file as text, whatever it holds. Only for telling whose file it is.
pub fn glance(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SCENARIO_BYTES).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace('\r', "\n"))
}
