//! Faults of etcd, on stacked and external members alike.

pub mod data;
pub mod membership;
pub mod snapshot;
pub mod space;

use std::sync::Arc;

use super::prelude::*;
use crate::cluster::Cluster;
use crate::cluster::etcd::{Member, revision};

/// Checks that a target is one member, and that others remain.
fn validate_one_of_several(scope: &Scope, member: &Target) -> Result<()> {
    ensure!(!matches!(member, Target::Group(_)), "name one member, such as `etcd-3` or `leader`");
    ensure!(scope.shape.etcd_hosts().len() >= 3, "this needs a cluster with at least three etcd members");
    scope.shape.runs(Component::Etcd, std::slice::from_ref(member))
}

async fn one(cluster: &Cluster, member: &Target) -> Result<Member> {
    let hosts = cluster.resolve_for(Component::Etcd, std::slice::from_ref(member)).await?;
    Ok(cluster.member(*hosts.first().context("no such member")?))
}

async fn rejoin(cluster: Arc<Cluster>, member: Member) -> Result<String> {
    cluster.rejoin(&member).await
}
