//! Running kubectl.

use super::act::gist;
use super::prelude::*;

/// Runs the cluster's own kubectl, in the scenario's folder.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Kubectl {
    /// Its arguments, split as a shell would split them and run without one.
    run: Words,
    /// Whether the run goes on if it fails.
    #[serde(default)]
    may_fail: bool,
}

#[async_trait]
impl Act for Kubectl {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(self.run.0.first().is_none_or(|word| word != "kubectl"), "leave out the word `kubectl`");
        Ok(())
    }

    fn command(&self) -> Option<&Words> {
        Some(&self.run)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        // Arguments may hold a Secret's value, and so may what is read from one.
        let is_secret = self.run.0.iter().any(|word| word.starts_with("secret"));
        let kubectl =
            stage.cluster.tools.kubectl().args(&self.run.0).in_folder(stage.folder).limit(seconds(600));
        let shown = |output: &str| {
            if is_secret { "a Secret".to_owned() } else { format!("{}: {}", self.run, gist(output)) }
        };
        match if is_secret { kubectl.hiding_arguments() } else { kubectl }.run().await {
            Ok(output) => Ok(Done::new(shown(&output))),
            Err(error) if self.may_fail => {
                Ok(Done::new(shown(format!("{error:#}").lines().last().unwrap_or_default())))
            }
            Err(error) => Err(error),
        }
    }
}
