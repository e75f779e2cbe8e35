//! The programs that make up a cluster.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use super::target::Host;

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

    pub fn hosts(self, shape: &Shape) -> Vec<Host> {
        match self {
            Self::Kubelet | Self::Containerd | Self::KubeProxy => shape.nodes(),
            Self::Etcd => shape.etcd_hosts(),
            _ => shape.control_plane_hosts(),
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
