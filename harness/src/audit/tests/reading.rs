//! Whose fault a failure is. Each step of these made-up runs takes 100 seconds, and `web` needs `db`.

use std::ops::Range;
use std::time::Duration;

use unkind_core::history::{Cadence, Event, Sample, Stamped};
use unkind_core::judge::{Record, Status, StepVerdict, Verdict};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Outcome;

use super::{SHOP, surveyed};
use crate::audit::checks::script;
use crate::audit::conclusion::{Tried, conclude, cures};
use crate::audit::inquiry::Inquiry;
use crate::audit::symptoms::{Reading, read};
use crate::report::fixtures::run;
use crate::report::{AuditCheck, Check, Report};

fn at(second: u64, item: Event) -> Stamped<Event> {
    Stamped { at: Moment(0) + Duration::from_secs(second), item }
}

/// `failed` has positions of steps with a metric, and `errors` has probes with seconds.
fn reading(check: AuditCheck, failed: &[(usize, &str)], errors: &[(&str, Range<u64>)]) -> Reading {
    let app = surveyed(SHOP);
    let (script, mut record) = (script(check, &app, &|_| true).unwrap(), Record::default());
    for (step, start) in (0..script.steps.len()).zip((0..).step_by(100)) {
        let events =
            [(0, Event::Started { step }), (0, Event::Confirmed { step }), (100, Event::Ended { step })];
        events.into_iter().for_each(|(after, event)| record.absorb(at(start + after, event)));
    }
    for (probe, seconds) in errors {
        let cadence = Cadence { every: Duration::from_secs(1), timeout: Duration::from_secs(1) };
        record.absorb(at(0, Event::Probing { probe: probe.to_string(), cadence }));
        for second in seconds.clone() {
            let sample = Sample::replied(Outcome::Refused, Duration::ZERO);
            record.absorb(at(second, Event::Sample { probe: probe.to_string(), sample }));
        }
    }
    let mut report = run("1.34.3", if failed.is_empty() { Verdict::Pass } else { Verdict::Fail }, 0.0);
    if failed.iter().any(|(position, _)| *position == 0) {
        report.steps[0].verdict = StepVerdict::Fail;
    }
    report.checks.extend(failed.iter().map(|(position, metric)| Check {
        step: String::new(),
        position: (*position).min(script.steps.len()),
        metric: metric.to_string(),
        expected: "0".into(),
        observed: "2".into(),
        ok: false,
        status: Status::Failed,
        at: None,
        detail: None,
    }));
    read(&app, &script, &report, &record)
}

fn blamed(reading: Reading) -> String {
    Vec::from_iter(reading.sightings.keys().map(|(id, symptom)| format!("{id} {symptom:?}"))).join(", ")
}

const ALWAYS: usize = usize::MAX;
const BOTH: [(usize, &str); 2] = [(ALWAYS, "web_ingress.errors"), (ALWAYS, "db_tcp.errors")];

#[test]
fn errors_in_a_drain_are_excused_only_while_what_it_needs_is_down() {
    let with_web = |seconds| {
        blamed(reading(AuditCheck::Drain, &BOTH, &[("db_tcp", 210..220), ("web_ingress", seconds)]))
    };
    assert_eq!(with_web(211..230), "db Dropped");
    assert_eq!(with_web(240..241), "db Dropped, web Dropped");
}

#[test]
fn a_callers_errors_count_against_the_workload_that_is_being_replaced() {
    let with_web = |seconds| blamed(reading(AuditCheck::Rollout, &BOTH[..1], &[("web_ingress", seconds)]));
    assert_eq!([with_web(110..112), with_web(210..212)], ["web Dropped", "db Dropped"]);
}

#[test]
fn a_lost_node_blames_a_caller_only_if_all_its_own_pods_went() {
    let mut failed = vec![(1, "db_pods.killed"), (2, "db_tcp.errors"), (2, "web_ingress.errors")];
    assert_eq!(blamed(reading(AuditCheck::NodeLoss, &failed, &[("web_ingress", 100..300)])), "db Down");
    failed.push((1, "web_pods.killed"));
    assert_eq!(blamed(reading(AuditCheck::NodeLoss, &failed, &[])), "db Down, web Down");
}

#[test]
fn a_stray_error_in_the_last_window_is_no_outage() {
    let failed = [(1, "db_pods.killed"), (2, "db_tcp.errors"), (2, "gate_http.errors")];
    let with_gate = |seconds| blamed(reading(AuditCheck::NodeLoss, &failed, &[("gate_http", seconds)]));
    assert_eq!([with_gate(295..300), with_gate(100..300)], ["db Down", "db Down, gate Down"]);
}

#[test]
fn a_webhook_that_stays_down_takes_the_blame_for_every_pod() {
    let failed = [(3, "gate_pods.ready"), (3, "db_pods.ready"), (3, "web_pods.ready")];
    assert_eq!(blamed(reading(AuditCheck::ColdStart, &failed, &[])), "gate NotBack");
    assert_eq!(blamed(reading(AuditCheck::ColdStart, &failed[1..], &[])), "db NotBack");
}

#[test]
fn a_failure_before_the_fault_or_with_no_culprit_is_a_doubt() {
    for failed in [&[(0, "web_pods.ready"), (2, "web_ingress.errors")][..], &[(3, "worker.value")]] {
        let reading = reading(AuditCheck::NodeLoss, failed, &[]);
        assert!(reading.doubt.is_some() && reading.sightings.is_empty(), "{failed:?}");
    }
}

#[test]
fn the_table_has_findings_with_both_figures_and_then_what_kubernetes_costs() {
    let (app, mut whole) = (surveyed(SHOP), crate::report::Audited::default());
    let lost = || {
        reading(
            AuditCheck::NodeLoss,
            &[(1, "gate_pods.killed"), (ALWAYS, "db_data.lost")],
            &[("gate_http", 100..230)],
        )
    };
    let restarts =
        || reading(AuditCheck::DnsOutage, &[(ALWAYS, "web_pods.restarted")], &[("web_ingress", 110..114)]);
    for (check, readings, with_cure) in [
        (AuditCheck::DnsOutage, vec![restarts(), restarts()], restarts()),
        (
            AuditCheck::NodeLoss,
            vec![lost(), lost()],
            reading(AuditCheck::NodeLoss, &[], &[("gate_http", 100..117)]),
        ),
        (
            AuditCheck::ZoneLoss,
            vec![reading(AuditCheck::ZoneLoss, &[], &[("web_ingress", 100..118)])],
            Reading::default(),
        ),
    ] {
        let (inquiry, tried) =
            (Inquiry { readings }, Tried { patches: Default::default(), reading: with_cure });
        whole.take_in(conclude(
            check,
            &format!("scenarios/{check}.yaml"),
            &app,
            &inquiry,
            &cures(check, &app, &inquiry),
            Some(&tried),
        ));
    }
    insta::assert_snapshot!(
        Report { audit: Some(whole), ..Report::new(vec![run("1.34.3", Verdict::Fail, 0.0)], None, 1) }
            .summary()
    );
}
