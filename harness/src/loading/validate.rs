//! The checks that span keys, which turn a file's steps and bounds into a plan's.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use unkind_core::judge::LEAST_SAMPLES;
use unkind_core::vocabulary::values::{Span, Text};
use unkind_core::vocabulary::{
    Bound, Broken, Condition, Expectation, Mistake, Nature, Place, Scope, Shape, Step, limits, metric,
};

use super::decode::decode;
use super::file::{Bounds, Conditions, StepFile};
use super::params::{Params, as_setting};
use super::tree::Node;
use super::warnings;
use crate::actions::{Action, Remark};
use crate::input::manifest::Shelf;
use crate::probes::ProbeSpec;

const DEFAULT_WINDOW: Duration = Duration::from_secs(5);

/// Gathers every mistake, so that one reading reports them all.
pub struct Validator<'a> {
    /// Absent for a saved run, whose shape and manifests need not be at hand.
    pub surroundings: Option<(&'a Shape, &'a Path)>,
    pub shelf: &'a RefCell<Shelf>,
    pub params: &'a Params,
    pub probes: &'a IndexMap<String, ProbeSpec>,
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<Mistake>,
    pub remarks: Vec<Remark>,
    /// The actions of each step so far.
    pub step_actions: Vec<Vec<Action>>,
}

impl<'a> Validator<'a> {
    pub fn refuse(&mut self, place: Place, message: impl std::fmt::Display) {
        self.mistakes.push(Mistake::new(message).at(place));
    }

    fn warn(&mut self, place: Place, found: Option<Mistake>) {
        self.warnings.extend(found.map(|warning| warning.at(place)));
    }

    fn keep<T>(&mut self, place: Place, result: Result<T, Mistake>) -> Option<T> {
        result.map_err(|mistake| self.mistakes.push(mistake.at(place))).ok()
    }

    fn snapshots(&self, earlier: &[Step]) -> Vec<String> {
        let takes_one =
            |actions: &[Action]| actions.iter().any(|action| matches!(action, Action::EtcdSnapshot(_)));
        let takers = earlier.iter().zip(&self.step_actions).filter(|(_, actions)| takes_one(actions));
        takers.map(|(step, _)| step.title.clone()).collect()
    }

    fn in_scope(
        &mut self,
        (place, name): (Place, &str),
        earlier: &[Step],
        check: impl FnOnce(&Scope) -> anyhow::Result<()>,
    ) {
        if let Some((shape, folder)) = self.surroundings
            && let Err(error) = check(&Scope { shape, folder, snapshots: &self.snapshots(earlier) })
        {
            self.refuse(place, format!("{name}: {error:#}"));
        }
    }

    pub fn probes(&mut self, node: &Node) {
        if self.probes.len() > limits::PROBES {
            self.refuse(node.place, format!("more probes than the limit of {}", limits::PROBES));
        }
        for (name, probe) in self.probes {
            let place = node.place_of(name);
            if name.is_empty() || name.contains('.') {
                self.refuse(place, "a probe's name cannot be empty or hold a dot");
            }
            self.in_scope((place, name), &[], |scope| probe.validate(scope));
            self.warn(place, probe.probe.commands().into_iter().find_map(warnings::shell_syntax));
        }
    }

    pub fn actions(&mut self, actions: &[Action], node: &Node, earlier: &[Step]) {
        for (action, node) in actions.iter().zip(node.items()) {
            let (shelf, mut remarks) = (self.shelf, Vec::new());
            self.in_scope((node.place, action.name()), earlier, |scope| {
                action.validate(scope)?;
                action.examine(scope.folder, &mut shelf.borrow_mut()).map(|found| remarks = found)
            });
            self.warn(node.place, action.commands().into_iter().find_map(warnings::shell_syntax));
            self.remarks.extend(remarks);
        }
    }

    pub fn setup(&mut self, actions: &[Action], node: &Node, folders: &'a [PathBuf]) {
        let own = self.surroundings;
        for ((action, node), folder) in actions.iter().zip(node.items()).zip(folders) {
            self.surroundings = own.map(|(shape, _)| (shape, folder.as_path()));
            self.actions(std::slice::from_ref(action), node, &[]);
            self.surroundings = own;
            if action.nature() == Nature::Fault {
                let message = format!("`{}` is a fault, so it belongs in a step", action.name());
                self.refuse(node.place, message);
            }
        }
    }

    pub fn bounds(&mut self, bounds: &Bounds, node: &Node) -> Vec<Expectation> {
        let read = |(name, bound): (&String, &Text)| {
            let expectation = expectation(self.probes, name, bound);
            self.keep(node.place_of(name), expectation)
        };
        bounds.iter().filter_map(read).collect()
    }

    /// Like `bounds`, and each must be able to see enough samples in a window of this length.
    fn window(&mut self, bounds: &Bounds, node: &Node, length: Duration) -> Vec<Expectation> {
        let expectations = self.bounds(bounds, node);
        for expectation @ Expectation { name, probe, measure, .. } in &expectations {
            let every = self.probes.get(probe).map(|p| p.cadence().every).unwrap_or_default();
            let least = if measure.is_about_requests() { LEAST_SAMPLES } else { 1 };
            if length < every * least {
                let (length, needed) = (Span(length), Span(every * least));
                let message = format!("`{name}` needs {least} samples, and {length} gives fewer");
                let help = format!("set `for` to {needed} or more, or shorten the probe's `every`");
                self.mistakes.push(Mistake::new(message).help(help).at(node.place_of(name)));
            }
            self.warn(node.place_of(name), warnings::cannot_fail(expectation, length, every));
        }
        expectations
    }

