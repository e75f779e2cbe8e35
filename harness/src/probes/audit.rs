//! Who writes an object, from the API servers' audit logs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Sampler, Subject};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::{Name, ObjectRef};
use unkind_core::vocabulary::{Scope, Unit};

use super::probe::Probe;
use super::remote;
use crate::cluster::{Cluster, Location};

/// Reads from the audit logs who writes an object. The cluster needs `audit: true`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AuditProbe {
    /// An object, as in `service/web`, or a kind, as in `services`.
    object: ObjectRef,
    /// `default` by default.
    namespace: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    vec![
        Metric::tally("writes", "writes that succeeded"),
        Metric::tally("conflicts", "writes refused with status 409"),
        Metric::gauge("writers", Unit::Number, "users who have written since the probe started"),
        Metric::gauge("names", Unit::Text, "their names, sorted and joined by commas"),
    ]
}

#[async_trait]
impl Probe for AuditProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(scope.shape.audit, "this cluster keeps no audit log; give it `audit: true`");
        Ok(())
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let subject = subject_at(&cluster.api.locate(&self.object, self.namespace.as_deref()).await?);
        let remotes = cluster
            .shape
            .control_plane_hosts()
            .into_iter()
            .map(|host| (host, Sampler::Audit(subject.clone())));
        let mut writers = BTreeSet::new();
        let samples =
            remote::merged(&cluster.machines, remotes.collect(), cadence).map_ok(move |mut stamped| {
                let sample = &mut stamped.item;
                writers.extend(
                    sample.seen.iter().filter(|(tally, _)| tally == "writes").map(|(_, user)| user.clone()),
                );
                if sample.blind.is_none() {
                    sample.set("writers", writers.len());
                    sample.set("names", writers.iter().cloned().collect::<Vec<String>>().join(","));
                }
                stamped
            });
        Ok(samples.boxed())
    }
}

fn subject_at(location: &Location) -> Subject {
    let parts: Vec<_> = location.collection.split('/').collect();
    let group = if let ["", "apis", group, ..] = parts[..] { group } else { "" };
    let namespace = if let [.., "namespaces", namespace, _] = parts[..] { namespace } else { "" };
    let resource = parts.last().copied().unwrap_or_default();
    Subject {
        group: group.into(),
        resource: resource.into(),
        namespace: namespace.into(),
        name: location.name.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_the_names_that_the_audit_log_uses() {
        let names = |path| {
            let Subject { group, resource, namespace, .. } = subject_at(&Location::at(path));
            [group, resource, namespace]
        };
        assert_eq!(names("/api/v1/namespaces/a/services"), ["", "services", "a"]);
        assert_eq!(names("/apis/cilium.io/v2/ciliumnodes"), ["cilium.io", "ciliumnodes", ""]);
    }
}
