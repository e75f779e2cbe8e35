//! Going over the objects that a scenario has brought, for those that need something which the cluster lacks.

use futures::future::try_join_all;
use unkind_agent::wait::limited;

use super::prelude::*;
use super::{inert, ingress};
use crate::cluster::{Cluster, items};

pub async fn review(cluster: &Cluster) -> Result<()> {
    let warn = |(kind, collection)| async move {
        for object in items(&cluster.api.get(collection).await?) {
            inert::why(cluster, kind, object).await?.into_iter().for_each(|why| cluster.teller.warn(why));
        }
        Ok(())
    };
    tokio::try_join!(try_join_all(inert::KINDS.map(warn)), ingress::adopt(cluster)).map(drop)
}

/// The set-up is reviewed once, at its end. A step may have just broken the API, which is no trouble.
pub async fn review_in_step(stage: &Stage<'_>) {
    if stage.step.is_some() {
        limited(seconds(1), "the API server", review(stage.cluster)).await.ok();
    }
}
