//! The faults that an exploration may draw from, and the ordinary scenarios that are written from them.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use unkind_core::vocabulary::values::Span;
use unkind_core::vocabulary::{Group, Nature, Shape, Target, limits};

use super::decode::decode;
use super::file::{ExploreFile, HealedFile, StepFile};
use super::params::{as_source, quoted};
use super::surroundings::{Surroundings, entry};
use super::tree::{Content, Node};
use super::validate::Validator;
use crate::actions::Action;

/// The last step of every scenario that is written. No fault can have this name.
const HEALED: &str = "all is healed";

#[derive(Debug)]
pub struct FaultMenu {
    pub faults: Vec<Allowed>,
    pub at_once: usize,
    /// How long a fault lasts, in seconds.
    pub lengths: RangeInclusive<u64>,
    surroundings: Surroundings,
    healed: Node,
}

/// A fault that may be chosen.
#[derive(Debug)]
pub struct Allowed {
    pub name: String,
    pub action: Action,
    /// What its `node` may name. Empty if it has no `node`.
    pub targets: Vec<Node>,
    as_written: Node,
}

/// One step of a written scenario. Faults and targets go by their positions.
#[derive(Debug, PartialEq)]
pub enum Move {
    Hit { fault: usize, targets: Vec<usize> },
    Heal { fault: usize },
    Wait(Duration),
}

impl Allowed {
    fn new(name: &str, action: Action, node: &Node, shape: &Shape) -> Self {
        let named = node.entries().first().and_then(|(_, options)| options.get("node"));
        // What `all` means depends on the fault, so it stays whole.
        let machines = |item: &Node| match decode::<Target>(item) {
            Ok(Target::Group(group)) if group != Group::All => {
                let hosts = shape.fixed_hosts(&Target::Group(group)).unwrap_or_default();
                hosts.iter().map(|host| Node::scalar(host.to_string(), item.place)).collect()
            }
            _ => vec![item.clone()],
        };
        let targets = named.map(Node::items).unwrap_or_default().iter().flat_map(machines).collect();
        Self { name: name.to_owned(), action, targets, as_written: node.clone() }
    }

    fn aimed_at(&self, targets: &[usize]) -> Node {
        let chosen: Vec<_> = targets.iter().filter_map(|target| self.targets.get(*target)).cloned().collect();
        let mut action = self.as_written.clone();
        for options in action.children_mut() {
            let Content::Map(entries) = &mut options.content else { continue };
            for (_, node) in entries.iter_mut().filter(|(key, _)| key.text() == Some("node")) {
                node.content = match chosen.as_slice() {
                    [only] => only.content.clone(),
                    _ => Content::List(chosen.clone()),
                };
            }
        }
        action
    }
}

impl Validator<'_> {
    pub fn fault_menu(&mut self, file: ExploreFile, root: &Node, shape: &Shape) -> FaultMenu {
        let node = root.near("explore");
        if !(1..=limits::EXPLORED_FAULTS).contains(&file.faults.len()) {
            let message = format!("the limit is 1 to {} faults", limits::EXPLORED_FAULTS);
            self.refuse(node.place_of("faults"), message);
        }
        let mut faults = Vec::new();
        for (name, action) in file.faults {
            let (written, place) = (node.near("faults").near(&name), node.near("faults").place_of(&name));
            self.actions(std::slice::from_ref(&action), written, &[]);
            if action.nature() == Nature::Plain {
                self.refuse(place, format!("`{}` is not a fault, so it belongs in `setup`", action.name()));
            }
            if &*name == "always" {
                self.refuse(place, "the name `always` is taken");
            }
            faults.push(Allowed::new(&name, action, written, shape));
        }
        let at_once = file.at_once.unwrap_or(2);
        if !(1..=limits::AT_ONCE).contains(&at_once) {
            self.refuse(
                node.place_of("at-once"),
                format!("the limit of `at-once` is 1 to {}", limits::AT_ONCE),
            );
        }
        let shortest = file.shortest.map_or(5, |Span(length)| length.as_secs());
        let longest = file.longest.map_or(shortest.max(60), |Span(length)| length.as_secs());
        if shortest == 0 || shortest > longest {
            self.refuse(node.place_of("shortest"), "`shortest` must be at least 1s, and at most `longest`");
        }
        let healed = node.near("healed");
        match file.healed {
            Some(HealedFile { within, length, expect }) => {
                self.step(
                    StepFile { within: Some(within), length, expect, ..StepFile::default() },
                    healed,
                    &[],
                );
            }
            None => self.refuse(node.place, "`healed` is missing; it says what holds after the last heal"),
        }

        FaultMenu {
            faults,
            at_once: at_once.into(),
            lengths: shortest..=longest,
            surroundings: Surroundings::of(root, self.params),
            healed: healed.clone(),
        }
    }
}

impl FaultMenu {
    /// The text of a scenario that makes these moves. Its paths will be relative to `folder`.
    pub fn scenario(&self, about: &str, folder: &Path, moves: &[Move]) -> String {
        let mut steps: Vec<Vec<String>> = Vec::new();
        for next in moves {
            match next {
                Move::Hit { fault, targets } => steps.extend(self.faults.get(*fault).map(|fault| {
                    let action = as_source(&fault.aimed_at(targets));
                    vec![format!("name: {}", quoted(&fault.name)), format!("do: {action}")]
                })),
                Move::Heal { fault } => {
                    let lasting = self.faults.get(*fault).filter(|fault| !fault.action.is_momentary());
                    steps.extend(lasting.map(|fault| vec![format!("heal: {}", quoted(&fault.name))]));
                }
                Move::Wait(length) => {
                    let pause = format!("for: {}", Span(*length));
                    match steps.last_mut().filter(|step| !step.iter().any(|key| key.starts_with("for:"))) {
                        Some(step) => step.push(pause),
                        None => steps.push(vec![pause]),
                    }
                }
            }
        }
        let healed = self.healed.entries().iter().map(entry);
        steps.push(std::iter::once(format!("name: {HEALED}")).chain(healed).collect());
        self.surroundings.scenario(about, folder, &[], &steps)
    }
}
