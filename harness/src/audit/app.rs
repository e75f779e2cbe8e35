//! An application, as far as its objects and a survey tell.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::networking::v1::Ingress;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use serde::Deserialize;
use unkind_core::vocabulary::{limits, listed};

use super::calls;
use super::doors::{self, Door};
use super::objects::{self, Labels, Object, has_all, namespace_of, selects, typed};
use super::workload::{Kind, Webhook, Workload};
use crate::input::manifest::Manifest;

/// Of one workload's Services, so many are watched.
const DOORS: usize = 2;

#[derive(Clone, Debug)]
pub struct App {
    pub workloads: Vec<Workload>,
    /// Those that its objects lie in and do not create.
    pub missing_namespaces: BTreeSet<String>,
    /// What no check will see, each in a sentence.
    pub unobserved: Vec<String>,
    /// What was guessed.
    pub assumed: Vec<String>,
}

#[derive(Deserialize)]
struct Autoscaler {
    spec: Scaling,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scaling {
    scale_target_ref: Scaled,
    min_replicas: Option<u32>,
}

#[derive(Deserialize)]
struct Scaled {
    kind: String,
    name: String,
}

/// A mutating one has the same fields, as far as they matter here.
#[derive(Deserialize)]
struct Admission {
    #[serde(default)]
    webhooks: Vec<ValidatingWebhook>,
}

fn of_kind<'a>(manifests: &'a [Manifest], kinds: &'a [&str]) -> impl Iterator<Item = &'a Manifest> {
    manifests.iter().filter(|manifest| kinds.contains(&manifest.kind.as_str()))
}

/// The labels of its first pod. A Service may pick one of a StatefulSet's pods by its name.
fn first_pod(workload: &Workload) -> Labels {
    let own = [
        ("statefulset.kubernetes.io/pod-name", format!("{}-0", workload.name)),
        ("apps.kubernetes.io/pod-index", "0".to_owned()),
    ];
    let own = own
        .into_iter()
        .filter(|_| workload.kind == Kind::StatefulSet)
        .map(|(key, value)| (key.to_owned(), value));
    workload.labels.clone().into_iter().chain(own).collect()
}

fn can_block_pods(webhook: &ValidatingWebhook) -> bool {
    let has = |list: &Option<Vec<String>>, wanted: &str| {
        list.iter().flatten().any(|item| item == wanted || item.starts_with('*'))
    };
    webhook.failure_policy.as_deref() != Some("Ignore")
        && webhook
            .rules
            .iter()
            .flatten()
            .any(|rule| has(&rule.resources, "pods") && has(&rule.operations, "CREATE"))
}

impl App {
    pub fn read(manifests: &[Manifest]) -> Result<Self> {
        let made: BTreeSet<_> = of_kind(manifests, &["Namespace"]).map(|made| made.name.as_str()).collect();
        let used = manifests.iter().map(namespace_of);
        let missing =
            used.filter(|used| !made.contains(used) && *used != "default" && !used.starts_with("kube-"));
        let mut app = Self {
            workloads: Vec::new(),
            missing_namespaces: missing.map(str::to_owned).collect(),
            unobserved: Vec::new(),
            assumed: Vec::new(),
        };
        app.find_workloads(manifests)?;
        app.find_services(manifests)?;
        app.find_guards(manifests)?;
        let calls = Vec::from_iter(
            app.workloads.iter().map(|caller| calls::named_by(caller, &app.workloads, manifests)),
        );
        app.workloads.iter_mut().zip(calls).for_each(|(workload, calls)| workload.calls = calls);
        Ok(app)
    }

