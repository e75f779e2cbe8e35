//! Folders stand in where there are no disks. What could hang a kernel is checked in `tests/guest`.

use crate::support::files::{check, fixture, only_run};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, run};

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_without_loop_devices_claims_are_folders_and_the_report_says_so() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = run(fixture("no-loop-devices.yaml"), out.path()).exits(3);
    let report = only_run(out.path());
    assert_eq!(check(&report, "kept.errors")["observed"], "0", "{said}");
    for text in [&report["warnings"][0], &report["reason"]].map(|text| text.as_str().unwrap()) {
        assert!(text.contains("plain folders") && text.contains("/dev/loop-control"), "{said}");
    }
}
