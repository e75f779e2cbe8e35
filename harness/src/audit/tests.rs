//! From objects to scenarios and cures, and from runs to symptoms.

mod reading;

use std::collections::BTreeSet;
use std::path::Path;

use clap::ValueEnum;

use super::app::App;
use super::checks::{script, surveys};
use super::cure::Cure;
use super::doors::Protocol;
use super::output::Output;
use super::remedies::{Remedy, fitting};
use super::setting::Nodes;
use super::source::Source;
use super::symptoms::Symptom;
use crate::input::manifest;
use crate::report::AuditCheck;

const SHOP: &str = include_str!("tests/shop.yaml");

fn read(text: &str) -> anyhow::Result<App> {
    App::read(&manifest::parse("shop.yaml", text)?.objects)
}

/// As if the database spoke no HTTP, and all else answered.
fn surveyed(text: &str) -> App {
    read(text).unwrap().surveyed(|workload, door| {
        workload.id != "db" || door.is_none_or(|door| !workload.doors[door].is_http())
    })
}

fn changed(old: &str, new: &str) -> App {
    assert!(SHOP.contains(old), "{old}");
    surveyed(&SHOP.replacen(old, new, 1))
}

/// Gives `work` an output folder beside the application's file.
fn with_output(work: impl FnOnce(&Output, &Path)) {
    let folder = tempfile::tempdir().unwrap();
    let (file, out) = (folder.path().join("shop.yaml"), folder.path().join("out"));
    std::fs::write(&file, SHOP).unwrap();
    std::fs::create_dir(&out).unwrap();
    work(&Output { out: &out, source: &Source::new(&file, &[], &[]).unwrap() }, &out);
}

#[test]
fn each_check_is_a_scenario_with_no_warning() {
    let app = surveyed(SHOP);
    with_output(|output, out| {
        let text = |file: &str| std::fs::read_to_string(out.join(file)).unwrap();
        output.common(&app).unwrap();
        insta::assert_snapshot!("common", text("scenarios/common.yaml"));
        for check in AuditCheck::value_variants() {
            let written = output.check(*check, script(*check, &app, &|_| true).unwrap()).unwrap();
            assert_eq!(written.plan.criteria.warnings, [""; 0], "{check}");
            insta::assert_snapshot!(check.to_string(), text(&written.file));
        }
        let unsurveyed = read(SHOP).unwrap();
        assert_eq!(output.surveys(&unsurveyed, surveys(&unsurveyed)).unwrap().len(), 1);
    });
}

#[test]
fn every_remedy_is_a_patch_that_its_check_applies() {
    use Remedy::*;
    let app = surveyed(SHOP);
    let cure = |id, remedies: &[Remedy]| Cure {
        workload: app.get(id).unwrap(),
        remedies: remedies.iter().copied().collect(),
    };
    let cures = [
        cure("web", &[NodeSpread, LooserBudget, PreStop, Readiness, LocalLiveness]),
        cure("gate", &[Replicas, Rolling, Budget, Exemption]),
    ];
    with_output(|output, _| {
        let mut script = script(AuditCheck::Drain, &app, &|_| true).unwrap();
        let patches =
            cures.each_ref().map(|cure| output.patch(AuditCheck::Drain, cure, &app, &mut script).unwrap());
        output.common(&app).unwrap();
        let setup = output.cured_check(AuditCheck::Drain, script, &cures).unwrap().script.setup;
        insta::assert_snapshot!(patches.join("---\n") + "---\n" + &serde_yaml::to_string(&setup).unwrap());
    });
}

#[test]
fn a_readiness_probe_replaces_only_one_that_is_there() {
    let app = surveyed(SHOP);
    for old in [None, Some(Default::default())] {
        let mut workload = app.get("web").unwrap().clone();
        workload.pod.containers.iter_mut().for_each(|container| container.readiness_probe = old.clone());
        let patch =
            Cure { workload: &workload, remedies: [Remedy::Readiness].into() }.changes(&app).remove(0).body;
        let probe = &patch["spec"]["template"]["spec"]["containers"][0]["readinessProbe"];
        assert_eq!((probe["httpGet"].is_object(), probe["$patch"].is_string()), (true, old.is_some()));
    }
}

