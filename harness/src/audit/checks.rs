//! The scenario of each check.

use serde_json::{Value, json};
use unkind_agent::protocol::ZONE_LABEL;
use unkind_core::vocabulary::limits;

use super::app::App;
use super::script::{Bounds, Role, Script, span};
use super::setting::{NOTICE, Nodes, door_probes, kubectl};
use super::workload::{Kind, Replacement, Workload};
use crate::report::AuditCheck;

/// Seconds that any recovery may take beyond what the application's own probes ask for. A container that has
/// crashed three times waits 40 of them.
const RECOVERY: u32 = 60;

/// Seconds from a probe's verdict until no request reaches the pod, with room to spare.
const SLACK: u32 = 8;

/// For two minutes after a node's loss, the kernel sends a new connection to a dead pod if it reuses the port of one
/// that went there. At our rate that has hit a tenth of them.
const STRAYS: &str = "..20%";

/// The scenario, or why the application gives this check nothing to ask. Checks that take one workload after
/// another take only those that are `wanted`.
pub fn script(
    check: AuditCheck,
    app: &App,
    wanted: &dyn Fn(&Workload) -> bool,
) -> Result<Script, &'static str> {
    let mut draft = Draft::new(app, check.question());
    let subjects = || app.workloads.iter().filter(|workload| wanted(workload));
    match check {
        AuditCheck::Rollout => draft.rollouts(subjects())?,
        AuditCheck::Drain => draft.drains(),
        AuditCheck::NodeLoss => draft.node_losses()?,
        AuditCheck::ZoneLoss => draft.zone_loss()?,
        AuditCheck::HungPod => draft.hangs(subjects())?,
        // A program that cannot renew its lease usually exits after ten seconds.
        AuditCheck::ApiOutage => {
            draft.outage("the API server is down", json!({"stop": "kube-apiserver"}), 15, &app.workloads)
        }
        AuditCheck::DnsOutage => {
            let fault = json!({"dns": {"name": "cluster.local.", "fail": "timeout"}});
            draft.outage("DNS is silent", fault, 10, &app.workloads);
        }
        AuditCheck::DependencyOutage => draft.dependency_outage()?,
        AuditCheck::ColdStart => draft.cold_start(),
    }
    Ok(draft.script)
}

/// Scenarios that try every door and every store, with no fault.
pub fn surveys(app: &App) -> Vec<Script> {
    let stores =
        app.workloads.iter().filter_map(|workload| Some((workload.data_probe(), workload.store_probe()?)));
    let mut probes = Vec::from_iter(app.workloads.iter().flat_map(door_probes).chain(stores));
    for (_, probe) in &mut probes {
        (probe["baseline"], probe["every"]) = (false.into(), "250ms".into());
    }
    let survey = |probes: &[(String, Value)]| {
        let mut script = Draft::new(app, "Which of the application's ports and paths answer?").script;
        script.probes.extend(probes.iter().cloned());
        script.step(Role::Prepare, 3, json!({"name": "the answers are noted", "for": "3s"}));
        script
    };
    match probes.is_empty() {
        true => vec![survey(&[])],
        false => probes.chunks(limits::PROBES - limits::AUDITED_WORKLOADS).map(survey).collect(),
    }
}

struct Draft<'a> {
    app: &'a App,
    script: Script,
}

fn of_each<'a>(
    workloads: impl IntoIterator<Item = &'a Workload>,
    bounds: impl Fn(&Workload) -> Bounds,
) -> Bounds {
    workloads.into_iter().flat_map(bounds).collect()
}

impl<'a> Draft<'a> {
    fn new(app: &'a App, about: &str) -> Self {
        let mut draft = Self { app, script: Script::new(about) };
        let (within, whole) = (draft.recovery_limit(), of_each(&app.workloads, Workload::is_whole));
        draft.script.step(
            Role::Prepare,
            2,
            json!({"name": "all is well", "within": span(within), "for": "1s", "expect": whole}),
        );
        draft
    }

    fn start_delay(&self) -> u32 {
        self.app.workloads.iter().map(Workload::start_delay).max().unwrap_or(0)
    }

    fn recovery_limit(&self) -> u32 {
        let delay = |workload: &Workload| {
            workload.start_delay() * if workload.kind == Kind::StatefulSet { workload.replicas } else { 1 }
        };
        RECOVERY + self.app.workloads.iter().map(delay).max().unwrap_or(0)
    }

    fn recovery(&mut self, name: &str, fault: &str, mut expect: Bounds) {
        expect.extend(of_each(&self.app.workloads, Workload::is_whole));
        expect.extend(of_each(&self.app.workloads, Workload::no_errors));
        let keys = json!({"name": name, "heal": fault, "within": span(self.recovery_limit()), "for": "1s", "expect": expect});
        self.script.step(Role::Recovery, 8 + self.start_delay(), keys);
    }

