//! Whether a cluster that has started works.

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::ResourceExt;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::Shape;

use crate::cluster::answer::items;
use crate::cluster::api::{Api, SYSTEM_PODS};
use crate::cluster::readiness;

/// Ready means working: every kubelet holds its lease, and the controllers have made pods that
/// now run. Restored objects could say Ready long before that.
pub async fn await_working(api: &Api, shape: &Shape) -> Result<()> {
    until(seconds(240), "the cluster", || works(api, shape)).await
}

/// Until a controller has made this account, a pod in `default` is refused.
pub async fn await_default_account(api: &Api) -> Result<()> {
    let path = "/api/v1/namespaces/default/serviceaccounts/default";
    until(seconds(120), "the default service account", || api.get(path)).await.map(drop)
}

pub async fn works(api: &Api, shape: &Shape) -> Result<()> {
    let count = shape.nodes().len();
    let pods: Vec<Pod> = api.read_all(&format!("{SYSTEM_PODS}?labelSelector=k8s-app")).await?;
    if let Some((why, _)) = pods.iter().find_map(readiness::trouble) {
        bail!(why);
    }
    // The set-up runs meanwhile, and may scale or delete these.
    let apps = async |kind: &str, app: &str| {
        let system = "/apis/apps/v1/namespaces/kube-system";
        api.read_all::<readiness::Workload>(&format!("{system}/{kind}?labelSelector=k8s-app%3D{app}")).await
    };
    let proxies = count * apps("daemonsets", "kube-proxy").await?.len().min(1);
    let dns: i64 = apps("deployments", "kube-dns").await?.iter().map(readiness::Workload::replicas).sum();
    for (app, wanted) in [("kube-proxy", proxies), ("kube-dns", dns.try_into()?)] {
        let is_of_app = |pod: &&Pod| pod.labels().get("k8s-app").is_some_and(|label| label == app);
        let ready = pods.iter().filter(is_of_app).filter(|pod| readiness::is_ready_pod(pod));
        ensure!(ready.count() >= wanted, "{app} has too few pods");
    }
    let nodes: Vec<Node> = api.read_all("/api/v1/nodes").await?;
    ensure!(
        nodes.iter().filter(|node| readiness::is_ready_node(node)).count() == count,
        "a node is not ready"
    );
    let leases = api.get("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases").await?;
    ensure!(items(&leases).len() == count, "a node holds no lease");
    Ok(())
}
