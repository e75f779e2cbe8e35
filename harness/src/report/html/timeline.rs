//! One run on one time axis.

use std::time::Duration;

use unkind_core::moment::Moment;

use super::canvas::{Canvas, Lane, Scale, Text, span};
use super::story::Story;
use super::tracks::{Rank, tracks};
use super::wishes::Wish;
use super::{lanes, lifelines};
use crate::report::run::{RunReport, StepReport};

/// How much is shown before the baseline.
const LEAD: Duration = Duration::from_secs(2);
const MOST_TICKS: u64 = 12;

/// A moment that the page links to.
#[derive(Clone)]
pub struct Marker {
    pub anchor: String,
    pub number: usize,
    pub at: Moment,
    pub time: String,
    pub what: String,
}

impl Marker {
    pub fn new(run: &str, number: usize, seconds: f64, what: String) -> Self {
        let at = Moment(0) + Duration::try_from_secs_f64(seconds).unwrap_or_default();
        Self { anchor: format!("{run}-at-{number}"), number, at, time: format!("{seconds:.1}s"), what }
    }
}

pub struct Pin {
    pub x: f64,
    pub marker: Marker,
}

pub struct Drawing {
    pub canvas: Canvas,
    pub axis: Vec<Text>,
    pub pins: Vec<Pin>,
    /// The summary of the `<details>` that hides it.
    pub fold: Option<String>,
}

pub struct Timeline {
    pub scale: Scale,
    pub drawings: Vec<Drawing>,
    /// The name and the start of each step that began.
    pub starts: Vec<(String, f64)>,
}

impl Timeline {
    /// `None` if the run ended before there was anything to draw.
    pub fn draw(
        story: &Story,
        run: &RunReport,
        wishes: &[Wish],
        markers: &[Marker],
        buckets: u64,
    ) -> Option<Self> {
        let record = &story.record;
        let start = record.baseline.or(record.ready.as_ref().map(|ready| ready.at))?;
        let from = start.counted_from(Moment(0) + LEAD);
        // What follows is the teardown, in which every container stops.
        let end = record.finished.or(record.trouble.as_ref().map(|(at, _)| *at)).unwrap_or(record.last);
        let scale = Scale { from, to: end.max(from + LEAD), buckets };
        let tracks = tracks(record, wishes, start, scale.to);
        let ranked = |canvas: &mut Canvas, is_of_rank: fn(Rank) -> bool| {
            tracks.iter().filter(|track| is_of_rank(track.rank)).for_each(|track| lanes::draw(canvas, track));
            canvas.space();
        };
        let (changed, steady) = lifelines::arrange(story, scale.from, scale.to);

        let mut canvas = Canvas::new(scale);
        // Room for the markers' heads.
        canvas.lane("", if markers.is_empty() { 0.0 } else { 16.0 });
        let ticks = axis(&mut canvas);
        steps(&mut canvas, story, run);
        actions(&mut canvas, story);
        ranked(&mut canvas, |rank| matches!(rank, Rank::Used(_)));
        ranked(&mut canvas, |rank| rank == Rank::Moving);
        warnings(&mut canvas, story);
        lifelines::draw(&mut canvas, &changed);
        shade(&mut canvas, story);
        let pins = markers.iter().map(|marker| Pin { x: scale.x(marker.at), marker: marker.clone() });
        let mut drawings = vec![Drawing { canvas, axis: ticks, pins: pins.collect(), fold: None }];

        let constant = tracks.iter().filter(|track| track.rank == Rank::Constant).count();
        if constant + steady.len() > 0 {
            let mut canvas = Canvas::new(scale);
            let axis = axis(&mut canvas);
            ranked(&mut canvas, |rank| rank == Rank::Constant);
            lifelines::draw(&mut canvas, &steady);
            shade(&mut canvas, story);
            let fold = Some(format!("Lanes and containers that never changed ({})", constant + steady.len()));
            drawings.push(Drawing { canvas, axis, pins: Vec::new(), fold });
        }
        let started = |(index, step): (usize, &StepReport)| {
            Some((step.step.clone(), record.step(index).started?.seconds()))
        };
        Some(Self { scale, drawings, starts: run.steps.iter().enumerate().filter_map(started).collect() })
    }
}

fn steps(canvas: &mut Canvas, story: &Story, run: &RunReport) {
    let (record, end) = (&story.record, canvas.scale.to);
    let lane = canvas.lane("steps", 20.0);
    if let Some(baseline) = record.baseline {
        let first = record.steps.values().find_map(|times| times.started);
        canvas.segment(lane, baseline, first.unwrap_or(end), "value track", "baseline");
    }
    for (index, step) in run.steps.iter().enumerate() {
        let times = record.step(index);
        if let Some(started) = times.started {
            canvas.segment(lane, started, times.ended.unwrap_or(end), "value step", &step.step);
        }
    }
}

fn axis(canvas: &mut Canvas) -> Vec<Text> {
    let Scale { from, to, .. } = canvas.scale;
    let y = canvas.lane("seconds into the run", 12.0).middle();
    let length = (to - from).as_secs();
    let round =
        [1, 2, 5, 10, 20, 30, 60, 120, 300, 600].into_iter().find(|stride| length / stride < MOST_TICKS);
    let stride = round.unwrap_or(length.div_ceil(MOST_TICKS * 600) * 600) * 1_000_000;
    let tick = |at: Moment| Text {
        x: canvas.scale.x(at),
        y,
        class: "tick",
        text: format!("{:.0}", at.seconds()),
        tip: String::new(),
    };
    (from.0.div_ceil(stride)..=to.0 / stride).map(|number| tick(Moment(number * stride))).collect()
}

fn actions(canvas: &mut Canvas, story: &Story) {
    let mut brief = Vec::new();
    for act in &story.acts {
        if act.lasting {
            let lane = canvas.lane(&act.action, 18.0);
            canvas.segment(lane, act.at, act.healed.unwrap_or(canvas.scale.to), "fault", &act.detail);
        } else {
            brief.push((act.at, format!("{}: {}", act.action, act.detail)));
        }
    }
    if !brief.is_empty() {
        let lane = canvas.lane("actions", 14.0);
        canvas.marks(lane, &brief, "act");
    }
    canvas.space();
}

fn warnings(canvas: &mut Canvas, story: &Story) {
    let mut warnings: Vec<_> =
        story.warnings.iter().map(|w| (w.at, format!("{} {}: {}", w.reason, w.object, w.message))).collect();
    warnings.sort();
    if !warnings.is_empty() {
        let lane = canvas.lane("Kubernetes warnings", 14.0);
        canvas.marks(lane, &warnings, "client");
        canvas.space();
    }
}

/// Puts the faults behind all that has been drawn.
fn shade(canvas: &mut Canvas, story: &Story) {
    let whole = Lane { y: 0.0, height: canvas.height };
    let drawn = std::mem::take(&mut canvas.rects);
    for act in &story.acts {
        let (to, class) = match act.lasting {
            true => (act.healed.unwrap_or(canvas.scale.to), "shade"),
            false => (act.at, "shade instant"),
        };
        canvas.bar(whole, act.at, to, class, format!("{}: {}", span(act.at, to), act.action));
    }
    canvas.rects.extend(drawn);
}
