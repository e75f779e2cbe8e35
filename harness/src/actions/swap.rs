//! Replacing one component's program in place.

use std::path::{Path, PathBuf};

use unkind_core::vocabulary::{Build, VersionRequest};

use super::act::{all, each, gist};
use super::prelude::*;
use crate::input::check_build;
use crate::supply::Supply;

/// Restarts a component as another version, or as a build of your own. Swap again to go back.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Swap {
    /// The component.
    component: Component,
    /// `{version: 1.31}`, `{binary: PATH}` or `{image: NAME}`.
    to: Build,
    /// Wherever it runs, by default.
    #[serde(default = "all")]
    node: Vec<Target>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[async_trait]
impl Act for Swap {
    fn validate(&self, scope: &Scope) -> Result<()> {
        check_build(&self.to, self.component, scope.folder)?;
        ensure!(
            self.component != Component::KubeProxy || self.node == all(),
            "kube-proxy is swapped on all nodes at once"
        );
        scope.shape.runs(self.component, &self.node)
    }

    fn versions(&self) -> Vec<(Component, VersionRequest)> {
        if let Build::Version(version) = self.to { vec![(self.component, version)] } else { Vec::new() }
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        if let Build::Binary(path) = &self.to { vec![folder.join(path)] } else { Vec::new() }
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        if !matches!(self.to, Build::Binary(_)) {
            supply.program(self.component, &self.to).await?;
        }
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, component) = (stage.cluster, self.component);
        let program = &match &self.to {
            Build::Binary(path) => stage.folder.join(path),
            build => stage.supply.program(component, build).await?,
        };
        let hosts = cluster.resolve_for(component, &self.node).await?;
        let batches = if component == Component::KubeProxy {
            vec![hosts]
        } else {
            hosts.chunks(1).map(Vec::from).collect()
        };
        each(batches, self.every, |hosts| async move {
            cluster.components.swap(component, &hosts, program).await?;
            let version = cluster
                .components
                .process(component, *hosts.first().context("no machine")?)
                .version()
                .await?;
            Ok(Done::new(format!("{component} on {} now says: {}", listed(&hosts), gist(&version))))
        })
        .await
    }
}
