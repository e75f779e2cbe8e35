//! The shipped scenarios, and files as people save them.

use std::path::PathBuf;

use super::{CLEAN, edited, plan, repository};
use crate::loading::catalogue;
use crate::loading::load::Scenario;
use crate::loading::plan::Plan;
use crate::loading::variants::Overrides;

fn shipped() -> Vec<Scenario> {
    let found = catalogue::find(&[repository().join("scenarios")], || unreachable!());
    let scenarios = found.unwrap_or_else(|problems| panic!("{}", problems.render(false)));
    assert!(!scenarios.is_empty());
    scenarios
}

#[test]
fn every_shipped_scenario_loads_with_its_controls() {
    let overrides = Overrides { controls: true, ..Overrides::default() };
    let refused = shipped().into_iter().filter_map(|scenario| scenario.plans(&overrides).err());
    let messages: String = refused.map(|problems| problems.render(false)).collect();
    assert!(messages.is_empty(), "{messages}");
}

#[test]
fn every_shipped_scenario_points_editors_at_the_schema() {
    for scenario in shipped() {
        let plan = scenario.plans(&Overrides::default()).unwrap().remove(0);
        let first = plan.text.lines().next().unwrap();
        let schema = first.strip_prefix("# yaml-language-server: $schema=");
        assert!(schema.is_some_and(|path| plan.folder.join(path).is_file()), "{}: {first}", plan.name);
    }
}

/// All of a plan but its text and where it came from.
fn meaning(plan: Plan) -> String {
    format!("{:#?}", Plan { text: String::new(), origin: String::new(), folder: PathBuf::new(), ..plan })
}

/// Saves a file and finds it through its folder, as `run FOLDER` does.
fn saved(path: &str, text: &str) -> Plan {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    let scenarios = catalogue::find(&[folder.path().to_owned()], || unreachable!()).unwrap();
    scenarios[0].plans(&Overrides::default()).unwrap().remove(0)
}

#[test]
fn the_way_a_file_is_saved_does_not_change_its_plan() {
    let anchor = (12, "    expect: &quiet {get.errors: 0}");
    for (case, text) in [
        ("byte order mark", format!("\u{feff}{CLEAN}")),
        ("CRLF", CLEAN.replace('\n', "\r\n")),
        ("no last line end", CLEAN.trim_end().to_owned()),
        ("leading ---", format!("---\n{CLEAN}")),
        ("trailing ---", format!("{CLEAN}---\n")),
        ("Cyrillic comment", format!("# Узел молчит\n{CLEAN}")),
        ("alias", edited(&[anchor, (15, "    expect: *quiet")])),
        ("merge key", edited(&[anchor, (15, "    expect: {<<: *quiet}")])),
        ("unquoted 1.30", CLEAN.replace("\"1.30\"", "1.30")),
        ("v1.30", CLEAN.replace("\"1.30\"", "v1.30")),
        ("1m30s", CLEAN.replace("90s", "1m30s")),
    ] {
        assert_eq!(meaning(saved("test.yaml", &text)), meaning(plan(CLEAN)), "{case}");
    }
}

#[test]
fn the_place_of_a_file_does_not_change_its_plan() {
    for path in ["test.yml", "night runs/test.yaml", "сценарии/test.yaml"] {
        assert_eq!(meaning(saved(path, CLEAN)), meaning(plan(CLEAN)), "{path}");
    }
}

#[test]
fn cyrillic_names_are_kept_as_typed() {
    let plan = saved("сбой узла.yaml", &CLEAN.replace("outage", "сбой"));
    assert_eq!((plan.name.as_str(), plan.criteria.steps[0].title.as_str()), ("сбой узла", "сбой"));
    assert_eq!(plan.criteria.steps[1].heal, [0]);
}
