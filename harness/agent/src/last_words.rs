//! Why a program ended, by its log.

use std::sync::LazyLock;

use regex::Regex;

const MOST_CHARACTERS: usize = 700;

/// The line of a log that best explains its end: the last that is fatal, or else an error, or else any.
pub fn last_words(log: &str) -> Option<String> {
    static SIGNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let fatal = r#"^(panic|fatal error|Error):|^F\d{4} |"level":"(fatal|panic)"|level=fatal|"command failed"|^flag provided"#;
        let error = r#"^E\d{4} |"level":"error"|level=error|(?i:\bfailed\b|\berror\b)"#;
        [fatal, error, r"\S"].into_iter().flat_map(Regex::new).collect()
    });
    let line = SIGNS.iter().find_map(|sign| log.lines().rfind(|line| sign.is_match(line)))?;
    Some(line.trim().chars().take(MOST_CHARACTERS).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fatal_line_is_quoted_and_not_the_usage_or_trace_after_it() {
        for fatal in [
            "Error: unknown flag: --wrong",
            "panic: nil map",
            r#"E0101 10:00:00.0 7 run.go:72] "command failed" err="missing controllers""#,
            r#"{"level":"fatal","msg":"discovery failed"}"#,
        ] {
            let log =
                format!("E0101 10:00:00.0 7 a.go:1] early\n{fatal}\n  --x  log an error if it failed\n");
            assert_eq!(last_words(&log).as_deref(), Some(fatal));
        }
    }

    #[test]
    fn without_a_fatal_line_an_error_is_better_than_the_last_line() {
        assert_eq!(last_words("E0101 first\nE0101 second\nI0101 bye\n").unwrap(), "E0101 second");
        assert_eq!(last_words("hello\nbye\n\n").unwrap(), "bye");
        assert_eq!(last_words(" \n"), None);
    }
}
