//! What a run's section holds for the page's script, which unpacks it when it is first needed.

use anyhow::Result;
use askama::Template;
use base64::prelude::*;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::canvas::Canvas;
use super::excerpts::thinned;
use super::logs::Line;
use super::timeline::Timeline;
use crate::report::text;

#[derive(Template)]
#[template(path = "moving.html")]
struct Moving<'a> {
    canvas: &'a Canvas,
}

#[derive(Serialize)]
struct Packed {
    /// For each drawing, the SVG of what moves with time, in finer buckets.
    fine: Vec<String>,
    /// Seconds, class, file and text.
    lines: Vec<(f64, &'static str, usize, String)>,
    left_out: usize,
}

/// JSON, compressed, in Base64.
pub fn pack(fine: &Timeline, lines: Vec<Line>, most_lines: usize) -> Result<String> {
    let drawn =
        fine.drawings.iter().map(|drawing| Ok(text::lines(&Moving { canvas: &drawing.canvas }.render()?)));
    let left_out = lines.len().saturating_sub(most_lines);
    let as_row =
        |line: Line| ((line.at.0 / 1000) as f64 / 1e3, line.level.class(), line.file, text::line(&line.text));
    let lines = thinned(lines, most_lines).into_iter().map(as_row).collect();
    let json = serde_json::to_vec(&Packed { fine: drawn.collect::<Result<_>>()?, lines, left_out })?;
    let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
    std::io::Write::write_all(&mut packer, &json)?;
    Ok(BASE64_STANDARD.encode(packer.finish()?))
}
