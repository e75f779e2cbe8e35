//! What was written or saved in format 1 stays readable.

use std::fs;

use crate::support::files::{copy, fixture, only_entry, only_run};
use crate::support::process::Launch;
use crate::support::unkind::unkind;

#[test]
fn a_scenario_of_format_1_is_valid() {
    unkind("check").arg(fixture("format-1/outage.yaml")).exits(0).says("2 runs");
}

#[test]
fn a_saved_run_of_format_1_is_judged_as_it_was_and_merges_whole() {
    let saved = fixture("format-1/saved");
    unkind("judge").arg(&saved).exits(1).says("outage: api.errors was").says("recovery: recovered in");

    let out = tempfile::tempdir().unwrap();
    unkind("report").arg(&saved).arg("--out").arg(out.path()).exits(1);
    let (then, now) = (only_run(&saved), only_run(out.path()));
    for (field, value) in then.as_object().unwrap() {
        assert_eq!(&now[field], value, "{field}");
    }
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    copy(&fixture("format-1/."), folder.path());
    let (scenario, run) =
        (folder.path().join("outage.yaml"), only_entry(&folder.path().join("saved"), "outage"));
    for (file, old, new) in
        [(&scenario, "version: 1", "version: 2"), (&run.join("events.jsonl"), "\"format\":1", "\"format\":2")]
    {
        fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
    }
    unkind("check").arg(&scenario).exits(2).says("newer");
    unkind("judge").arg(&run).exits(2).says("newer");
}
