//! Creating the nodes with kind.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::shim::{self, Amendment, Shim};
use super::{Cluster, network, pki, seed};
use crate::agent::files::write_private;
use crate::agent::{Task, logs};
use crate::scenario::Host;
use crate::scenario::kind_patches::as_kind_takes;
use crate::supply::{Image, PROXY_VARIABLES, Program};
use crate::wait::seconds;

/// HAProxy in the foreground, with few enough connections for a low limit on open files.
pub const HAPROXY: [&str; 7] = ["haproxy", "-W", "-db", "-n", "2000", "-f", seed::HAPROXY_CONFIG];

/// Lets a cluster run where the engine may not lower OOM scores.
const KEEP_OOM_SCORES: &str = "[plugins.\"io.containerd.grpc.v1.cri\"]\nrestrict_oom_score_adj = true\n";

/// kubeadm appends the component's name to the repository.
fn kubeadm_image(image: &Image) -> Result<Value> {
    let (repository, tag) = image.name.rsplit_once(':').context("an image without a tag")?;
    let (repository, _) = repository.rsplit_once('/').context("an image without a repository")?;
    Ok(json!({"imageRepository": repository, "imageTag": tag}))
}

impl Cluster {
    fn kubeadm_cluster_patch(&self) -> Result<Value> {
        let mut patch = json!({"kind": "ClusterConfiguration"});
        if self.shape.external_etcd > 0 {
            let hosts = self.shape.etcd_hosts().into_iter();
            patch["etcd"]["external"] = json!({
                "endpoints": hosts.map(|host| format!("https://{}:2379", self.slot.address(host))).collect::<Vec<_>>(),
                "caFile": format!("{}/etcd/ca.crt", pki::FOLDER),
                "certFile": format!("{}/apiserver-etcd-client.crt", pki::FOLDER),
                "keyFile": format!("{}/apiserver-etcd-client.key", pki::FOLDER),
            });
        } else {
            patch["etcd"]["local"] = kubeadm_image(&self.parts.etcd_image)?;
            patch["etcd"]["local"]["extraArgs"] = json!({super::etcd::NO_FSYNC: "true"});
        }
        if let Some(coredns) = &self.parts.coredns {
            patch["dns"] = kubeadm_image(coredns)?;
        }
        if self.shape.audit {
            let volume = |name, file| {
                let folder = Path::new(file).parent();
                json!({"name": name, "hostPath": folder, "mountPath": folder, "pathType": "DirectoryOrCreate"})
            };
            patch["apiServer"] = json!({
                "extraArgs": {"audit-policy-file": seed::AUDIT_POLICY, "audit-log-path": logs::AUDIT},
                "extraVolumes": [volume("audit-policy", seed::AUDIT_POLICY), volume("audit-log", logs::AUDIT)],
            });
        }
        Ok(patch)
    }

    pub(super) fn kind_config(&self) -> Result<String> {
        let node = |host: Host| {
            // Nodes get the names of their targets, which are the same in every slot.
            let named = |kind| json!({"kind": kind, "nodeRegistration": {"name": host}}).to_string();
            json!({
                "role": if matches!(host, Host::Worker(_)) { "worker" } else { "control-plane" },
                "image": self.parts.node_image,
                "kubeadmConfigPatches": [named("InitConfiguration"), named("JoinConfiguration")],
            })
        };
        let mut settings = self.shape.kind.clone();
        let ours = [
            self.kubeadm_cluster_patch()?,
            json!({"kind": "KubeletConfiguration", "oomScoreAdj": 0}),
            json!({"kind": "KubeProxyConfiguration", "oomScoreAdj": 0}),
        ];
        let own = self.shape.kind.kubeadm_config_patches.iter().flat_map(|patch| as_kind_takes(patch));
        settings.kubeadm_config_patches = ours.iter().map(Value::to_string).chain(own).collect();
        settings.containerd_config_patches.insert(0, KEEP_OOM_SCORES.to_owned());
        let mut config = serde_json::to_value(settings)?;
        config["kind"] = "Cluster".into();
        config["apiVersion"] = "kind.x-k8s.io/v1alpha4".into();
        config["nodes"] = self.shape.nodes().into_iter().map(node).collect();
        config["networking"] = json!({"disableDefaultCNI": true, "podSubnet": network::PODS, "serviceSubnet": network::SERVICES});
        Ok(serde_yaml::to_string(&config)?)
    }

