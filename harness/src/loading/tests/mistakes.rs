//! What a wrong file is told.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use unkind_core::vocabulary::limits;

use super::{CLEAN, edited, load, refusal};
use crate::input::manifest;
use crate::loading::load::Scenario;
use crate::loading::variants::Overrides;
use crate::seeded;

/// A line's number, its wrong text, and what the message must say.
const MISTAKES: [(usize, &str, &str); 22] = [
    (12, "    expcet: {get.errors: 0}", "did you mean `expect`?"),
    (10, "    do: {restrat: {component: kubelet, node: worker}}", "did you mean `restart`?"),
    (7, "  web: {podz: app=web}", "did you mean `pods`?"),
    (12, "    expect: {gett.errors: 0}", "did you mean `get`?"),
    (12, "    expect: {get.erors: 0}", "did you mean `errors`?"),
    (10, "    do: {stop: {component: kubelet, node: wroker}}", "did you mean `worker`?"),
    (14, "    for: $puase", "did you mean `pause`?"),
    (13, "  - heal: outgae", "did you mean `outage`?"),
    (7, "\tweb: {pods: app=web}", "has a tab"),
    (12, "    for: 5s", "`for` appears twice"),
    (11, "    for: 90", "needs a unit, as in `90s`"),
    (11, "    for:", "has no value"),
    (10, "    do: {kubectl: get pods,services}", "stray key `services`"),
    (15, "    expect: {get.errors: 3..1}", "is empty"),
    (15, "    expect: {get.errors: 0..}", "checks nothing"),
    (15, "    expect: {errors: 0}", "is not `probe.metric`"),
    (1, "version: 2", "needs a newer unkind"),
    (2, "setup: {stop: {component: kubelet, node: worker}}", "belongs in a step"),
    (10, "    do: {stop: {component: kubelet, node: worker-2}}", "has no `worker-2`"),
    (4, "cluster: {workers: many}", "a whole number"),
    (4, "cluster: {workers: 1, kubernetes: latest}", "is not a version"),
    (7, "  web: {pods: \"app: web\"}", "is not a label selector"),
];

fn assert_told(text: &str, line: usize, wanted: &str) {
    let problems = refusal(text);
    let message = problems.render(false);
    assert!(problems.to_string().starts_with(&format!("test.yaml:{line}:")), "line {line}:\n{message}");
    assert!(message.contains(wanted), "{wanted}:\n{message}");
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_cure() {
    for (line, text, wanted) in MISTAKES {
        assert_told(&edited(&[(line, text)]), line, wanted);
    }
}

#[test]
fn a_window_too_short_for_its_metric_is_refused_with_the_length_that_works() {
    assert_told(&edited(&[(11, "    for: 1s")]), 12, "set `for` to 2s or more");
}

#[test]
fn messages_change_only_on_purpose() {
    let edits = MISTAKES.into_iter().map(|(line, text, _)| (line, text)).chain([(11, "    for: 1s")]);
    let messages: Vec<_> = edits.map(|edit| refusal(&edited(&[edit])).render(false)).collect();
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn whatever_is_past_a_limit_is_refused_as_such() {
    let depth = limits::NESTING + 1;
    let row = vec!["x"; 500].join(", ");
    let rows = |item| vec![item; limits::VALUES / 500 + 1].join(", ");
    let pauses: Vec<_> = (0..=limits::MATRIX_RUNS).map(|n| format!("{}s", n + 2)).collect();
    let probes: Vec<_> = (0..limits::PROBES).map(|n| format!("  p{n}: {{pods: app=web}}")).collect();
    let too_often = limits::FASTEST_PROBE.as_micros() - 1;
    for (line, text) in [
        (2, format!("tags: {}{}", "[".repeat(depth), "]".repeat(depth))),
        (2, format!("tags: {}", "[".repeat(100 * depth))),
        (2, format!("tags: [&row [{row}], {}]", rows("*row"))),
        (3, format!("params: {{pause: 2s, row: [{row}]}}\ntags: [{}]", rows("$row"))),
        (2, format!("matrix: {{pause: [{}]}}", pauses.join(", "))),
        (2, format!("attempts: {}", limits::ATTEMPTS + 1)),
        (4, format!("cluster: {{control-planes: {}}}", limits::CONTROL_PLANES + 1)),
        (4, format!("cluster: {{workers: {}}}", limits::WORKERS + 1)),
        (4, format!("cluster: {{external-etcd: {}}}", limits::ETCD_MEMBERS + 1)),
        (4, format!("cluster: {{volumes: {{path: /data, size: {}}}}}", limits::SIZE + 1)),
        (7, probes.join("\n")),
        (7, format!("  web: {{pods: app=web, every: {too_often}us}}")),
        (11, format!("    for: {}s", limits::DURATION.as_secs() + 1)),
    ] {
        let message = refusal(&edited(&[(line, &text)])).to_string();
        assert!(message.contains("limit"), "{text:.60}: {message}");
    }
}

#[test]
fn a_file_past_its_size_limit_is_refused_as_such() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(limits::SCENARIO_BYTES + 1).unwrap();
    assert!(Scenario::read(file.path(), "big").err().unwrap().to_string().contains("limit"));
    file.as_file().set_len(limits::MANIFEST_BYTES + 1).unwrap();
    assert!(manifest::Found::default().read(file.path()).unwrap_err().to_string().contains("limit"));
}

const SCRAPS: &[&str] = &[
    "",
    "\n",
    "\r",
    "\t",
    " ",
    ": ",
    ",",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "#",
    "&a ",
    "*a",
    "<<: ",
    "!x ",
    "~",
    "$",
    "$pause",
    "..",
    "%",
    "-1",
    "1e999",
    "99999999999999999999",
    "ё",
    "\u{feff}",
    "\n---\n",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_mutation_of_a_valid_scenario_panics(
        edits in prop::collection::vec((any::<Index>(), 0..8usize, select(SCRAPS)), 1..4),
    ) {
        let mut text: Vec<char> = CLEAN.chars().collect();
        for (place, cut, scrap) in edits {
            let from = place.index(text.len());
            let to = text.len().min(from + cut);
            text.splice(from..to, scrap.chars());
        }
        if let Err(problems) = load(&String::from_iter(text), &Overrides::default()) {
            prop_assert!(problems.render(false).contains("test.yaml"));
        }
    }
}
