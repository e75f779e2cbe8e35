//! What is wrong with a file, and where.

use std::fmt;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};
use unkind_core::vocabulary::Mistake;

/// A mistake in a named file, ready to show.
#[derive(Debug, thiserror::Error)]
#[error("{headline}")]
pub struct Problem {
    headline: String,
    help: Option<String>,
    excerpt: Option<Box<(NamedSource<String>, usize)>>,
}

impl Problem {
    /// A problem with no line of its own: a file that cannot be read, or a flag.
    pub fn about(subject: impl fmt::Display, mistake: Mistake) -> Self {
        Self { headline: format!("{subject}: {mistake}"), help: mistake.help, excerpt: None }
    }

    pub fn located(name: &str, text: &str, at: &serde_yaml::Location, mistake: Mistake) -> Self {
        let key = mistake.key.as_ref().map(|key| format!("{key}: ")).unwrap_or_default();
        // Files may hold terminal controls; each becomes a space, so that offsets still hold.
        let shown = text.replace(|c: char| c.is_ascii_control() && c != '\n', " ");
        let offset = text.floor_char_boundary(at.index());
        Self {
            headline: format!("{name}:{}: {key}{mistake}", at.line()).replace(char::is_control, " "),
            help: mistake.help,
            excerpt: Some(Box::new((NamedSource::new(name, shown), offset))),
        }
    }
}

impl Diagnostic for Problem {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt.as_ref()?.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label = LabeledSpan::at_offset(self.excerpt.as_ref()?.1, "here");
        Some(Box::new(std::iter::once(label)))
    }
}

/// Every problem found before anything started.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Problems {
    /// Each problem with its excerpt and its help.
    pub fn render(&self, colour: bool) -> String {
        let theme = match colour {
            true => miette::GraphicalTheme::unicode(),
            false => miette::GraphicalTheme::none(),
        };
        let handler = miette::GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        let mut text = String::new();
        for problem in &self.0 {
            if handler.render_report(&mut text, problem).is_err() {
                text.push_str(&format!("{problem}\n"));
            }
        }
        text
    }
}