    fn rollouts(&mut self, subjects: impl Iterator<Item = &'a Workload>) -> Result<(), &'static str> {
        self.script.always = of_each(&self.app.workloads, Workload::no_errors);
        for workload in subjects.filter(|workload| workload.replacement != Replacement::Manual) {
            let mut expect = workload.is_whole();
            expect.extend(workload.pods_are("killed", format!("{}..", workload.replicas)));
            let each = workload.start_delay() + workload.grace();
            self.script.next_round();
            self.script.step(
                Role::Rollout(workload.id.clone()),
                workload.replicas * (workload.start_delay() + 4),
                json!({
                    "name": format!("{} is replaced", workload.title()),
                    "do": {"rollout": {"object": workload.object(), "namespace": workload.namespace}},
                    "within": span(RECOVERY + workload.replicas * each),
                    "for": "1s",
                    "expect": expect,
                }),
            );
        }
        self.has_rounds("no workload replaces its pods by itself")
    }

    fn has_rounds(&self, otherwise: &'static str) -> Result<(), &'static str> {
        if self.script.steps.len() > 1 { Ok(()) } else { Err(otherwise) }
    }

    /// Each worker in turn, as in an upgrade.
    fn drains(&mut self) {
        self.script.always = of_each(&self.app.workloads, Workload::no_errors);
        let mut allowed = Bounds::new();
        for (workload, budget) in
            self.app.workloads.iter().filter_map(|workload| Some((workload, workload.budgets.first()?)))
        {
            let object = format!("poddisruptionbudget/{budget}");
            let probe = json!({"object": {"get": object, "field": ".status.disruptionsAllowed", "namespace": workload.namespace}});
            self.script.probes.insert(workload.budget_probe(), probe);
            // A drain leaves a DaemonSet's pods alone.
            allowed.extend(
                (workload.kind != Kind::DaemonSet)
                    .then(|| (format!("{}.value", workload.budget_probe()), "1..".into())),
            );
        }
        if !allowed.is_empty() {
            self.script.step(Role::Budgets, 1, json!({"name": "each budget allows an eviction", "within": "3s", "for": "1s", "expect": allowed}));
        }
        let replicas = self.app.workloads.iter().map(|workload| workload.replicas).max().unwrap_or(1);
        let timeout = span((15 + replicas * self.start_delay()).min(600));
        for node in Nodes::usual(self.app).names() {
            let name = format!("{node} is drained");
            self.script.next_round();
            self.script.step(
                Role::Outage,
                10,
                json!({"name": name, "do": {"drain": {"node": node, "timeout": timeout}}, "for": "1s"}),
            );
            self.recovery(&format!("{node} is back"), &name, Bounds::new());
        }
    }

    fn watch_data(&mut self) {
        for (workload, probe) in
            self.app.workloads.iter().filter_map(|workload| Some((workload, workload.store_probe()?)))
        {
            self.script.probes.insert(workload.data_probe(), probe);
            self.script.always.insert(format!("{}.lost", workload.data_probe()), 0.into());
        }
    }

    /// Stops some nodes, and returns the step's name. Errors count only once Kubernetes has noticed.
    fn lose(
        &mut self,
        what: &str,
        target: Value,
        nodes: &[String],
        survivors: &[&Workload],
        serving: &[&Workload],
    ) -> String {
        let name = format!("{what} is lost");
        let some_left =
            |workload: &Workload| workload.pods_are("killed", format!("..{}", workload.replicas - 1));
        let expect =
            of_each(survivors.iter().copied().filter(|workload| workload.kind != Kind::DaemonSet), some_left);
        self.script.next_round();
        self.script.step(
            Role::Loss,
            8,
            json!({"name": name, "do": {"node-stop": target}, "for": "8s", "expect": expect}),
        );
        for node in nodes {
            let field = ".status.conditions[?(@.type=='Ready')].status";
            self.script
                .probes
                .insert(node.clone(), json!({"object": {"get": format!("node/{node}"), "field": field}}));
        }
        let answering = of_each(serving.iter().copied(), |workload| workload.errors_are(STRAYS));
        self.script.step(
            Role::Noticed,
            NOTICE - 5,
            json!({
                "name": format!("Kubernetes notices that {what} is gone"),
                "after": Bounds::from_iter(nodes.iter().map(|node| (format!("{node}.value"), "Unknown".into()))),
                "within": (!answering.is_empty()).then(|| span(SLACK)),
                "for": "2s",
                "expect": answering,
            }),
        );
        name
    }

    fn node_losses(&mut self) -> Result<(), &'static str> {
        let served =
            Vec::from_iter(self.app.workloads.iter().filter(|workload| !workload.services.is_empty()));
        let (nodes, has_claims) =
            (Nodes::usual(self.app), self.app.workloads.iter().any(|workload| workload.has_claims));
        self.watch_data();
        for (node, number) in nodes.names().zip(1..).filter(|_| !served.is_empty()) {
            let name = self.lose(&node, node.as_str().into(), std::slice::from_ref(&node), &served, &served);
            // The last return would show nothing new, unless there is data to come back.
            if number < nodes.workers || has_claims {
                self.recovery(
                    &format!("{node} returns"),
                    &name,
                    [(format!("{node}.value"), "True".into())].into(),
                );
            }
        }
        self.has_rounds("no workload has a Service")
    }

    /// A lone replica is left to `node-loss`, and so are the errors of what needs one.
    fn zone_loss(&mut self) -> Result<(), &'static str> {
        let (app, nodes) = (self.app, Nodes::zoned(self.app));
        let survivors = Vec::from_iter(
            app.workloads.iter().filter(|workload| workload.replicas > 1 && !workload.services.is_empty()),
        );
        let stands_alone =
            |workload: &&Workload| app.needs(workload).iter().all(|needed| needed.replicas > 1);
        let serving = Vec::from_iter(survivors.iter().copied().filter(stands_alone));
        let Some(zone) = nodes.zones.first().filter(|_| !survivors.is_empty()) else {
            return Err("no workload with a Service has more than one replica");
        };
        self.script.cluster = Some(nodes.keys());
        self.watch_data();
        let (what, lost) = (format!("zone {zone}"), Vec::from_iter(nodes.names().step_by(nodes.zones.len())));
        let name = self.lose(
            &what,
            json!({"labelled": format!("{ZONE_LABEL}={zone}")}),
            &lost,
            &survivors,
            &serving,
        );
        if app.workloads.iter().any(|workload| workload.has_claims) {
            self.recovery(&format!("{what} returns"), &name, Bounds::new());
        }
        Ok(())
    }

