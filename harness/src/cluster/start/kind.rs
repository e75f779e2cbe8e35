//! Creating the nodes with kind.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use unkind_agent::files::write_private;
use unkind_agent::protocol::Task;
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Hostname;

use super::kind_config::kind_config;
use super::kind_docker::{Amendment, KindDocker, SETTINGS_VARIABLE};
use super::phase::{Phase, Phases};
use crate::cluster::logs::KIND_LOG;
use crate::cluster::machines::Machines;
use crate::cluster::outfit::{HAPROXY, Outfit};
use crate::engine::{Engine, client};
use crate::local::{PROXY_VARIABLES, Program, resources};

pub struct Kind<'a> {
    pub engine: &'a dyn Engine,
    pub outfit: &'a Outfit,
    pub machines: &'a Machines,
}

impl Kind<'_> {
    /// Its phases show only in its log.
    pub async fn follow(&self, phases: &Phases) -> ! {
        loop {
            tokio::time::sleep(seconds(1) / 4).await;
            let log = std::fs::read_to_string(self.outfit.slot.folder.join(KIND_LOG)).unwrap_or_default();
            for (words, phase) in [("Starting control-plane", Phase::ControlPlane), ("Joining", Phase::Nodes)]
            {
                if log.contains(words) {
                    phases.reach(phase);
                }
            }
        }
    }

    pub async fn amendment(&self, host: Hostname) -> Result<Amendment> {
        let (image, entrypoint) = match host {
            Hostname::LoadBalancer => {
                let image = self.outfit.parts.haproxy.as_ref().unwrap_or(&self.outfit.parts.node_image);
                (Some(image.clone()), HAPROXY.map(str::to_owned).to_vec())
            }
            _ => {
                let image = self
                    .engine
                    .image(&self.outfit.parts.node_image)
                    .await?
                    .context("the node image has gone")?;
                (None, image.entrypoint.context("the node image has no entrypoint")?)
            }
        };
        let mut command = Task::Boot(entrypoint).command()?;
        let labels = self.outfit.slot.labels().into_iter().map(|(key, value)| format!("{key}={value}"));
        let labels: Vec<_> = labels.collect();
        let mut options = vec![
            format!("--entrypoint={}", command.remove(0)),
            format!("--ip={}", self.outfit.slot.address(host)),
            "--pull=never".to_owned(),
            format!("--cpu-shares={}", self.machines.cpu_shares(host)),
            "--sysctl=net.ipv4.ip_forward=1".to_owned(),
        ];
        if host == Hostname::LoadBalancer {
            // Unlike a node it is not privileged, yet it takes packet filters and reads our mounts.
            options.extend(["--cap-add=NET_ADMIN", "--security-opt=label=disable"].map(str::to_owned));
        }
        options.extend(self.outfit.resolver(host).map(|address| format!("--dns={address}")));
        options.push("--dns-search=.".to_owned());
        options.extend(self.outfit.host_entries().iter().map(|entry| format!("--add-host={entry}")));
        options.extend(self.outfit.brand.node_options().iter().map(ToString::to_string));
        // The CLI would copy the proxies of the user's Docker configuration into the node.
        options.extend(PROXY_VARIABLES.map(|name| format!("--env={name}=")));
        options.extend(labels.iter().map(|label| format!("--label={label}")));
        options.extend(self.outfit.binds(host).iter().map(|bind| format!("--volume={bind}")));
        options.extend(self.outfit.volumes(host).iter().map(|(path, size)| format!("--tmpfs={path}:{size}")));
        options.extend(
            self.outfit.ports(host).iter().map(|(from, to)| format!("--publish=127.0.0.1:{from}:{to}")),
        );
        Ok(Amendment {
            var_mount: self.outfit.brand.anonymous_volume("/var", &labels),
            engine_has_modules: self.outfit.has_modules,
            first_boot_files: self.outfit.slot.first_boot_files(host),
            options,
            image,
            command,
        })
    }

    pub async fn docker(&self) -> Result<KindDocker> {
        let mut containers = BTreeMap::new();
        for host in self.outfit.shape.kind_hosts() {
            containers.insert(self.outfit.slot.container(host), self.amendment(host).await?);
        }
        Ok(KindDocker {
            docker: self.engine.cli_path().to_owned(),
            brand: self.outfit.brand,
            folder: self.outfit.slot.folder.clone(),
            containers,
        })
    }

    pub async fn run(&self) -> Result<()> {
        let folder = &self.outfit.slot.folder;
        let (config, settings, bin) =
            (folder.join("kind.yaml"), folder.join("docker.json"), folder.join("bin"));
        write_private(&config, kind_config(self.outfit)?.as_bytes())?;
        write_private(&settings, &serde_json::to_vec(&self.docker().await?)?)?;
        std::fs::create_dir_all(&bin)?;
        std::os::unix::fs::symlink(resources::own_program()?, bin.join("docker"))?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([bin].into_iter().chain(std::env::split_paths(&inherited)))?;

        let kind = client(&self.outfit.parts.kind, self.engine.endpoint().socket())
            .args(["create", "cluster", "--retain", "--name", &self.outfit.slot.name(), "--config"])
            .arg(config)
            .arg("--kubeconfig")
            .arg(folder.join("kind.kubeconfig"))
            .env("PATH", path)
            .env(SETTINGS_VARIABLE, settings)
            .env("KIND_EXPERIMENTAL_PROVIDER", "docker")
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", self.outfit.slot.name())
            .log_to(&folder.join(KIND_LOG))
            .limit(seconds(600));
        PROXY_VARIABLES.iter().fold(kind, Program::without_env).run().await.map(drop)
    }
}
