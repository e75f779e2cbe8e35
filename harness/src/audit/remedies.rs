//! The usual remedies, and which of them fit a symptom.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Container, HTTPGetAction, HTTPHeader, Probe};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use unkind_agent::protocol::ZONE_LABEL;

use super::app::App;
use super::doors::Protocol;
use super::setting::HOST_LABEL;
use super::symptoms::Symptom;
use super::workload::{Kind, Replacement, Workload};
use crate::report::AuditCheck;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    Replicas,
    Rolling,
    NodeSpread,
    ZoneSpread,
    Budget,
    LooserBudget,
    PreStop,
    Readiness,
    LocalLiveness,
    Exemption,
}

impl Remedy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Replicas => "2 replicas",
            Self::Rolling => "rolling updates",
            Self::NodeSpread => "a spread over nodes",
            Self::ZoneSpread => "a spread over zones",
            Self::Budget => "a budget",
            Self::LooserBudget => "a looser budget",
            Self::PreStop => "a preStop sleep",
            Self::Readiness => "a readiness probe",
            Self::LocalLiveness => "a local liveness probe",
            Self::Exemption => "a webhook that exempts itself",
        }
    }

    /// What is wrong where it fits.
    fn lack(self) -> &'static str {
        match self {
            Self::Replicas => "it has one replica",
            Self::Rolling => "its strategy ends every pod before it starts one",
            Self::NodeSpread => "nothing keeps its pods on different nodes",
            Self::ZoneSpread => "nothing keeps its pods in different zones",
            Self::Budget => "no budget keeps its pods from being evicted together",
            Self::LooserBudget => "its budget allows no eviction even when every pod is ready",
            Self::PreStop => "with no preStop hook, a pod is told to stop while requests still come to it",
            Self::Readiness => "it has no readiness probe that needs an answer from the program",
            Self::LocalLiveness => "its liveness probe may need something outside the pod",
            Self::Exemption => "its webhook fails closed, and must admit its own pods",
        }
    }

    pub fn changes_pods(self) -> bool {
        matches!(
            self,
            Self::NodeSpread | Self::ZoneSpread | Self::PreStop | Self::Readiness | Self::LocalLiveness
        )
    }

    fn fits(self, workload: &Workload, app: &App) -> bool {
        let is_spread = |label: &str| {
            let mut spreads = workload.pod.topology_spread_constraints.iter().flatten();
            spreads.any(|spread| spread.topology_key == label && spread.when_unsatisfiable == "DoNotSchedule")
        };
        let can_move = workload.kind != Kind::DaemonSet && !workload.has_claims;
        let server = workload.server();
        let fits = match self {
            Self::Replicas => workload.replicas == 1 && is_scalable(workload),
            Self::Rolling => workload.replacement == Replacement::Recreate && is_scalable(workload),
            Self::NodeSpread => can_move && !is_spread(HOST_LABEL),
            Self::ZoneSpread => can_move && !is_spread(ZONE_LABEL),
            Self::Budget => workload.budgets.is_empty() && workload.kind != Kind::DaemonSet,
            Self::LooserBudget => !workload.budgets.is_empty(),
            Self::PreStop => server
                .is_some_and(|server| server.lifecycle.as_ref().is_none_or(|hooks| hooks.pre_stop.is_none())),
            Self::Readiness => {
                readiness(workload).is_some()
                    && server.is_some_and(|server| {
                        server.readiness_probe.as_ref().is_none_or(|probe| probe.tcp_socket.is_some())
                    })
            }
            Self::LocalLiveness => {
                workload.pod.containers.iter().any(|container| local_port(workload, container).is_some())
            }
            Self::Exemption => !workload.webhooks.is_empty() && own_label(workload, app).is_some(),
        };
        fits && !(self.changes_pods() && workload.replacement == Replacement::Manual)
    }
}

/// A second copy of a database would answer, but with other data.
fn is_scalable(workload: &Workload) -> bool {
    workload.kind == Kind::Deployment && !workload.has_claims && workload.speaks_http()
}