    fn hangs(&mut self, subjects: impl Iterator<Item = &'a Workload>) -> Result<(), &'static str> {
        let mut subjects = subjects.filter_map(|workload| Some((workload, workload.server()?))).peekable();
        while let Some((workload, server)) = subjects.next() {
            let can_notice = server.readiness_probe.as_ref().is_some_and(|probe| probe.tcp_socket.is_none());
            // The kernel opens connections for a frozen process, so without HTTP only the pod's state can tell.
            let expect = match (workload.speaks_http(), can_notice || server.liveness_probe.is_none()) {
                (true, _) => workload.no_errors(),
                (false, true) => workload.pods_are("ready", format!("..{}", workload.replicas - 1)),
                (false, false) => workload.pods_are("restarted", "1.."),
            };
            let (name, patience) = (format!("a pod of {} hangs", workload.title()), workload.hang_patience());
            let fault = json!({"hang": {"pods": workload.pods(), "count": 1, "container": server.name}});
            self.script.next_round();
            let keys = json!({"name": name, "do": fault, "within": span(patience + SLACK), "for": "1s", "expect": expect});
            self.script.step(Role::Hang(workload.id.clone()), patience / 2, keys);
            if subjects.peek().is_some() {
                self.recovery(&format!("the pod of {} goes on", workload.title()), &name, Bounds::new());
            }
        }
        self.has_rounds("no workload answers through a Service")
    }

    /// It lasts until every liveness probe of the `affected` has had time to give up.
    fn outage<'w>(
        &mut self,
        name: &str,
        fault: Value,
        least: u32,
        affected: impl IntoIterator<Item = &'w Workload> + Clone,
    ) {
        self.script.always = of_each(affected.clone(), |workload| workload.pods_are("restarted", 0));
        let length =
            affected.into_iter().map(|workload| workload.liveness_patience() + 3).fold(least, u32::max);
        self.script.next_round();
        self.script.step(Role::Outage, length, json!({"name": name, "do": fault, "for": span(length)}));
        self.recovery("the outage is over", name, Bounds::new());
    }

    /// The callers are cut off, so that what they call stays healthy and is back at once.
    fn dependency_outage(&mut self) -> Result<(), &'static str> {
        let app = self.app;
        let callers = Vec::from_iter(
            app.workloads.iter().filter(|one| !one.calls.is_empty() && one.pod.host_network != Some(true)),
        );
        let cut = |caller: &&Workload| {
            let called = caller.calls.iter().filter_map(|id| app.get(id));
            let from = Vec::from_iter(
                called.map(|called| json!({"pods": called.selector(), "namespace": called.namespace})),
            );
            json!({"partition": {"pods": caller.pods(), "from": from, "mode": "reject"}})
        };
        if !callers.is_empty() {
            self.outage(
                "nothing that they call answers",
                callers.iter().map(cut).collect(),
                10,
                callers.iter().copied(),
            );
        }
        self.has_rounds("no workload was found to call another")
    }

    /// The pods go too, as they would after five minutes, so that each must be admitted anew.
    fn cold_start(&mut self) {
        let name = "every worker loses power";
        self.script.next_round();
        self.script.step(Role::Outage, 3, json!({"name": name, "do": {"node-stop": "workers"}, "for": "1s"}));
        let delete = |workload: &Workload| {
            let selector = workload.selector();
            kubectl([
                "delete",
                "pods",
                "--force",
                "--grace-period",
                "0",
                "--namespace",
                &workload.namespace,
                "--selector",
                &selector,
            ])
        };
        let deletions = Vec::from_iter(self.app.workloads.iter().map(delete));
        self.script.step(
            Role::Outage,
            15,
            json!({"name": "their pods are given up", "do": deletions, "for": "1s"}),
        );
        self.recovery("the power returns", name, Bounds::new());
    }
}
