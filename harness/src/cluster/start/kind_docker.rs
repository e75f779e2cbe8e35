//! The `docker` that kind finds first on its PATH. It adds to `docker run` what kind has no option
//! for: our labels, a fixed address and ports, no restarts, no upstream DNS, files, and the agent as the
//! entrypoint.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use unkind_agent::files::write_private;
use unkind_agent::protocol::FIRST_BOOT_FILES;

use crate::engine::Brand;

/// Names the file that holds a `KindDocker`.
pub const SETTINGS_VARIABLE: &str = "UNKIND_KIND_DOCKER";

#[derive(Serialize, Deserialize)]
pub struct KindDocker {
    pub docker: PathBuf,
    pub brand: Brand,
    /// Where kind's own arguments are saved, for a checkpoint.
    pub folder: PathBuf,
    pub containers: BTreeMap<String, Amendment>,
}

#[derive(Serialize, Deserialize)]
pub struct Amendment {
    pub options: Vec<String>,
    /// Replaces kind's `/var` volume.
    pub var_mount: String,
    pub image: Option<String>,
    pub command: Vec<String>,
    pub engine_has_modules: bool,
    pub first_boot_files: PathBuf,
}

impl Amendment {
    /// The commands that stand for kind's `run`. The machine gets its files between its creation and its start.
    pub fn commands(&self, name: &str, arguments: &[String]) -> Result<[Vec<String>; 3]> {
        let options = self.apply(arguments)?.into_iter().skip(1).filter(|option| option != "--detach");
        let (from, to) = (self.first_boot_files.display().to_string(), format!("{name}:{FIRST_BOOT_FILES}"));
        let create = std::iter::once("create".to_owned()).chain(options).collect();
        Ok([create, vec!["cp".to_owned(), from, to], vec!["start".to_owned(), name.to_owned()]])
    }

    /// kind's arguments are `run`, options, and the image.
    fn apply(&self, arguments: &[String]) -> Result<Vec<String>> {
        let (image, options) = arguments.split_last().context("kind named no image")?;
        let mut amended = Vec::new();
        let mut options = options.iter().peekable();
        while let Some(option) = options.next() {
            let mut is_volume =
                |volume| option == "--volume" && options.next_if(|next| *next == volume).is_some();
            if is_volume("/var") {
                amended.push(self.var_mount.clone());
            } else if !(option.starts_with("--restart")
                || option.starts_with("--publish")
                || (!self.engine_has_modules && is_volume("/lib/modules:/lib/modules:ro")))
            {
                amended.push(option.clone());
            }
        }
        amended.extend(
            self.options.iter().chain([self.image.as_ref().unwrap_or(image)]).chain(&self.command).cloned(),
        );
        Ok(amended)
    }
}

impl KindDocker {
    pub fn saved_arguments(&self, container: &str) -> PathBuf {
        self.folder.join(format!("{container}.arguments"))
    }
}

pub fn main(mut arguments: Vec<String>) -> Result<()> {
    let file = std::env::var_os(SETTINGS_VARIABLE).context("this `docker` is for kind's use only")?;
    let settings: KindDocker = serde_json::from_slice(&std::fs::read(file)?)?;
    let command = arguments.first().cloned().unwrap_or_default();
    ensure!(command != "pull", "the node image has gone from the engine; run `unkind prepare`");
    if command == "inspect" {
        arguments = arguments.iter().map(|word| settings.brand.template(word)).collect();
    } else if command == "run" {
        let name = arguments.iter().skip_while(|argument| *argument != "--name").nth(1);
        let name = name.context("kind gave a container no name")?;
        let amendment =
            settings.containers.get(name).with_context(|| format!("kind wants an unknown node {name}"))?;
        write_private(&settings.saved_arguments(name), &serde_json::to_vec(&arguments)?)?;
        let [create, copy, start] = amendment.commands(name, &arguments)?;
        for words in [create, copy] {
            let status = std::process::Command::new(&settings.docker)
                .args(&words)
                .status()
                .context("running docker")?;
            ensure!(status.success(), "`docker {}` failed ({status})", shell_words::join(words));
        }
        arguments = start;
    }
    Err(std::process::Command::new(&settings.docker).args(arguments).exec()).context("running docker")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restarts_ports_and_unlabelled_volumes_are_taken_out() {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let amendment = Amendment {
            options: words("--ip=10.0.0.2"),
            var_mount: "--mount=var".into(),
            image: None,
            command: words("boot"),
            engine_has_modules: false,
            first_boot_files: PathBuf::new(),
        };
        let from_kind = "run --name n --volume /var --volume /lib/modules:/lib/modules:ro --volume /a:/a \
                         --restart=on-failure:1 --publish=0.0.0.0:1:6443/TCP node:1";
        assert_eq!(
            amendment.apply(&words(from_kind)).unwrap(),
            words("run --name n --mount=var --volume /a:/a --ip=10.0.0.2 node:1 boot")
        );
    }
}