    /// The machines that kind creates.
    pub(super) fn kind_hosts(&self) -> Vec<Host> {
        let balancer = self.shape.has_load_balancer().then_some(Host::LoadBalancer);
        self.shape.nodes().into_iter().chain(balancer).collect()
    }

    async fn amendment(&self, host: Host) -> Result<Amendment> {
        let (image, entrypoint) = match host {
            Host::LoadBalancer => {
                let image = self.parts.haproxy.as_ref().unwrap_or(&self.parts.node_image);
                (Some(image.clone()), HAPROXY.map(str::to_owned).to_vec())
            }
            _ => {
                let config = self.supply.engine.docker.inspect_image(&self.parts.node_image).await?.config;
                (
                    None,
                    config
                        .and_then(|config| config.entrypoint)
                        .context("the node image has no entrypoint")?,
                )
            }
        };
        let mut command = Task::Boot(entrypoint).command()?;
        let labels = self.slot.labels().into_iter().map(|(key, value)| format!("{key}={value}"));
        let labels: Vec<_> = labels.collect();
        let mut options = vec![
            format!("--entrypoint={}", command.remove(0)),
            format!("--ip={}", self.slot.address(host)),
            "--pull=never".to_owned(),
            format!("--cpu-shares={}", self.cpu_shares(host)),
            "--sysctl=net.ipv4.ip_forward=1".to_owned(),
        ];
        if host == Host::LoadBalancer {
            // Unlike a node it is not privileged, yet it takes packet filters and reads our mounts.
            options.extend(["--cap-add=NET_ADMIN", "--security-opt=label=disable"].map(str::to_owned));
        }
        options.extend(self.resolver().map(|address| format!("--dns={address}")));
        options.extend(["--dns-search=.".to_owned()]);
        // The CLI would copy the proxies of the user's Docker configuration into the node.
        options.extend(PROXY_VARIABLES.map(|name| format!("--env={name}=")));
        options.extend(labels.iter().map(|label| format!("--label={label}")));
        options.extend(self.binds(host).iter().map(|bind| format!("--volume={bind}")));
        options.extend(self.volumes(host).iter().map(|(path, size)| format!("--tmpfs={path}:{size}")));
        options.extend(self.ports(host).iter().map(|(from, to)| format!("--publish=127.0.0.1:{from}:{to}")));
        Ok(Amendment {
            var_mount: format!("--mount=type=volume,dst=/var,volume-label={}", labels.join(",volume-label=")),
            host_has_modules: Path::new("/lib/modules").exists(),
            options,
            image,
            command,
        })
    }

    pub(super) async fn shim(&self) -> Result<Shim> {
        let mut containers = BTreeMap::new();
        for host in self.kind_hosts() {
            containers.insert(self.slot.container(host), self.amendment(host).await?);
        }
        Ok(Shim {
            docker: self.supply.engine.cli_path().to_owned(),
            folder: self.slot.folder.clone(),
            containers,
        })
    }

    pub(super) async fn run_kind(&self) -> Result<()> {
        let folder = &self.slot.folder;
        let (config, shim, bin) = (folder.join("kind.yaml"), folder.join("shim.json"), folder.join("bin"));
        write_private(&config, self.kind_config()?.as_bytes())?;
        write_private(&shim, &serde_json::to_vec(&self.shim().await?)?)?;
        std::fs::create_dir_all(&bin)?;
        std::os::unix::fs::symlink(self.supply.agent.join("unkind"), bin.join("docker"))?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([bin].into_iter().chain(std::env::split_paths(&inherited)))?;

        let kind = Program::new(&self.parts.kind)
            .args(["create", "cluster", "--retain", "--name", &self.slot.name(), "--config"])
            .arg(config)
            .arg("--kubeconfig")
            .arg(folder.join("kind.kubeconfig"))
            .env("PATH", path)
            .env(shim::VARIABLE, shim)
            .env("KIND_EXPERIMENTAL_PROVIDER", "docker")
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", self.slot.name())
            .without_env("DOCKER_CONTEXT")
            .log_to(&folder.join(super::logs::KIND))
            .limit(seconds(600));
        PROXY_VARIABLES.iter().fold(kind, Program::without_env).run().await.map(drop)
    }
}