#[test]
fn a_database_is_never_cured_by_a_second_copy() {
    let app = surveyed(&SHOP.replace("StatefulSet", "Deployment").replace("volumeClaimTemplates", "unknown"));
    let for_a_lost_node = |id| fitting(AuditCheck::NodeLoss, Symptom::Down, app.get(id).unwrap(), &app);
    assert_eq!(for_a_lost_node("db"), BTreeSet::new());
    assert_eq!(for_a_lost_node("gate"), [Remedy::Replicas, Remedy::NodeSpread].into());
}

#[test]
fn the_best_door_that_answers_is_kept() {
    let kept = |answers: fn(&Protocol) -> bool| {
        let app = read(SHOP)
            .unwrap()
            .surveyed(|workload, door| door.is_some_and(|door| answers(&workload.doors[door].protocol)));
        (
            format!("{:?}", Vec::from_iter(app.get("web").unwrap().doors.iter().map(|door| &door.protocol))),
            app.unobserved.join("\n"),
        )
    };
    assert_eq!(kept(|_| true).0, r#"[Ingress { host: Some("any.shop.example"), path: "/shop" }]"#);
    let (doors, notes) =
        kept(|protocol| matches!(protocol, Protocol::Tcp) || format!("{protocol:?}").contains("/live"));
    assert_eq!(doors, r#"[Http { path: "/live", tls: false }]"#);
    assert!(
        notes.contains("the Ingress of deployment/web gave only errors")
            && notes.contains("the data of statefulset/db in data"),
        "{notes}"
    );
    assert_eq!(kept(|protocol| *protocol == Protocol::Tcp).0, "[Tcp]");
    assert!(kept(|_| false).1.contains("only its pods are watched"));
}

#[test]
fn calls_are_read_from_settings_and_a_database_that_none_names_is_assumed() {
    let calls = |app: &App| Vec::from_iter(app.get("web").unwrap().calls.clone());
    let (named, unnamed) = (surveyed(SHOP), changed("db-0.db.data", "elsewhere"));
    assert_eq!([calls(&named), calls(&unnamed)], [["db"]; 2]);
    assert_eq!((named.assumed.len(), unnamed.assumed.len()), (0, 2));
}

#[test]
fn the_cluster_has_room_for_pods_that_must_be_apart() {
    let apart = |key: &str| {
        let term = format!("{{topologyKey: {key}, labelSelector: {{matchLabels: {{app: web}}}}}}");
        let rule = format!(
            "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
        );
        let app = changed("affinity: null", &rule);
        [Nodes::usual(&app), Nodes::zoned(&app)].map(|nodes| (nodes.workers, nodes.zones.len()))
    };
    assert_eq!(apart("other"), [(2, 1), (3, 2)]);
    assert_eq!(apart("kubernetes.io/hostname"), [(4, 1), (4, 2)]);
    assert_eq!(apart("topology.kubernetes.io/zone"), [(4, 4), (5, 4)]);
}

#[test]
fn a_check_with_nothing_to_ask_says_why() {
    let lone = changed("minReplicas: 3", "minReplicas: 1");
    assert!(script(AuditCheck::ZoneLoss, &lone, &|_| true).unwrap_err().contains("more than one replica"));
}

#[test]
fn an_application_past_a_limit_or_with_a_wrong_type_is_refused() {
    let error = |text: &str| format!("{:#}", read(text).unwrap_err());
    assert!(error(&SHOP.replace("minReplicas: 3", "minReplicas: 4000000000")).contains("the limit is 20"));
    assert!(
        error(&SHOP.replace("periodSeconds: 5", "periodSeconds: often")).contains("reading deployment/web")
    );
    let one = |number| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: w{number}}}, spec: {{template: {{metadata: {{labels: {{a: b}}}}}}}}}}\n---\n"
        )
    };
    assert!(error(&(0..13).map(one).collect::<String>()).contains("the limit is 12 workloads"));
}
