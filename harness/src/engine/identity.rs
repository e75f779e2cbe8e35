//! Asking a socket what engine is behind it, and refusing one that cannot run our clusters.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use testcontainers::bollard::models::{SystemInfo, SystemVersion};
use unkind_agent::wait::{limited, seconds};

use super::brand::Brand;
use super::socket::connect;
use crate::local::Platform;

/// The first that can change a container's CPU weight through Docker's API.
const OLDEST_PODMAN: (u32, u32) = (5, 1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    pub brand: Brand,
    pub platform: Platform,
}

impl Identity {
    pub async fn ask(socket: &Path) -> Result<Self> {
        let answers = limited(seconds(10), "its answer", async {
            let docker = connect(socket).await?;
            Ok(tokio::try_join!(docker.version(), docker.info())?)
        });
        let (version, info) = answers.await?;
        Self::from_answers(version, info)
    }

    fn from_answers(version: SystemVersion, info: SystemInfo) -> Result<Self> {
        let is_podman = version.components.iter().flatten().any(|part| part.name.starts_with("Podman"));
        let brand = if is_podman { Brand::Podman } else { Brand::Docker };
        ensure!(
            !info.security_options.iter().flatten().any(|option| option == "name=rootless"),
            "this {brand} is rootless, and our nodes cannot run in a user namespace; use an engine that runs as root"
        );
        let release = version.version.unwrap_or_default();
        let mut numbers = release.split('.').map(|number| number.parse().unwrap_or(0));
        let (major, minor) = OLDEST_PODMAN;
        ensure!(
            !is_podman || (numbers.next(), numbers.next()) >= (Some(major), Some(minor)),
            "Podman {release} is too old; {major}.{minor} is needed"
        );
        let (system, cpu) = (version.os.unwrap_or_default(), version.arch.unwrap_or_default());
        let platform = Platform::of_engine(&system, &cpu)
            .with_context(|| format!("it runs {system} on {cpu}, and nodes need linux on amd64 or arm64"))?;
        Ok(Self { brand, platform })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn identity(name: &str, release: &str, security: &str) -> Result<Identity> {
        let parts = json!([{"Name": name, "Version": release}]);
        let version = json!({"Components": parts, "Version": release, "Os": "linux", "Arch": "arm64"});
        Identity::from_answers(from_value(version)?, from_value(json!({"SecurityOptions": [security]}))?)
    }

    #[test]
    fn an_engine_is_known_by_its_own_account() {
        let podman = identity("Podman Engine", "5.10.0", "name=seccomp").unwrap();
        assert_eq!((podman.brand, podman.platform.to_string()), (Brand::Podman, "linux-arm64".into()));
        assert_eq!(identity("Engine", "4.0.0", "name=seccomp").unwrap().brand, Brand::Docker);
    }

    #[test]
    fn rootless_engines_and_old_podmans_are_refused_with_the_reason() {
        let refusal = |name, release, security| identity(name, release, security).unwrap_err().to_string();
        assert!(refusal("Engine", "28.0.0", "name=rootless").starts_with("this Docker is rootless"));
        assert!(refusal("Podman Engine", "5.4.2", "name=rootless").starts_with("this Podman is rootless"));
        assert!(refusal("Podman Engine", "4.9.3", "name=seccomp").contains("too old"));
    }
}
