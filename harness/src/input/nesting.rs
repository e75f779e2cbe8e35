//! The limit on nesting. serde_yaml's time grows with the square of it, so this comes first.

use granit_parser::{ErrorKind, Parser};
use unkind_core::vocabulary::{Mistake, limits};

use super::problem::Problem;

pub fn too_deep() -> Mistake {
    Mistake::new(format!("nested deeper than the limit of {} levels", limits::NESTING))
}

pub fn refuse_deep(name: &str, text: &str) -> Result<(), Problem> {
    if !has_many_open_brackets(text) {
        return Ok(());
    }
    // They may be text, as in a terminal's colour codes. This parser tells, and stops at a depth of its own.
    let Some(error) = Parser::new_from_str(text).find_map(Result::err) else { return Ok(()) };
    let is_deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
    let mistake = if is_deep { too_deep() } else { Mistake::new(error.kind()) };
    Err(Problem::about(format!("{name}:{}", error.marker().line()), mistake))
}

fn has_many_open_brackets(text: &str) -> bool {
    let mut depth = 0usize;
    text.bytes().any(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 8 * limits::NESTING
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_text_are_no_nesting() {
        let lines = |line: &str| line.repeat(600);
        for text in [
            format!("a: |\n{}", lines("  \\033[31mred\\033[0m\n")),
            format!("a: \"{}\"", lines("\\e[31m")),
            format!("a: {}", lines("x[")),
            lines("# {\n"),
        ] {
            assert!(refuse_deep("f", &text).is_ok(), "{text:.30}");
        }
        assert!(
            refuse_deep("f", &format!("a: {}", lines("[")))
                .unwrap_err()
                .to_string()
                .contains("nested deeper")
        );
    }
}
