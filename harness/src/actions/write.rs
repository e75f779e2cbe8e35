//! Putting a file on machines.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::act::each;
use super::prelude::*;

/// Puts a file on machines, with the folders that it needs. Anyone there may read it, and no reader sees half of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// Its path there.
    path: InnerPath,
    /// The machines.
    node: Vec<Target>,
    /// What it holds. Give this or `file`.
    text: Option<Text>,
    /// A file to copy. If that can be run, so can the copy.
    file: Option<PathBuf>,
}

#[async_trait]
impl Act for WriteFile {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.text.is_some() != self.file.is_some(), "give either `text` or `file`");
        ensure!(!self.path.ends_with('/'), "`path` must name a file");
        for file in self.file.iter().map(|file| scope.folder.join(file)) {
            ensure!(file.is_file(), "there is no file {}", file.display());
        }
        scope.shape.has(&self.node)
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        self.file.iter().map(|file| folder.join(file)).collect()
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        each(stage.cluster.resolve(&self.node).await?, None, |host| async move {
            let machine = stage.cluster.machines.get(host);
            match &self.file {
                Some(file) => {
                    let opened = tokio::fs::File::open(stage.folder.join(file)).await?;
                    let is_program = opened.metadata().await?.permissions().mode() & 0o100 != 0;
                    machine.put(&self.path, opened, is_program).await?;
                }
                None => {
                    machine
                        .put(&self.path, self.text.as_deref().unwrap_or_default().as_bytes(), false)
                        .await?
                }
            }
            Ok(Done::new(format!("{host} has {}", self.path)))
        })
        .await
    }
}
