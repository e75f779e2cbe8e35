//! The runs that one file stands for.

use unkind_core::vocabulary::Settings;

use super::{CLEAN, edited, plan, plans, refusal};
use crate::loading::variants::Overrides;

/// Each run's Kubernetes version and the value of `pause`.
fn runs(text: &str, overrides: &Overrides) -> Vec<String> {
    let plans = plans(text, overrides);
    plans
        .iter()
        .map(|plan| format!("{} {:?}", plan.shape.kubernetes.unwrap(), plan.criteria.steps[1].length))
        .collect()
}

fn set(name: &str, value: &str) -> Overrides {
    Overrides { settings: Settings::from([(name.into(), value.into())]), ..Overrides::default() }
}

fn matrix() -> String {
    edited(&[(2, "matrix: {kubernetes: [1.30, 1.31], pause: [3s, 4s]}")])
}

#[test]
fn a_matrix_gives_one_run_for_each_combination() {
    assert_eq!(runs(&matrix(), &Overrides::default()), ["1.30 3s", "1.31 3s", "1.30 4s", "1.31 4s"]);
}

#[test]
fn a_flag_replaces_its_list_of_the_matrix() {
    assert_eq!(runs(&matrix(), &set("pause", "9s")), ["1.30 9s", "1.31 9s"]);
    let newer = Overrides { kubernetes: vec!["1.34".parse().unwrap()], ..Overrides::default() };
    assert_eq!(runs(&matrix(), &newer), ["1.34 3s", "1.34 4s"]);
}

#[test]
fn controls_run_only_when_asked_for() {
    let text = edited(&[(2, "controls: [{pause: 7s}]")]);
    assert_eq!(runs(&text, &Overrides::default()), ["1.30 2s"]);
    assert_eq!(runs(&text, &Overrides { controls: true, ..Overrides::default() }), ["1.30 2s", "1.30 7s"]);
}

#[test]
fn a_matrix_and_a_control_name_only_declared_parameters() {
    for line in ["matrix: {puase: [3s]}", "controls: [{puase: 3s}]"] {
        assert!(refusal(&edited(&[(2, line)])).to_string().contains("unknown parameter `puase`"), "{line}");
    }
}

#[test]
fn a_setting_changes_only_files_that_declare_it() {
    assert_eq!(runs(CLEAN, &set("pause", "1m")), ["1.30 60s"]);
    assert!(plans(CLEAN, &set("other", "1m"))[0].settings.is_empty());
}

#[test]
fn a_setting_is_text_unless_it_opens_a_list() {
    let text = edited(&[(2, "tags: $words"), (3, "params: {pause: 2s, words: x}")]);
    let tags = |value| plans(&text, &set("words", value)).remove(0).tags;
    assert_eq!(tags("a: b # c"), ["a: b # c"]);
    assert_eq!(tags("[a, 1.30]"), ["a", "1.30"]);
}

#[test]
fn a_parameter_replaces_only_a_whole_value_and_two_dollars_escape_it() {
    let plan = plan(&edited(&[(2, "tags: [$pause, $$pause, after $pause]")]));
    assert_eq!(plan.tags, ["2s", "$pause", "after $pause"]);
}