    fn find_workloads(&mut self, manifests: &[Manifest]) -> Result<()> {
        let scalers = of_kind(manifests, &["HorizontalPodAutoscaler"]).map(typed::<Autoscaler>);
        let scalers = scalers.collect::<Result<Vec<_>>>()?;
        for manifest in manifests.iter().filter(|manifest| Workload::is_one(manifest)) {
            let mut workload = Workload::read(manifest)?;
            for Object { name, namespace, body: Autoscaler { spec } } in &scalers {
                let Scaled { kind, name: scaled } = &spec.scale_target_ref;
                if (kind, scaled, namespace) == (&manifest.kind, &workload.name, &workload.namespace)
                    && workload.replicas > 0
                {
                    workload.replicas = workload.replicas.max(spec.min_replicas.unwrap_or(1));
                    workload.autoscaler = Some(name.clone());
                }
            }
            ensure!(!workload.labels.is_empty(), "the pods of {} have no labels", workload.title());
            ensure!(
                workload.replicas <= limits::AUDITED_REPLICAS,
                "{} has {} replicas, and the limit is {}",
                workload.title(),
                workload.replicas,
                limits::AUDITED_REPLICAS
            );
            // Of an object that is defined twice the last one counts.
            self.workloads.retain(|earlier| earlier.title() != workload.title());
            while self.workloads.iter().any(|other| other.id == workload.id) {
                workload.id += "_";
            }
            match workload.replicas {
                0 => self.unobserved.push(format!("{} has no replicas", workload.title())),
                _ => self.workloads.push(workload),
            }
            ensure!(
                self.workloads.len() <= limits::AUDITED_WORKLOADS,
                "the limit is {} workloads; audit a part at a time",
                limits::AUDITED_WORKLOADS
            );
        }
        let all = self.workloads.clone();
        for workload in &mut self.workloads {
            let mut others =
                all.iter().filter(|other| other.id != workload.id && other.namespace == workload.namespace);
            if others.any(|other| has_all(&other.labels, &workload.marks)) {
                workload.marks = workload.labels.clone();
            }
        }
        let rest = of_kind(manifests, &["Pod", "Job", "CronJob", "ReplicaSet", "ReplicationController"]);
        self.unobserved
            .extend(rest.map(|other| format!("{} is installed, but is not watched", other.title())));
        Ok(())
    }

    fn find_services(&mut self, manifests: &[Manifest]) -> Result<()> {
        let ingresses = objects::all::<Ingress>(manifests)?;
        for Object { name, namespace, body } in objects::all::<Service>(manifests)? {
            let spec = body.spec.unwrap_or_default();
            let wanted = spec.selector.filter(|wanted| !wanted.is_empty());
            let ingresses = Vec::from_iter(ingresses.iter().filter(|ingress| ingress.namespace == namespace));
            let is_behind = |workload: &&mut Workload| {
                workload.namespace == namespace
                    && wanted.as_ref().is_some_and(|wanted| has_all(&first_pod(workload), wanted))
            };
            let mut is_used = false;
            for workload in self.workloads.iter_mut().filter(is_behind) {
                is_used = true;
                workload.services.push(name.clone());
                let ports = spec.ports.as_deref().filter(|_| spec.cluster_ip.as_deref() != Some("None"));
                workload.doors.extend(doors::candidates(
                    &name,
                    ports.unwrap_or_default(),
                    &workload.pod,
                    &ingresses,
                ));
            }
            if !is_used {
                self.unobserved
                    .push(format!("service/{name} selects none of the workloads, so it is not asked"));
            }
        }
        Ok(())
    }

