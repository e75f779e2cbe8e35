//! A history, with the parts that the judge has no use for.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use unkind_core::history::{ContainerChange, Event, Stamped};
use unkind_core::judge::Record;
use unkind_core::moment::Moment;

use crate::report::history_file::read_history;
use crate::report::text::shortened;

#[derive(Default)]
pub struct Story {
    pub record: Record,
    pub acts: Vec<Act>,
    /// By pod, container and node.
    pub containers: BTreeMap<(String, String, String), Vec<Life>>,
    pub warnings: Vec<Warning>,
    pub outputs: Vec<Output>,
}

/// What one of the scenario's commands printed.
pub struct Output {
    pub time: String,
    pub command: String,
    pub text: String,
}

pub struct Act {
    step: usize,
    pub at: Moment,
    pub action: String,
    pub detail: String,
    pub lasting: bool,
    pub healed: Option<Moment>,
}

/// One instance of a container.
pub struct Life {
    pub id: String,
    pub from: Moment,
    pub to: Option<Moment>,
}

#[derive(Clone)]
pub struct Warning {
    pub at: Moment,
    pub object: String,
    pub reason: String,
    pub message: String,
    pub count: usize,
}

impl Story {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut story = Self::default();
        read_history(folder, |event| story.absorb(event))?;
        Ok(story)
    }

    fn absorb(&mut self, Stamped { at, item }: Stamped<Event>) {
        self.record.last = self.record.last.max(at);
        match item {
            Event::Acted { step, action, detail, lasting } => {
                self.acts.push(Act { step, at, action, detail, lasting, healed: None });
            }
            // A heal names only the step, whose faults are healed together.
            Event::Healed { of, .. } => {
                self.acts.iter_mut().filter(|act| act.step == of).for_each(|act| act.healed = Some(at));
            }
            Event::Container(ContainerChange { node, pod, container, id, running }) => {
                let lives = self.containers.entry((pod, container, node.to_string())).or_default();
                match (lives.iter().position(|life| life.id == id && life.to.is_none()), running) {
                    (None, true) => lives.push(Life { id, from: at, to: None }),
                    (Some(open), false) => lives[open].to = Some(at),
                    (None, false) if lives.iter().all(|life| life.id != id) => {
                        // It came and went between two looks.
                        lives.push(Life { id, from: at, to: Some(at) });
                    }
                    _ => {}
                }
            }
            Event::Warning { object, reason, message } => {
                self.warnings.push(Warning {
                    at,
                    object,
                    reason,
                    message: shortened(&message, 400),
                    count: 1,
                });
            }
            Event::Printed { command, text } => {
                self.outputs.push(Output { time: format!("{:.1}s", at.seconds()), command, text });
            }
            item => self.record.absorb(Stamped { at, item }),
        }
    }

    /// Each warning once, at its first moment.
    pub fn distinct_warnings(&self) -> Vec<Warning> {
        let mut distinct: IndexMap<_, Warning> = IndexMap::new();
        for warning in &self.warnings {
            let entry = distinct.entry((&warning.object, &warning.reason, &warning.message));
            entry.and_modify(|first| first.count += 1).or_insert_with(|| warning.clone());
        }
        distinct.into_values().collect()
    }
}

impl Warning {
    pub fn time(&self) -> String {
        format!("{:.1}s", self.at.seconds())
    }
}
