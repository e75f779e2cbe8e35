//! Running kubectl.

use std::path::{Path, PathBuf};

use super::image::load_for_cluster;
use super::prelude::*;
use super::review::review_in_step;
use crate::cluster::Cluster;
use crate::input::kustomize;

/// The commands that can bring new objects or images.
const CREATING: [&str; 7] = ["apply", "autoscale", "create", "expose", "replace", "run", "set"];

const FILE_FLAGS: [&str; 9] = [
    "-f",
    "-k",
    "--filename",
    "--kustomize",
    "--patch-file",
    "--from-file",
    "--from-env-file",
    "--cert",
    "--key",
];

/// Runs the cluster's own kubectl, in the scenario's folder.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Kubectl {
    /// Its arguments, split as a shell would split them and run without one.
    run: Words,
    /// Whether the run goes on if it fails.
    #[serde(default)]
    may_fail: bool,
    /// Whether the command is the scenario's fault, which `--without-faults` leaves out.
    #[serde(default)]
    fault: bool,
    /// The arguments that heal it. With this it is a fault.
    undo: Option<Words>,
}

/// Says how it went, and whether it succeeded.
async fn run(cluster: &Cluster, folder: &Path, words: &Words, may_fail: bool) -> Result<(String, bool)> {
    // Arguments may hold a Secret's value, and so may what is read from one.
    let is_secret = words.0.iter().any(|word| word.starts_with("secret"));
    let shown = if is_secret { "a Secret".to_owned() } else { words.to_string() };
    let kubectl = cluster.tools.kubectl().args(&words.0).in_folder(folder).limit(seconds(600));
    let executed = match if is_secret { kubectl.hiding_arguments() } else { kubectl }.execute().await {
        Err(error) if may_fail => return Ok((format!("{shown}: {error}"), false)),
        ended => ended?,
    };
    if !is_secret {
        cluster.teller.printed(format!("kubectl {words}"), &executed);
    }
    match executed.status {
        status if status != 0 && may_fail => Ok((format!("{shown}: it ended with status {status}"), false)),
        _ => executed.checked(&format!("`{shown}`")).map(|_| (shown, true)),
    }
}

fn named_files(words: &Words) -> Vec<&str> {
    let (mut own, mut files) = (words.0.iter().take_while(|word| *word != "--"), Vec::new());
    while let Some(word) = own.next() {
        let (flag, value) = word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        if FILE_FLAGS.contains(&flag) {
            let value = value.or_else(|| own.next().map(String::as_str)).unwrap_or_default();
            // `--from-file` may put a key first.
            files.extend(
                value.split(',').filter_map(|file| file.rsplit('=').next()).filter(|file| !file.is_empty()),
            );
        }
    }
    files
}

#[async_trait]
impl Act for Kubectl {
    fn validate(&self, _: &Scope) -> Result<()> {
        let is_named = |words: &&Words| words.0.first().is_some_and(|word| word == "kubectl");
        ensure!(!self.commands().iter().any(is_named), "leave out the word `kubectl`");
        Ok(())
    }

    fn is_declared_fault(&self) -> bool {
        self.fault || self.undo.is_some()
    }

    fn commands(&self) -> Vec<&Words> {
        [&self.run].into_iter().chain(&self.undo).collect()
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let named = self.commands().into_iter().flat_map(named_files);
        named.flat_map(|path| kustomize::with_bases(&folder.join(path))).collect()
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (detail, succeeded) = run(stage.cluster, stage.folder, &self.run, self.may_fail).await?;
        if succeeded && self.run.0.iter().any(|word| CREATING.contains(&word.as_str())) {
            load_for_cluster(stage).await?;
            review_in_step(stage).await;
        }
        let (cluster, folder, may_fail) = (stage.cluster.clone(), stage.folder.to_owned(), self.may_fail);
        Ok(match self.undo.clone() {
            Some(undo) => Done::new(detail)
                .healed_by(async move { Ok(run(&cluster, &folder, &undo, may_fail).await?.0) }),
            None => Done::new(detail),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_kubectls_own_flags_name_files() {
        let words = "create -f a.yaml,b --from-file=key=c --dry-run=client d -- tail -f /e".parse().unwrap();
        assert_eq!(named_files(&words), ["a.yaml", "b", "c"]);
    }
}
