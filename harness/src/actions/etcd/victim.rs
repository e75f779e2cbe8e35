//! The one member that a fault hits.

use std::sync::Arc;

use crate::actions::prelude::*;
use crate::cluster::{Cluster, Member};

/// Checks that a target is one member, and that others remain.
pub fn validate_one_of_several(scope: &Scope, member: &Target) -> Result<()> {
    ensure!(!matches!(member, Target::Group(_)), "name one member, such as `etcd-3` or `leader`");
    ensure!(scope.shape.etcd_hosts().len() >= 3, "this needs a cluster with at least three etcd members");
    scope.shape.runs(Component::Etcd, std::slice::from_ref(member))
}

pub async fn one(cluster: &Cluster, member: &Target) -> Result<Member> {
    let hosts = cluster.resolve_for(Component::Etcd, std::slice::from_ref(member)).await?;
    Ok(cluster.etcd.member(*hosts.first().context("no such member")?))
}

pub async fn rejoin(cluster: Arc<Cluster>, member: Member) -> Result<String> {
    cluster.etcd.rejoin(&member).await
}
