//! What is legal in a file, but probably a mistake. None of it needs the shape or the manifests, so a
//! saved run gives the same warnings.

use std::time::Duration;

use semver::Version;
use unkind_core::vocabulary::metric::Measure;
use unkind_core::vocabulary::values::{Span, Text, Words};
use unkind_core::vocabulary::{Expectation, Fit, Mistake, Nature, Step, Versions, listed};

use super::params::{Params, is_name};
use super::tree::Node;
use crate::actions::Action;

pub fn parameters_inside_values(root: &Node, params: &Params) -> Vec<Mistake> {
    let keys = root.entries().iter().filter(|(key, _)| key.text() != Some("about"));
    let mut waiting: Vec<&Node> = keys.map(|(_, value)| value).rev().collect();
    let mut found = Vec::new();
    while let Some(node) = waiting.pop() {
        waiting.extend(node.children().into_iter().rev());
        if let Some(name) = node.text().and_then(|text| parameter_inside(text, params)) {
            let warning = Mistake::new(format!("`${name}` is only part of this value, so it stays as typed"));
            found.push(warning.help("a parameter stands for a whole value").at(node.place));
        }
    }
    found
}

fn parameter_inside<'a>(text: &'a str, params: &Params) -> Option<&'a str> {
    if text.starts_with('$') && is_name(text.trim_start_matches('$')) {
        return None;
    }
    text.split('$').skip(1).find_map(|rest| {
        let rest = rest.strip_prefix('{').unwrap_or(rest);
        let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
        // In `web-$n-old` the name may end at any dash.
        let names = word.match_indices('-').filter_map(|(end, _)| word.get(..end));
        names.chain([word]).take(16).find(|name| params.declares(name))
    })
}

pub fn shell_syntax(command: &Words) -> Option<Mistake> {
    let warning = format!("`{}` is passed on as an argument, since no shell runs this", command.operator()?);
    Some(Mistake::new(warning).help("where there is a shell, write `sh -c '...'`"))
}

pub fn cannot_fail(expectation: &Expectation, length: Duration, every: Duration) -> Option<Mistake> {
    let Expectation { name, measure, bound, .. } = expectation;
    let requests = length.div_duration_f64(every).floor();
    let (most, why) = match measure {
        Measure::Count(_) if !bound.is_share() => (requests, format!("holds {requests} requests")),
        Measure::LongestOutage => (length.as_secs_f64(), format!("lasts {}", Span(length))),
        _ => return None,
    };
    let allows_all = [0.0, most].into_iter().all(|value| bound.fit(value) == Fit::Within);
    allows_all.then(|| Mistake::new(format!("`{name}: {bound}` allows anything in a window that {why}")))
}

pub fn no_such_version(component: &str, conditions: &[Versions]) -> Option<Mistake> {
    // Generous, so that a version which is yet to come is not called a mistake.
    let (majors, minors) = match component {
        "kubernetes" => (1..=1, 16..100),
        "etcd" => (3..=4, 0..30),
        _ => (1..=4, 0..30),
    };
    let series = majors.flat_map(|major| minors.clone().map(move |minor| (major, minor)));
    let mut all =
        series.flat_map(|(major, minor)| (0..60).map(move |patch| Version::new(major, minor, patch)));
    let can_hold = all.any(|version| conditions.iter().any(|condition| condition.matches(&version)));
    (!can_hold).then(|| Mistake::new(format!("no version of {component} that can run meets this condition")))
}

pub fn no_such_value(parameter: &str, wanted: &[Text], params: &Params) -> Option<Mistake> {
    let offered = params.offered(parameter);
    let first = wanted.first().filter(|_| wanted.iter().all(|value| !offered.contains(&**value)))?;
    let warning = Mistake::new(format!("no run of this file has `{parameter}: {first}`"));
    let offered = listed(offered.iter().map(|value| format!("`{value}`")));
    Some(warning.help(format!("`params`, `matrix` and `controls` give it {offered}")))
}

pub fn nothing_to_undo(healed: usize, earlier: &[Step], actions: &[Vec<Action>]) -> Option<Mistake> {
    let (Step { title, .. }, actions) = earlier.get(healed).zip(actions.get(healed))?;
    let surely_runs = |Step { when, .. }: &Step| {
        when.parameters_hold
            && [&when.kubernetes, &when.etcd, &when.containerd].iter().all(|on| on.is_empty())
    };
    let why = match earlier.iter().find(|step| step.heal.contains(&healed) && surely_runs(step)) {
        Some(step) => format!("`{}` has healed it already", step.title),
        None if actions.iter().any(|a| a.nature() == Nature::Fault && !a.is_momentary()) => return None,
        None => "its faults are over once they are confirmed".to_owned(),
    };
    Some(Mistake::new(format!("healing `{title}` undoes nothing: {why}")))
}
