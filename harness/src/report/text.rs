//! Keeps text from scenarios and logs from being taken for anything else.

use std::time::Duration;

use console::measure_text_width;
use unkind_core::moment::brief;

/// Controls, the marks that reorder text, and the two code points that XML forbids besides.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Safe for a terminal and for XML, with its line ends.
pub fn lines(text: &str) -> String {
    text.replace('\t', " ").replace(|c| c != '\n' && is_unsafe(c), "")
}

/// Safe for a terminal and for XML, on one line.
pub fn line(text: &str) -> String {
    lines(text).trim_end_matches('\n').replace('\n', " ")
}

/// Safe within a paragraph or a table's cell.
pub fn markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '$' | '@' => format!("\\{c}"),
        _ => c.to_string(),
    };
    // GitHub makes links of bare addresses.
    line(text).chars().map(escape).collect::<String>().replace("://", "\\://").replace("www.", "www\\.")
}

/// A relative path as a link that cannot be read as having a scheme, a host or a query.
pub fn link(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("./{}", path.bytes().map(encode).collect::<String>())
}

pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

pub fn seconds(seconds: f64) -> String {
    brief(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// One line for each row, in aligned columns. Cells may be coloured.
pub fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widest = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let pad = |(cell, width): (&String, usize)| {
        format!("{cell}{}", " ".repeat(width + 2 - measure_text_width(cell)))
    };
    let join = |row: &[String; N]| row.iter().zip(widths).map(pad).collect::<String>();
    rows.iter().map(|row| join(row).trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_go() {
        assert_eq!(line("a\x1b[2J\r\nb\u{9b}\u{ffff}\u{202e}\n"), "a[2J b");
        assert_eq!(lines("a\0\nb"), "a\nb");
    }

    #[test]
    fn markdown_stays_in_its_cell() {
        assert_eq!(markdown("a|b\n<i>[c](d)"), r"a\|b &lt;i&gt;\[c\](d)");
    }

    #[test]
    fn a_link_stays_relative() {
        assert_eq!(link("javascript:x/a b#.log"), "./javascript%3Ax/a%20b%23.log");
    }

    #[test]
    fn columns_line_up() {
        let rows = [["a", "b"], ["ccé", "d"]].map(|row| row.map(str::to_owned));
        assert_eq!(aligned(&rows), ["a    b", "ccé  d"]);
        assert_eq!(shortened("ééééé", 3), "éé…");
    }
}
