//! What is accepted with a warning.

use super::{CLEAN, edited, plan};

#[test]
fn a_likely_mistake_is_named_with_its_line() {
    for (line, text, warning) in [
        (
            11,
            "    when: {pause: 3s}",
            "no run of this file has `pause: 3s`; `params`, `matrix` and `controls` give it `2s`",
        ),
        (11, "    when: {kubernetes: 1.3}", "no version of kubernetes"),
        (11, "    when: {etcd: '>3.5, <3.4'}", "no version of etcd"),
        (12, "    expect: {get.errors: ..900}", "a window that holds 900 requests"),
        (12, "    expect: {get.longest-outage: ..2m}", "a window that lasts 1m30s"),
        (14, "    do: {exec: 'sleep $pause'}", "`$pause` is only part of this value"),
        (14, "    do: {exec: 'echo a-${pause}-b'}", "`$pause` is only part"),
        (14, "    do: {exec: 'echo a-$pause-b'}", "`$pause` is only part"),
        (14, "    do: {exec: ps | grep etcd}", "`|` is passed on as an argument"),
        (14, "    do: {kubectl: get pods 2>/dev/null}", "`2>/dev/null` is passed on"),
        (7, "  web: {command: true && false}", "`&&` is passed on"),
    ] {
        let warnings = plan(&edited(&[(line, text)])).criteria.warnings;
        let is_right =
            |found: &String| found.starts_with(&format!("line {line}: ")) && found.contains(warning);
        assert!(matches!(&warnings[..], [only] if is_right(only)), "{text}: {warnings:?}");
    }
}

#[test]
fn a_heal_with_nothing_to_undo_is_named() {
    let momentary = plan(&edited(&[(10, "    do: {kill: etcd}")])).criteria.warnings;
    assert_eq!(
        momentary,
        ["line 13: healing `outage` undoes nothing: its faults are over once they are confirmed"]
    );
    let twice = plan(&format!("{CLEAN}  - heal: outage\n")).criteria.warnings;
    assert_eq!(twice, ["line 16: healing `outage` undoes nothing: `step 2` has healed it already"]);
}

#[test]
fn what_only_looks_like_a_mistake_is_left_alone() {
    for changes in [
        &[(2, "about: It lasts $pause or so.")][..],
        &[(2, "controls: [{pause: 3s}]"), (11, "    when: {pause: 3s}")],
        &[(2, "matrix: {pause: [2s, 3s]}"), (11, "    when: {pause: 3s}")],
        &[(11, "    when: {kubernetes: '>=1.50'}")],
        &[(12, "    expect: {get.errors: ..899}")],
        &[(14, r#"    do: {exec: "sh -c 'ps | grep $paused >/dev/null'"}"#)],
        &[(14, r#"    do: {exec: "tr '|' x"}"#)],
        &[(14, "    do: {exec: $$pause}")],
    ] {
        assert_eq!(plan(&edited(changes)).criteria.warnings, [""; 0], "{changes:?}");
    }
}
