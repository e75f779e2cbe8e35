//! Scenarios that are made of several files, or that hold their manifests.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::loading::{Move, catalogue};

const COMMON: &str = "
cluster: {base: shape.yaml, workers: 2}
params: {pause: 2s, path: /}
setup: [{apply: app.yaml}]
probes:
  site: {http: {ingress: $path}}
  web: {pods: app=web}
always: {site.errors: 0, web.killed: 0}
";

const OWN: &str = "version: 1
include: [shared/common.yaml, ./shared/../shared/common.yaml]
cluster: {workers: 1}
params: {path: /own}
setup: [{apply: own.yaml}]
probes: {web: {pods: app=other}}
always: {web.killed: 1}
";

const STEPS: &str = "steps: [{for: $pause}]";

fn folder(own: &str, common: &str) -> TempDir {
    let (folder, object) =
        (tempfile::tempdir().unwrap(), "{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    fs::create_dir(folder.path().join("shared")).unwrap();
    for (name, text) in [
        ("a.yaml", own),
        ("own.yaml", object),
        ("shared/common.yaml", common),
        ("shared/app.yaml", object),
        ("shared/shape.yaml", "audit: true"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn read(folder: &TempDir) -> Result<Plan, Problems> {
    Ok(Scenario::read(&folder.path().join("a.yaml"), "a.yaml")?.plans(&Overrides::default())?.remove(0))
}

#[test]
fn the_own_keys_win_and_each_path_stays_with_its_file() {
    let folder = folder(&format!("{OWN}{STEPS}"), COMMON);
    let plan = read(&folder).unwrap();
    assert_eq!((plan.shape.workers, plan.shape.audit), (1, true));
    assert_eq!(plan.setup_folders, [folder.path().join("shared"), folder.path().to_owned()]);
    let probes = format!("{:?}", plan.probes);
    assert!(probes.contains("/own") && probes.contains("other"), "{probes}");
    let always: Vec<_> =
        plan.criteria.always.iter().map(|one| format!("{} {}", one.name, one.bound)).collect();
    assert_eq!(always, ["site.errors 0", "web.killed 1"]);
    assert_eq!(plan.criteria.steps[0].length.as_secs(), 2);
}

#[test]
fn a_saved_run_needs_none_of_its_files_and_warns_alike() {
    let common = COMMON.replace("{apply: app.yaml}", "{exec: a | b}");
    let live = read(&folder(&format!("{OWN}{STEPS}"), &common)).unwrap();
    let saved = Scenario::with_saved(Path::new("gone/scenario.yaml"), "", &live.text, &live.included, false);
    let saved = saved.unwrap().plan_as_saved(&live.settings).unwrap();
    assert_eq!(format!("{:?}", saved.criteria), format!("{:?}", live.criteria));
    assert!(live.criteria.warnings[0].starts_with("line 4 of shared/common.yaml: "));
}

#[test]
fn a_mistake_is_shown_in_the_file_that_holds_it() {
    for (common, wanted) in [
        (COMMON.replace("ingress", "ingres"), "common.yaml:6: http: unknown key `ingres`"),
        (COMMON.replace("always", "alwais"), "common.yaml:8: unknown key `alwais`"),
        (COMMON.replace("app.yaml", "own.yaml"), "common.yaml:4: apply: "),
        ("include: ../a.yaml".to_owned(), "shared/common.yaml includes itself"),
        ("include: nowhere.yaml".to_owned(), "common.yaml:1: "),
    ] {
        let said = read(&folder(&format!("{OWN}{STEPS}"), &common)).unwrap_err().to_string();
        assert!(said.contains(wanted), "{said}");
    }
}

#[test]
fn a_file_that_is_only_included_is_not_run() {
    let folder = folder(&format!("{OWN}{STEPS}"), &format!("version: 1{COMMON}"));
    let named = [folder.path().join("shared/common.yaml"), folder.path().to_owned()];
    let found = catalogue::find(&named, || unreachable!()).unwrap();
    assert_eq!(found.iter().map(|scenario| &*scenario.name).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn what_an_exploration_writes_includes_the_same_files() {
    let explore = "explore: {faults: {down: {stop: etcd}}, healed: {within: 9s, expect: {site.errors: 0}}}";
    let folder = folder(&format!("{OWN}{explore}"), COMMON);
    let plan = read(&folder).unwrap();
    let moves = [Move::Hit { fault: 0, targets: Vec::new() }];
    let Some(crate::loading::Exploration::Faults(menu)) = &plan.exploration else { panic!() };
    let written = super::plan(&menu.scenario("", folder.path(), &moves));
    assert_eq!(written.setup_folders, plan.setup_folders);
    assert_eq!(format!("{:?}", written.probes), format!("{:?}", plan.probes));
}

#[test]
fn a_number_in_quotes_stays_text_whatever_it_is_set_to() {
    let text = "version: 1
params: {text: '0', number: 0}
controls: [{text: '4', number: 4}]
steps: [{do: {patch: {object: a/b, with: [$text, $number]}}}]";
    let control = plans(text, &Overrides { controls: true, ..Overrides::default() }).remove(1);
    assert!(format!("{:?}", control.step_actions).contains(r#"[String("4"), Number(4)]"#));
}

#[test]
fn a_selector_that_is_a_map_is_shown_its_right_form() {
    for (probe, wanted) in [
        ("{pods: {app: web, tier: a}}", r#"write `pods: "app=web,tier=a"`"#),
        ("{pods: {selector: {matchLabels: {app: web}}}}", r#"write `selector: "app=web"`"#),
        ("{http: {pod: {app: web}}}", r#"write `pod: "app=web"`"#),
        ("{pods: {selecter: app=web}}", "did you mean `selector`?"),
    ] {
        let said = refusal(&edited(&[(7, &format!("  web: {probe}"))])).render(false);
        assert!(said.contains(wanted), "{said}");
    }
}