    /// Budgets and webhooks.
    fn find_guards(&mut self, manifests: &[Manifest]) -> Result<()> {
        for Object { name, namespace, body } in objects::all::<PodDisruptionBudget>(manifests)? {
            let Some(selector) = body.spec.and_then(|spec| spec.selector) else { continue };
            let guarded = self
                .workloads
                .iter_mut()
                .filter(|workload| workload.namespace == namespace && selects(&selector, &workload.labels));
            guarded.for_each(|workload| workload.budgets.push(name.clone()));
        }
        for manifest in
            of_kind(manifests, &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"])
        {
            for webhook in typed::<Admission>(manifest)?.body.webhooks.into_iter().filter(can_block_pods) {
                let Some(service) = &webhook.client_config.service else { continue };
                let serves = |workload: &&mut Workload| {
                    workload.namespace == service.namespace && workload.services.contains(&service.name)
                };
                for workload in self.workloads.iter_mut().filter(serves) {
                    workload.webhooks.push(Webhook {
                        kind: manifest.kind.clone(),
                        configuration: manifest.name.clone(),
                        name: webhook.name.clone(),
                        objects: webhook.object_selector.clone().unwrap_or_default(),
                    });
                }
            }
        }
        Ok(())
    }

    /// Keeps the best door of each Service among those that answered, and the stores that did.
    pub fn surveyed(mut self, answers: impl Fn(&Workload, Option<usize>) -> bool) -> Self {
        for workload in &mut self.workloads {
            let (title, mut kept) = (workload.title(), Vec::<Door>::new());
            let mut open = Vec::from_iter(
                workload.doors.iter().enumerate().filter(|(index, _)| answers(workload, Some(*index))),
            );
            open.sort_by_key(|(_, door)| (!door.is_ingress(), !door.is_http()));
            for (_, door) in open {
                if kept.len() < DOORS && kept.iter().all(|other| other.service != door.service) {
                    kept.push(door.clone());
                }
            }
            if kept.is_empty() {
                self.unobserved.push(format!(
                    "no Service with a cluster IP gives an answer for {title}, so only its pods are watched"
                ));
            } else if workload.doors.iter().any(Door::is_ingress) && !kept.iter().any(Door::is_ingress) {
                self.unobserved.push(format!(
                    "the Ingress of {title} gave only errors, so its Service is asked instead"
                ));
            }
            if !kept.is_empty() && !kept.iter().any(Door::is_http) {
                self.unobserved.push(format!(
                    "{title} gave no successful HTTP answer, so it is only asked for connections"
                ));
            }
            if workload.store.is_some() && !answers(workload, None) {
                workload.store = None;
            }
            if workload.has_claims && workload.store.is_none() {
                self.unobserved
                    .push(format!("the data of {title} is not checked; that needs a `store` probe"));
            }
            workload.doors = kept;
        }
        self.assume_calls();
        self
    }

    /// A program often has its database's name built in.
    fn assume_calls(&mut self) {
        let is_named = |id: &String| self.workloads.iter().any(|caller| caller.calls.contains(id));
        let is_backend = |one: &&Workload| {
            !one.services.is_empty() && !one.speaks_http() && one.webhooks.is_empty() && !is_named(&one.id)
        };
        let (ids, titles): (Vec<_>, Vec<_>) =
            self.workloads.iter().filter(is_backend).map(|one| (one.id.clone(), one.title())).unzip();
        for caller in self.workloads.iter_mut().filter(|caller| caller.speaks_http() && !ids.is_empty()) {
            caller.calls.extend(ids.clone());
            self.assumed.push(format!(
                "{} is taken to call {}, which no setting names",
                caller.title(),
                listed(&titles)
            ));
        }
    }

    pub fn get(&self, id: &str) -> Option<&Workload> {
        self.workloads.iter().find(|workload| workload.id == id)
    }

    /// All that it calls, directly or not.
    fn reach<'a>(&'a self, caller: &'a Workload) -> BTreeSet<&'a str> {
        let (mut waiting, mut reached) = (vec![caller], BTreeSet::new());
        while let Some(next) = waiting.pop() {
            waiting.extend(
                next.calls.iter().filter(|id| reached.insert(id.as_str())).filter_map(|id| self.get(id)),
            );
        }
        reached
    }

    /// Those whose outage would explain its own. Of two that call each other, neither excuses the other.
    pub fn needs<'a>(&'a self, caller: &'a Workload) -> Vec<&'a Workload> {
        let reached = self.reach(caller).into_iter().filter_map(|id| self.get(id));
        reached.filter(|needed| !self.reach(needed).contains(caller.id.as_str())).collect()
    }
}