    fn condition(&mut self, conditions: &Conditions, node: &Node) -> Condition {
        let mut condition =
            Condition { parameters_hold: true, kubernetes: vec![], etcd: vec![], containerd: vec![] };
        for (key, values) in conditions {
            let place = node.place_of(key);
            let versions = match key.as_str() {
                "kubernetes" => Some(&mut condition.kubernetes),
                "etcd" => Some(&mut condition.etcd),
                // A parameter may have this name, and is then what is meant.
                "containerd" if !self.params.declares(key) => Some(&mut condition.containerd),
                _ => None,
            };
            if values.is_empty() {
                self.refuse(place, format!("the list for `{key}` is empty"));
            } else if let Some(versions) = versions {
                let parsed = values.iter().map(|value| value.parse().map_err(Mistake::new));
                *versions = self.keep(place, parsed.collect()).unwrap_or_default();
                self.warn(place, warnings::no_such_version(key, versions));
            } else if let Some(actual) = self.keep(place, self.params.get(key).map(as_setting)) {
                condition.parameters_hold &= values.iter().any(|value| **value == *actual);
                self.warn(place, warnings::no_such_value(key, values, self.params));
            }
        }
        condition
    }

    fn healed(&mut self, names: &[String], place: Place, earlier: &[Step]) -> Vec<usize> {
        let titles: Vec<_> = earlier.iter().map(|step| &step.title).collect();
        let find = |name: &String| match earlier.iter().enumerate().find(|(_, s)| s.title == *name) {
            None => Err(Mistake::unknown("earlier step", name, &titles)),
            Some((_, step)) if !step.has_fault() => {
                Err(Mistake::new(format!("the step `{name}` has no fault to heal")))
            }
            Some((index, _)) => Ok(index),
        };
        names.iter().filter_map(|name| self.keep(place, find(name))).collect()
    }

    pub fn step(&mut self, file: StepFile, node: &Node, earlier: &[Step]) -> Step {
        let title = file.name.unwrap_or_else(|| format!("step {}", earlier.len() + 1));
        if title == "always" || earlier.iter().any(|step| step.title == title) {
            self.refuse(node.place_of("name"), format!("the name `{title}` is taken"));
        }
        let expects = !file.expect.is_empty() || file.broken.is_some();
        let default = if expects { DEFAULT_WINDOW } else { Duration::ZERO };
        let length = file.length.map_or(default, |Span(length)| length);
        if file.within.is_some() && !expects {
            self.refuse(node.place_of("within"), "`within` needs an `expect`");
        }
        let acts = !file.actions.is_empty() || !file.heal.is_empty() || !file.after.is_empty();
        if !expects && !acts && length.is_zero() {
            self.refuse(node.place, "this step does nothing: give it `do`, `heal`, `expect` or `for`");
        }
        self.actions(&file.actions, node.near("do"), earlier);
        let after = self.bounds(&file.after, node.near("after"));
        if after.iter().any(|expectation| expectation.measure.needs_window()) {
            self.refuse(node.place_of("after"), "`after` waits for gauges and tallies only");
        }
        let broken = file.broken.map(|broken| {
            let (node, versions) = (node.near("broken"), node.near("broken").near("versions"));
            let conditions = match versions.text() {
                Some("all") => Ok(Conditions::new()),
                _ => decode(versions).map_err(|m| m.help("write `all`, or conditions as in `when`")),
            };
            let conditions = self.keep(versions.place, conditions).unwrap_or_default();
            if broken.expect.is_empty() {
                self.refuse(node.place_of("expect"), "the symptom is empty");
            }
            let on = self.condition(&conditions, versions);
            Broken { on, expect: self.window(&broken.expect, node.near("expect"), length) }
        });
        let when = self.condition(&file.when, node.near("when"));
        let heal = self.healed(&file.heal, node.place_of("heal"), earlier);
        for healed in heal.iter().filter(|_| when.parameters_hold) {
            self.warn(node.place_of("heal"), warnings::nothing_to_undo(*healed, earlier, &self.step_actions));
        }
        let natures = file.actions.iter().map(Action::nature).collect();
        self.step_actions.push(file.actions);
        Step {
            when,
            heal,
            expect: self.window(&file.expect, node.near("expect"), length),
            within: file.within.map(|Span(within)| within),
            natures,
            title,
            after,
            length,
            broken,
        }
    }
}

fn expectation(
    probes: &IndexMap<String, ProbeSpec>,
    name: &str,
    bound: &str,
) -> Result<Expectation, Mistake> {
    let (probe, metric) = name.split_once('.').ok_or_else(|| {
        Mistake::new(format!("`{name}` is not `probe.metric`")).help("as in `ingress.errors: 0`")
    })?;
    let names: Vec<_> = probes.keys().collect();
    let spec = probes.get(probe).ok_or_else(|| Mistake::unknown("probe", probe, &names))?;
    let keyed = |mistake| Mistake { key: Some(name.to_owned()), ..mistake };
    let measure = metric::find(metric, &spec.probe.metrics()).map_err(keyed)?;
    let bound = Bound::parse(bound, measure.unit()).map_err(Mistake::new).map_err(keyed)?;
    Ok(Expectation {
        name: name.to_owned(),
        probe: probe.to_owned(),
        measure,
        bound,
        may_be_empty: spec.may_be_empty,
    })
}
