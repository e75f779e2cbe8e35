//! Moving images: from a registry into the engine, and from the engine into files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use serde_json::{Value, json};
use unkind_agent::wait::seconds;

use super::handle::{LocalImages, Supply};
use crate::engine::{Brand, Endpoint, registry_of};
use crate::local::{Draft, Program, archive, digest};

/// The file in a part that is an image.
pub const ARCHIVE: &str = "image.tar";

impl Supply {
    /// Pulls an image unless the engine has it, and gives its name there.
    pub async fn pulled(&self, image: &str) -> Result<String> {
        let name = match &self.registry_mirror {
            Some(mirror) => through(mirror, image),
            None => image.to_owned(),
        };
        if self.engine.image_id(&name).await?.is_none() {
            let task = self.progress.task(&format!("the image {name}"), 30);
            let pull =
                self.engine.cli().args(self.engine.endpoint().brand().pull(&name)).limit(seconds(1800));
            let cure = "where no registry answers, use `--source packages` or a registry mirror";
            task.end(pull.run().await.context(cure))?;
        }
        Ok(name)
    }

    /// An archive of a registry's image under the given name. No tag in the engine changes.
    pub async fn pulled_archive(&self, image: &str, name: &str) -> Result<PathBuf> {
        let part = format!("image-{}", digest(&[image.as_bytes(), name.as_bytes()]));
        let what = format!("an archive of {name}");
        let made = self.cache().part(&part, &what, 20, |draft| async move {
            save_as(self.engine.cli(), &self.pulled(image).await?, name, &draft).await
        });
        Ok(made.await?.join(ARCHIVE))
    }

    /// An archive of a local image. It never pulls.
    pub async fn export(&self, image: &str) -> Result<PathBuf> {
        let (docker, brand, id) = self.locate(image).await?;
        self.taken().0.insert(image.to_owned(), id.clone());
        let part = format!("image-{}", digest(&[id.as_bytes(), image.as_bytes()]));
        let what = format!("an archive of {image}");
        let made = self.cache().part(&part, &what, 10, |draft| async move {
            // No engine saves an image under its digest.
            match brand.saves_under(image) && !image.contains('@') {
                true => save(docker, image, &draft.out.join(ARCHIVE)).await,
                false => save_as(docker, image, image, &draft).await,
            }
        });
        Ok(made.await?.join(ARCHIVE))
    }

    /// The client of the engine that has an image, its brand, and the image's id.
    async fn locate(&self, image: &str) -> Result<(Program, Brand, String)> {
        match self.engine.image_id(image).await? {
            Some(id) => Ok((self.engine.cli(), self.engine.endpoint().brand(), id)),
            None => {
                let found = self.in_users_engine(image).await;
                found.with_context(|| format!("there is no local image {image}; build or pull it first"))
            }
        }
    }

    /// Since the start, or since this was last emptied.
    pub fn taken(&self) -> MutexGuard<'_, LocalImages> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether none of these has been rebuilt or removed.
    pub async fn still_has(&self, LocalImages(images): &LocalImages) -> bool {
        let is_same = async |(image, was): (&String, &String)| {
            self.locate(image).await.is_ok_and(|(.., id)| id == *was)
        };
        join_all(images.iter().map(is_same)).await.into_iter().all(|is_same| is_same)
    }

    async fn in_users_engine(&self, image: &str) -> Option<(Program, Brand, String)> {
        if !self.engine.endpoint().is_private() {
            return None;
        }
        let endpoint = Endpoint::users(&self.home).await.ok()?;
        let inspect = ["image", "inspect", "--format", "{{.Id}}", "--", image];
        let id = endpoint.users_client().ok()?.args(inspect).run().await.ok()?;
        Some((endpoint.users_client().ok()?, endpoint.brand(), id.trim().to_owned()))
    }

    /// The id of a local image, which is copied from the user's engine if only that has it.
    pub async fn loaded(&self, image: &str) -> Result<String> {
        if let Some(id) = self.engine.image_id(image).await? {
            self.taken().0.insert(image.to_owned(), id.clone());
            return Ok(id);
        }
        let archive = self.export(image).await?;
        self.engine.cli().args(["load", "--input"]).arg(archive).limit(seconds(900)).run().await?;
        self.engine.image_id(image).await?.with_context(|| format!("the engine did not load {image}"))
    }

    /// A program out of a local image.
    pub async fn extracted(&self, image: &str, from: &str, program: &str) -> Result<PathBuf> {
        let part = format!("{program}-{}", digest(&[self.loaded(image).await?.as_bytes()]));
        let made = self.cache().part(&part, program, 2, |draft| async move {
            self.copy_out(image, from, &[program], &draft.out).await
        });
        Ok(made.await?.join(program))
    }

    pub async fn copy_out(&self, image: &str, from: &str, names: &[&str], to: &Path) -> Result<()> {
        let container = self.build_container().await?;
        let outcome = container.copy_out(image, from, names, to).await;
        container.leave(outcome).await
    }
}

async fn save(docker: Program, image: &str, to: &Path) -> Result<()> {
    docker.args(["save", "--", image]).save_to(to).limit(seconds(900)).run().await.map(drop)
}

pub(super) async fn save_as(docker: Program, image: &str, name: &str, draft: &Draft) -> Result<()> {
    let (saved, files) = (draft.work.join(ARCHIVE), draft.work.join("files"));
    save(docker, image, &saved).await?;
    fs::create_dir(&files)?;
    archive::unpack(&saved, &files).await?;
    rename(&files, name)?;
    archive::pack(&files, &draft.out.join(ARCHIVE)).await
}

/// Gives an unpacked archive one new name.
fn rename(files: &Path, name: &str) -> Result<()> {
    let path = files.join("manifest.json");
    let mut manifest: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let Some(image) = manifest.get_mut(0).and_then(Value::as_object_mut) else {
        bail!("the engine saved no image");
    };
    image.insert("RepoTags".to_owned(), json!([name]));
    // Podman saves it read-only.
    fs::remove_file(&path)?;
    fs::write(path, manifest.to_string())?;
    // These repeat the old name, and containerd would prefer them. Not every engine writes them.
    for other in ["index.json", "oci-layout", "repositories"] {
        let _ = fs::remove_file(files.join(other));
    }
    Ok(())
}

/// The same image in another registry.
fn through(mirror: &str, image: &str) -> String {
    match image.split_once('/') {
        Some((_, path)) if registry_of(image).is_some() => format!("{mirror}/{path}"),
        Some(_) => format!("{mirror}/{image}"),
        None => format!("{mirror}/library/{image}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_replaces_the_registry_whether_or_not_it_is_written() {
        assert_eq!(through("m:1", "images.invalid/a/b:2"), "m:1/a/b:2");
        assert_eq!(through("m:1", "a/b:2"), "m:1/a/b:2");
        assert_eq!(through("m:1", "b:2"), "m:1/library/b:2");
    }

    #[test]
    fn a_renamed_archive_forgets_its_old_name() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        fs::write(file("manifest.json"), r#"[{"RepoTags":["old:1"]}]"#).unwrap();
        fs::write(file("index.json"), "old:1").unwrap();
        rename(folder.path(), "new:1").unwrap();
        assert_eq!(fs::read_to_string(file("manifest.json")).unwrap(), r#"[{"RepoTags":["new:1"]}]"#);
        assert!(!file("index.json").exists());
    }
}
