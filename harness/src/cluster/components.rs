//! Restarting a cluster's components with other settings or other programs.

use std::path::Path;

use anyhow::Result;
use k8s_openapi::api::core::v1::PodSpec;
use serde::Deserialize;
use serde_json::json;
use unkind_agent::protocol::Launch;
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::{Component, Hostname};

use super::api::{Api, Patch};
use super::launch::{edit_container, mount_program};
use super::machines::Machines;
use super::objects::Objects;
use super::process::{Process, Supervisor};

const KUBE_PROXY: &str = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy";

#[derive(Clone)]
pub struct Components {
    machines: Machines,
    api: Api,
    objects: Objects,
}

impl Components {
    pub fn new(machines: Machines, api: Api, objects: Objects) -> Self {
        Self { machines, api, objects }
    }

    pub fn process(&self, component: Component, host: Hostname) -> Process {
        Process::of(component, self.machines.get(host))
    }

    /// kube-proxy is a DaemonSet, so this goes through the API and reaches every node.
    async fn edit_kube_proxy<T>(&self, edit: impl FnOnce(&mut PodSpec) -> Result<T>) -> Result<T> {
        let mut spec = PodSpec::deserialize(&self.api.get(KUBE_PROXY).await?["spec"]["template"]["spec"])?;
        let result = edit(&mut spec)?;
        let patch = json!({"spec": {"template": {"spec": spec}, "updateStrategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}});
        self.api.patch(KUBE_PROXY, Patch::Merge, &patch).await?;
        self.objects.await_ready(&[KUBE_PROXY.to_owned()]).await.map(|()| result)
    }

    /// Restarts a component with an edited launch. It may not come up: that can be the point.
    pub async fn relaunch<T>(
        &self,
        component: Component,
        host: Hostname,
        edit: impl FnOnce(&mut Launch) -> T,
    ) -> Result<T> {
        let process = self.process(component, host);
        let result = match process.supervisor {
            Supervisor::Kubelet(_) => return self.edit_kube_proxy(|spec| edit_container(spec, edit)).await,
            // A unit's command line is read from its running process.
            Supervisor::Systemd(_) => {
                let (result, old) = (process.edit_launch(edit).await?, process.instances().await?);
                process.machine.systemctl(&["restart", "--no-block", &process.name]).await?;
                return process.await_gone(&old, seconds(30)).await.map(|()| result);
            }
            _ => {
                process.halt().await?;
                // A late start of the old container would be taken for the new one.
                process.await_dropped().await;
                process.edit_launch(edit).await?
            }
        };
        process.resume().await.map(|()| result)
    }

    /// Runs `program` in place of the component on these machines.
    pub async fn swap(&self, component: Component, hosts: &[Hostname], program: &Path) -> Result<()> {
        let copy = format!("/var/lib/unkind/{}/{component}", self.machines.serial());
        let hosts = if component == Component::KubeProxy { &self.machines.shape.nodes() } else { hosts };
        for host in hosts {
            let process = self.process(component, *host);
            process.machine.upload(program, &copy).await?;
            match process.supervisor {
                Supervisor::Kubelet(_) => continue,
                Supervisor::Systemd(_) => {
                    process.machine.replace_program(&process.name, &copy).await?;
                    process.machine.systemctl(&["restart", &process.name]).await?;
                }
                Supervisor::Agent => {
                    self.relaunch(component, *host, |launch| drop(launch.words.splice(..1, [copy.clone()])))
                        .await?;
                }
                Supervisor::Manifest(_) => {
                    process.halt().await?;
                    process.await_dropped().await;
                    process.edit_pod(|spec| mount_program(spec, &process.name, &copy)).await?;
                    process.resume().await?;
                }
            }
            process.await_running(1).await?;
        }
        if component == Component::KubeProxy {
            self.edit_kube_proxy(|spec| mount_program(spec, component.name(), &copy)).await?;
        }
        Ok(())
    }
}