/// The remedies that a symptom calls for and the workload lacks.
pub fn fitting(check: AuditCheck, symptom: Symptom, workload: &Workload, app: &App) -> BTreeSet<Remedy> {
    use Remedy::*;
    let is_lone = workload.replicas == 1 && !is_scalable(workload);
    let can_overlap = workload.kind == Kind::Deployment && workload.replacement == Replacement::Rolling;
    let usual: &[Remedy] = match (symptom, check) {
        (Symptom::Dropped, AuditCheck::Rollout) if !is_lone || can_overlap => &[Rolling, PreStop, Readiness],
        (Symptom::Dropped, AuditCheck::Drain) if !is_lone => &[Replicas, Budget, PreStop, Readiness],
        (Symptom::Blocked, _) => &[Replicas, LooserBudget, PreStop],
        (Symptom::Down, AuditCheck::ZoneLoss) => &[ZoneSpread],
        (Symptom::Down, _) if !is_lone => &[Replicas, NodeSpread],
        (Symptom::Hung, _) if !is_lone => &[Replicas, Readiness],
        (Symptom::Restarted, _) => &[LocalLiveness],
        (Symptom::NotBack, _) => &[Exemption],
        _ => &[],
    };
    usual.iter().copied().filter(|remedy| remedy.fits(workload, app)).collect()
}

/// What its objects suggest. Only a cure that works bears it out.
pub fn likely_cause(symptom: Symptom, workload: &Workload, remedies: &BTreeSet<Remedy>) -> Option<String> {
    let lacks = remedies.iter().filter(|remedy| symptom != Symptom::Blocked || **remedy != Remedy::PreStop);
    let lacks = Vec::from_iter(lacks.map(|remedy| remedy.lack()));
    let otherwise = match symptom {
        Symptom::Dropped | Symptom::Down if workload.replicas == 1 => {
            "it has one replica, and a second would need its data"
        }
        Symptom::Hung if workload.server()?.readiness_probe.is_none() => Remedy::Readiness.lack(),
        Symptom::Restarted if workload.liveness_patience() == 0 => {
            "it has no liveness probe, so it exits by itself"
        }
        Symptom::Stuck if workload.kind == Kind::Deployment && workload.has_claims => {
            "a new pod on another node waits for the claim that the old one still holds"
        }
        Symptom::LostWrites => "it acknowledges a write before that is synced to its claim",
        _ => "",
    };
    Some(if lacks.is_empty() { otherwise.to_owned() } else { lacks.join("; ") })
        .filter(|cause| !cause.is_empty())
}

/// It asks what our own probe asks.
pub fn readiness(workload: &Workload) -> Option<Probe> {
    let door = workload.doors.first()?;
    let (host, path, tls) = match &door.protocol {
        Protocol::Ingress { host, path } => (host.clone(), path, false),
        Protocol::Http { path, tls } => (None, path, *tls),
        Protocol::Tcp => return None,
    };
    let request = HTTPGetAction {
        path: Some(path.clone()),
        port: IntOrString::Int(door.target),
        scheme: tls.then(|| "HTTPS".to_owned()),
        http_headers: host.map(|value| vec![HTTPHeader { name: "Host".to_owned(), value }]),
        host: None,
    };
    Some(Probe { http_get: Some(request), period_seconds: Some(2), ..Probe::default() })
}

/// The port that could stand in for a liveness probe which does more than connect.
pub fn local_port(workload: &Workload, container: &Container) -> Option<i32> {
    container.liveness_probe.as_ref().filter(|probe| probe.tcp_socket.is_none())?;
    let served = workload.doors.iter().find(|door| door.container == container.name).map(|door| door.target);
    served.or(container.ports.iter().flatten().map(|port| port.container_port).next())
}

/// A label that no other workload has, so that exempting it exempts nothing else of the application.
pub fn own_label<'a>(workload: &'a Workload, app: &App) -> Option<(&'a String, &'a String)> {
    let others = || app.workloads.iter().filter(|other| other.id != workload.id);
    workload
        .marks
        .iter()
        .chain(&workload.labels)
        .find(|(key, value)| others().all(|other| other.labels.get(*key) != Some(*value)))
}
