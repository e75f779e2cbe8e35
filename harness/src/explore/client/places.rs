//! The places in a client's work at which a fault could make a difference. No I/O.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use unkind_core::history::{SeenCall, State};
use unkind_core::vocabulary::ApiCall;
use unkind_core::vocabulary::values::Name;

use super::healthy::{Healthy, Stretch};
use crate::loading::Drive;

/// No controller acts on what it has written to these.
const ASIDES: [&str; 2] = ["events", "leases"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    Crash,
    LostReply,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Silence {
    Stall,
    Skip,
}

/// Steps go by their positions.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// Of the calls like this one in the step. With no name, calls for any name count.
    Write {
        step: usize,
        call: ApiCall,
        nth: usize,
        mishap: Mishap,
    },
    Watch {
        steps: RangeInclusive<usize>,
        kind: String,
        silence: Silence,
    },
}

#[derive(Debug, Default)]
pub struct Places {
    pub kept: Vec<Place>,
    pub pruned: usize,
}

impl Place {
    pub fn steps(&self) -> RangeInclusive<usize> {
        match self {
            Self::Write { step, .. } => *step..=*step,
            Self::Watch { steps, .. } => steps.clone(),
        }
    }

    /// Whether both are the same fault in the same steps.
    fn is_like(&self, other: &Self) -> bool {
        self.steps() == other.steps()
            && match (self, other) {
                (Self::Write { mishap: one, .. }, Self::Write { mishap: other, .. }) => one == other,
                (Self::Watch { silence: one, .. }, Self::Watch { silence: other, .. }) => one == other,
                _ => false,
            }
    }

    pub fn title(&self, drive: &Drive) -> String {
        let names = self.steps().filter_map(|step| Some(format!("`{}`", drive.steps.get(step)?.name)));
        let steps = Vec::from_iter(names).join(" and ");
        match self {
            Self::Write { call, nth, mishap, .. } => {
                let what = if *mishap == Mishap::Crash { "a crash at" } else { "a lost reply to" };
                let which = if *nth == 1 { String::new() } else { format!(" (call {nth})") };
                format!("{what} `{call}`{which} during {steps}")
            }
            Self::Watch { kind, silence: Silence::Stall, .. } => {
                format!("a stalled watch of {kind} during {steps}")
            }
            Self::Watch { kind, silence: Silence::Skip, .. } => {
                format!("skipped events of {kind} during {steps}")
            }
        }
    }
}

fn is_aside(call: &ApiCall) -> bool {
    let plural = call.kind.as_deref().and_then(|kind| kind.split('.').next());
    plural.is_none_or(|plural| ASIDES.contains(&plural) || plural.ends_with("reviews"))
        || call.subresource.as_deref() == Some("token")
}

/// Each write as a fault can aim at it, and whether it succeeded. A name that the other run lacks is new in each run.
fn aims(writes: &[SeenCall], others: &[SeenCall]) -> Vec<((ApiCall, usize), bool)> {
    let aim = |(index, seen): (usize, &SeenCall)| {
        let is_stable = others.iter().any(|other| other.call == seen.call);
        let name = seen.call.name.clone().filter(|name| is_stable && name.parse::<Name>().is_ok());
        let call = ApiCall { name, ..seen.call.clone() };
        let is_like = |other: &&SeenCall| {
            call == ApiCall {
                name: other.call.name.clone().filter(|_| call.name.is_some()),
                ..other.call.clone()
            }
        };
        let nth = writes.iter().take(index + 1).filter(is_like).count();
        ((call, nth), seen.succeeded())
    };
    writes.iter().enumerate().map(aim).collect()
}

/// What became of the objects of one kind in one step.
#[derive(Default)]
struct Churn {
    has_changed: bool,
    /// A client that only lists afterwards misses something: a deletion, or a state in between.
    has_passing_state: bool,
}

