//! The programs that make up a cluster.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "component")]
pub enum Component {
    Kubelet,
    Containerd,
    #[serde(alias = "apiserver", alias = "api-server")]
    KubeApiserver,
    #[serde(alias = "controller-manager")]
    KubeControllerManager,
    #[serde(alias = "scheduler")]
    KubeScheduler,
    KubeProxy,
    Etcd,
}

impl Component {
    /// The name of its program, and of its unit or container.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kubelet => "kubelet",
            Self::Containerd => "containerd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::KubeProxy => "kube-proxy",
            Self::Etcd => "etcd",
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CertificateFile {
    Apiserver,
    ApiserverEtcdClient,
    ApiserverKubeletClient,
    EtcdServer,
    EtcdPeer,
}

impl CertificateFile {
    pub fn stem(self) -> &'static str {
        match self {
            Self::Apiserver => "apiserver",
            Self::ApiserverEtcdClient => "apiserver-etcd-client",
            Self::ApiserverKubeletClient => "apiserver-kubelet-client",
            Self::EtcdServer => "etcd/server",
            Self::EtcdPeer => "etcd/peer",
        }
    }

    pub fn component(self) -> Component {
        if matches!(self, Self::EtcdServer | Self::EtcdPeer) {
            Component::Etcd
        } else {
            Component::KubeApiserver
        }
    }
}
