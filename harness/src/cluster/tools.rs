//! Other people's tools, aimed at this cluster and at none of the user's.

use std::path::Path;

use anyhow::Result;

use super::{Cluster, etcd, pki, seed};
use crate::scenario::Host;
use crate::supply::{PROXY_VARIABLES, Program};
use crate::wait::seconds;

impl Cluster {
    fn aimed(&self, tool: &Path) -> Program {
        let folders = ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"];
        let program = folders
            .iter()
            .fold(Program::new(tool), |program, name| program.env(name, self.slot.folder.join("cache")));
        let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let elsewhere = names.filter(|name| name.starts_with("HELM_KUBE") || name == "HELM_NAMESPACE");
        let program = elsewhere.chain(PROXY_VARIABLES.map(str::to_owned)).fold(program, Program::without_env);
        program.env("KUBECONFIG", self.slot.kubeconfig()).env("KUBERC", "off")
    }

    pub async fn helm(&self) -> Result<Program> {
        Ok(self.aimed(&self.supply.helm().await?).limit(seconds(600)))
    }

    pub fn kubectl(&self) -> Program {
        self.aimed(&self.parts.kubectl)
    }

    /// The words to put before a user's command on a machine, so that kubectl and etcdctl work.
    pub fn environment(&self, host: Host) -> Vec<String> {
        let mut words = vec![
            "env".to_owned(),
            format!("PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{}", etcd::PROGRAMS),
        ];
        match host {
            Host::Client => words.push(format!("KUBECONFIG={}", seed::KUBECONFIG)),
            _ => {
                let files = [("CACERT", "ca.crt"), ("CERT", "unkind.crt"), ("KEY", "unkind.key")];
                words.extend(files.map(|(name, file)| format!("ETCDCTL_{name}={}/etcd/{file}", pki::FOLDER)));
                words.push("ETCDCTL_ENDPOINTS=https://127.0.0.1:2379".to_owned());
            }
        }
        words
    }
}
