//! A line for each container, broken where it did not run.

use unkind_core::moment::Moment;

use super::canvas::{Canvas, Lane, span};
use super::story::{Life, Story};
use crate::report::text::shortened;

/// A scenario may start thousands of pods, and one of them may crash all night.
const MOST_LINES: usize = 80;
const MOST_LIVES: usize = 50;

pub struct Lifeline<'a> {
    pod: &'a str,
    container: &'a str,
    node: &'a str,
    lives: Vec<&'a Life>,
    changed: bool,
}

/// The containers that started or stopped, and those that ran throughout.
pub fn arrange(story: &Story, from: Moment, to: Moment) -> (Vec<Lifeline<'_>>, Vec<Lifeline<'_>>) {
    let watched = story.record.baseline.unwrap_or(from)..to;
    let mut lines = Vec::new();
    for ((pod, container, node), lives) in &story.containers {
        let lives: Vec<_> =
            lives.iter().filter(|life| life.from < to && life.to.is_none_or(|end| end > from)).collect();
        let changed = lives
            .iter()
            .flat_map(|life| life.to.into_iter().chain([life.from]))
            .any(|at| watched.contains(&at));
        if !lives.is_empty() {
            lines.push(Lifeline { pod, container, node, lives, changed });
        }
    }
    lines.into_iter().partition(|line| line.changed)
}

pub fn draw(canvas: &mut Canvas, lines: &[Lifeline]) {
    let end = canvas.scale.to;
    for Lifeline { pod, container, node, lives, changed } in lines.iter().take(MOST_LINES) {
        let name = pod.split_once('/').map_or(*pod, |(_, name)| name);
        let label = if name.starts_with(container) { name.to_owned() } else { format!("{name}/{container}") };
        let lane = canvas.lane_with_tip(&label, &format!("{container} of {pod} on {node}"), 10.0);
        let line = Lane { y: lane.y + 3.0, height: 4.0 };
        canvas.bar(line, canvas.scale.from, end, "track", String::new());
        for life in lives.iter().take(MOST_LIVES) {
            let to = life.to.unwrap_or(end).min(end);
            let tip = format!("{}: {} ran on {node}", span(life.from, to), shortened(&life.id, 13));
            canvas.bar(line, life.from, to, if *changed { "life changed" } else { "life" }, tip);
            if to < end {
                canvas.bar(lane, to, to, "server", format!("{:.1}s: stopped", to.seconds()));
            }
        }
        if let Some(next) = lives.get(MOST_LIVES) {
            canvas.bar(lane, next.from, end, "unknown", format!("{} more starts", lives.len() - MOST_LIVES));
        }
    }
    if lines.len() > MOST_LINES {
        canvas.lane(&format!("and {} more containers", lines.len() - MOST_LINES), 10.0);
    }
}