fn churn(stretch: &Stretch, kind: &str) -> Churn {
    let (mut churn, mut changes) = (Churn::default(), BTreeMap::<&String, usize>::new());
    for (before, after) in stretch.states.iter().zip(stretch.states.iter().skip(1)) {
        for (title, now) in after.0.get(kind).into_iter().flatten() {
            let was = before.get(kind, title);
            if was != Some(now) {
                let count = changes.entry(title).or_default();
                *count += 1;
                churn.has_changed = true;
                churn.has_passing_state |= *count > 1 || now.deleted > was.map_or(0, |was| was.deleted);
            }
        }
    }
    churn
}

/// Whether the next step makes anew what this one had to wait for to go. Without that wait it would meet the old object.
fn must_finish(stretch: &Stretch, next: &Stretch) -> bool {
    let is_back = |kind: &str, title: &str| {
        next.states.last().and_then(|state| state.get(kind, title)).is_some_and(|now| now.count > 0)
    };
    let has_lingering = |state: &State| {
        state.0.iter().filter(|(kind, _)| *kind != "pods").any(|(kind, all)| {
            all.iter().any(|(title, object)| {
                object.fields.contains_key(".metadata.deletionTimestamp") && is_back(kind, title)
            })
        })
    };
    stretch.states.iter().any(has_lingering)
}

impl Places {
    /// So that searches with short budgets and different seeds do not all try the same places.
    pub fn shuffled(mut self, seed: u64) -> Self {
        fastrand::Rng::with_seed(seed).shuffle(&mut self.kept);
        self
    }

    /// One of each fault in each step comes before a second of any, so that a short budget sees some of all.
    pub fn in_turns(&self) -> Vec<Place> {
        let turn = |index: usize, place: &Place| {
            self.kept.iter().take(index).filter(|other| other.is_like(place)).count()
        };
        let mut places = Vec::from_iter(self.kept.iter().enumerate());
        places.sort_by_cached_key(|(index, place)| turn(*index, place));
        places.into_iter().map(|(_, place)| place.clone()).collect()
    }

    fn offer(&mut self, place: Place, can_differ: bool) {
        if can_differ { self.kept.push(place) } else { self.pruned += 1 }
    }

    /// A write that failed changed nothing, and one that only one run made cannot be aimed at.
    fn add_writes(&mut self, step: usize, one: &Stretch, other: &Stretch) {
        let theirs = BTreeMap::from_iter(aims(&other.writes, &one.writes));
        for (aim, succeeded) in aims(&one.writes, &other.writes) {
            let can_differ = !is_aside(&aim.0) && theirs.get(&aim).is_some_and(|too| succeeded || *too);
            for mishap in [Mishap::Crash, Mishap::LostReply] {
                self.offer(Place::Write { step, call: aim.0.clone(), nth: aim.1, mishap }, can_differ);
            }
        }
    }

    /// A skip that hides nothing for good is only a stall.
    fn add_watches(&mut self, step: usize, stretch: &Stretch, next: Option<&Stretch>, kind: &str) {
        let Churn { has_changed, has_passing_state } = churn(stretch, kind);
        let place = |last, silence| Place::Watch { steps: step..=last, kind: kind.to_owned(), silence };
        self.offer(place(step, Silence::Stall), has_changed);
        self.offer(place(step, Silence::Skip), has_passing_state);
        if let Some(next) = next {
            let can_span = has_changed && !must_finish(stretch, next);
            self.offer(place(step + 1, Silence::Stall), can_span);
            self.offer(place(step + 1, Silence::Skip), can_span && churn(next, kind).has_changed);
        }
    }
}

pub fn between(one: &Healthy, other: &Healthy) -> Places {
    let mut places = Places::default();
    for (step, (ours, theirs)) in one.steps.iter().zip(&other.steps).enumerate() {
        places.add_writes(step, ours, theirs);
        for kind in one.watched.intersection(&other.watched) {
            places.add_watches(step, ours, one.steps.get(step + 1), kind);
        }
    }
    places
}
