//! The commands that a run hands to its user, ready to paste.

use shell_words::quote;
use unkind_core::vocabulary::{Hostname, Release};

use super::runner::Options;
use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::loading::Plan;
use crate::supply::Source;

/// The command that repeats a run.
pub fn command(plan: &Plan, release: &Release, source: Source, options: Options) -> String {
    let Release { kubernetes, etcd } = release;
    let mut words =
        vec![format!("unkind run {} --kubernetes {kubernetes} --etcd {etcd}", quote(&plan.origin))];
    words.extend(
        plan.settings.iter().map(|(name, value)| format!("--set {}", quote(&format!("{name}={value}")))),
    );
    words.push(format!("--source {source}"));
    words.extend(options.without_faults.then(|| "--without-faults".to_owned()));
    words.extend(options.strict.then(|| "--strict".to_owned()));
    words.extend(options.cold.then(|| "--cold".to_owned()));
    words.join(" ")
}

pub fn how_to_reach(cluster: &Cluster, engine: &dyn Engine) -> String {
    let quoted = |path: &std::path::Path| quote(&path.to_string_lossy()).into_owned();

    format!(
        "the cluster is kept. To reach it:\n  {} --kubeconfig {} get nodes\n  \
         {}=unix://{} {} exec -it {} bash\n\
         A node may have no crictl. There, `ctr -n k8s.io containers ls` and `ctr -n k8s.io tasks ls` list \
         the containers,\nand their logs are in /var/log/pods.\nTo remove it: unkind clean --kept",
        quoted(&cluster.parts.kubectl),
        quoted(&cluster.machines.slot.kubeconfig()),
        engine.endpoint().brand().host_variable(),
        quoted(engine.endpoint().socket()),
        quoted(engine.cli_path()),
        cluster.machines.slot.container(Hostname::ControlPlane(1)),
    )
}
