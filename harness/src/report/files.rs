//! The output folder: writing it, reading it back, and copying runs into it.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::suite::{FORMAT, Report};
use super::{html, junit, markdown};

pub const PAGE_FILE: &str = "index.html";
pub const JSON_FILE: &str = "report.json";
pub const JUNIT_FILE: &str = "junit.xml";
pub const SUMMARY_FILE: &str = "summary.md";

/// How many runs may want the same folder name.
const NAMESAKES: usize = 10_000;

impl Report {
    pub fn write(&self, out: &Path) -> Result<()> {
        fs::create_dir_all(out).with_context(|| format!("creating {}", out.display()))?;
        let write = |name: &str, text: String| write(out, name, &text);
        write(JSON_FILE, serde_json::to_string_pretty(self)? + "\n")?;
        write(JUNIT_FILE, junit::render(self)?)?;
        write(SUMMARY_FILE, markdown::render(self))?;
        self.write_page(out, PAGE_FILE)
    }

    pub fn write_page(&self, out: &Path, name: &str) -> Result<()> {
        write(out, name, &html::render(self, out)?)
    }

    /// The report in an output folder, if one was written.
    pub fn read(out: &Path) -> Result<Option<Self>> {
        match fs::read(out.join(JSON_FILE)) {
            Ok(bytes) => parse(&bytes).map(Some).context(JSON_FILE),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).context(JSON_FILE),
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Report> {
    let json: serde_json::Value = serde_json::from_slice(bytes)?;
    let format = json["format"].as_u64().context("this is not a report of unkind")?;
    ensure!(
        format <= u64::from(FORMAT),
        "this report has format {format} and this unkind reads format {FORMAT}; use a newer unkind"
    );
    let report: Report = serde_json::from_value(json)?;
    for folder in report.runs.iter().map(|run| &run.folder) {
        // Merging copies what this names.
        let is_name = Path::new(folder).file_name().is_some_and(|name| name == folder.as_str());
        ensure!(is_name, "{folder:?} is not the name of a folder beside the report");
    }
    Ok(report)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    replace(folder, name, text).with_context(|| format!("writing {}", folder.join(name).display()))
}

/// A reader sees the old file or the new one, never a part.
fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    // A temporary file is private by default, and a report is there to be shared.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Copies the run `name` of the folder `from` to a new folder in `out`, and returns its name there.
pub fn copy_run(from: &Path, name: &str, out: &Path) -> Result<String> {
    let source = from.join(name);
    let numbered = (2..NAMESAKES).map(|number| format!("{name}-{number}"));
    for free in std::iter::once(name.to_owned()).chain(numbered) {
        let target = out.join(&free);
        let copied = match fs::create_dir(&target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            // A report may have been kept without its runs.
            Ok(()) if !source.symlink_metadata().is_ok_and(|found| found.is_dir()) => Ok(()),
            created => created.and_then(|()| copy_contents(&source, &target)),
        };
        copied.with_context(|| format!("copying {} to {}", source.display(), target.display()))?;
        return Ok(free);
    }
    anyhow::bail!("{} has too many runs called {name}", out.display())
}

/// Leaves out links, which could bring any file of this machine into a published report.
fn copy_contents(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            fs::create_dir(&target)?;
            copy_contents(&entry.path(), &target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::fixtures::{assert_harmless, awkward};

    #[test]
    fn a_written_report_reads_back_and_holds_no_markup() {
        let out = tempfile::tempdir().unwrap();
        let report = Report::new(vec![awkward()], None, 2);
        report.write(out.path()).unwrap();
        assert_eq!(Report::read(out.path()).unwrap().unwrap(), report);
        for name in ["junit.xml", "summary.md", PAGE_FILE] {
            let text = fs::read_to_string(out.path().join(name)).unwrap();
            assert_harmless(&text);
            assert_eq!(text.matches("<script").count(), usize::from(name == PAGE_FILE), "{text}");
            assert!(text.contains("only 1 of 2"), "{text}");
        }
    }

    #[test]
    fn a_newer_format_and_a_folder_elsewhere_are_refused() {
        assert!(parse(br#"{"format": 2}"#).unwrap_err().to_string().contains("newer unkind"));
        let mut report = Report::new(vec![awkward()], None, 1);
        report.runs[0].folder = "../elsewhere".into();
        assert!(parse(&serde_json::to_vec(&report).unwrap()).is_err());
    }

    #[test]
    fn copies_do_not_overwrite_one_another() {
        let [from, out] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::create_dir_all(from.path().join("a/logs")).unwrap();
        let names = [(); 2].map(|()| copy_run(from.path(), "a", out.path()).unwrap());
        assert_eq!(names, ["a", "a-2"]);
        assert!(out.path().join("a-2/logs").is_dir());
    }
}
