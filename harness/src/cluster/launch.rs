//! Changing how a process starts: its flags, its environment and its program.

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{
    Container, EnvVar, HostPathVolumeSource, Pod, PodSpec, Volume, VolumeMount,
};
use unkind_agent::clock::Monotonic;
use unkind_agent::files::Files;
use unkind_agent::protocol::Launch;
use unkind_core::moment::Moment;

use super::process::{Process, Supervisor, parked};

fn container(spec: &mut PodSpec) -> Result<&mut Container> {
    spec.containers.first_mut().context("a pod without a container")
}

/// Edits the command and the plain variables of a pod's container.
pub fn edit_container<T>(spec: &mut PodSpec, edit: impl FnOnce(&mut Launch) -> T) -> Result<T> {
    let container = container(spec)?;
    let (plain, mut env): (Vec<_>, Vec<_>) =
        container.env.take().into_iter().flatten().partition(|v| v.value.is_some());
    let mut launch = Launch {
        words: container.command.take().unwrap_or_default(),
        env: plain.into_iter().filter_map(|variable| Some((variable.name, variable.value?))).collect(),
    };
    let result = edit(&mut launch);
    env.extend(launch.env.into_iter().map(|(name, value)| EnvVar {
        name,
        value: Some(value),
        value_from: None,
    }));
    (container.command, container.env) = (Some(launch.words), Some(env));
    Ok(result)
}

/// Mounts a program on the node over the one in the pod's image.
pub fn mount_program(spec: &mut PodSpec, component: &str, program: &str) -> Result<()> {
    let name = "unkind-program".to_owned();
    let mounts = container(spec)?.volume_mounts.get_or_insert_default();
    mounts.retain(|mount| mount.name != name);
    mounts.push(VolumeMount {
        name: name.clone(),
        mount_path: format!("/usr/local/bin/{component}"),
        ..Default::default()
    });
    let volumes = spec.volumes.get_or_insert_default();
    volumes.retain(|volume| volume.name != name);
    let host_path = Some(HostPathVolumeSource { path: program.to_owned(), type_: None });
    volumes.push(Volume { name, host_path, ..Default::default() });
    Ok(())
}

/// A systemd drop-in. Every word is quoted, so that it stays one word and expands to nothing.
fn drop_in(launch: &Launch) -> String {
    let quoted = |text: &str| {
        let escaped =
            text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r");
        format!("\"{}\"", escaped.replace('%', "%%"))
    };
    let words: Vec<_> = launch.words.iter().map(|word| quoted(word).replace('$', "$$")).collect();
    let env = launch
        .env
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    format!("[Service]\nExecStart=\nExecStart={}\n{}", words.join(" "), env.collect::<String>())
}

impl Process {
    /// Rewrites its supervisor's file, whether that is in place or parked.
    async fn edit_file<T>(&self, edit: impl FnOnce(&str) -> Result<(String, T)>) -> Result<T> {
        let live = self.file().context("it has no file of its own")?;
        let paths = [live.as_str(), &parked(&live)];
        let files = self.machine.read(&paths).await?;
        let found = paths.iter().find_map(|path| Some((path, files.text(path)?)));
        let (path, text) = found.with_context(|| format!("{} has no {live}", self.machine.host))?;
        let (edited, result) = edit(text)?;
        self.machine.write_text(path, &edited).await.map(|()| result)
    }

    pub async fn edit_pod<T>(&self, edit: impl FnOnce(&mut PodSpec) -> Result<T>) -> Result<T> {
        self.edit_file(|text| {
            let mut pod: Pod = serde_yaml::from_str(text)?;
            let result = edit(pod.spec.get_or_insert_default())?;
            // Any change makes it a new pod, which starts without the old one's back-off.
            let annotations = pod.metadata.annotations.get_or_insert_default();
            annotations.insert("unkind.dev/changed".into(), Moment::now().0.to_string());
            Ok((serde_json::to_string(&pod)?, result))
        })
        .await
    }

    pub async fn renew_pod(&self) -> Result<()> {
        self.edit_pod(|_| Ok(())).await
    }

    /// Edits how it starts. Call this between `halt` and `resume`, or use `relaunch`.
    pub async fn edit_launch<T>(&self, edit: impl FnOnce(&mut Launch) -> T) -> Result<T> {
        match self.supervisor {
            Supervisor::Manifest(_) => self.edit_pod(|spec| edit_container(spec, edit)).await,
            Supervisor::Agent => {
                self.edit_file(|text| {
                    let mut launch = serde_json::from_str(text)?;
                    let result = edit(&mut launch);
                    Ok((serde_json::to_string(&launch)?, result))
                })
                .await
            }
            Supervisor::Systemd(_) => self.edit_unit(edit).await,
            Supervisor::Kubelet(_) => bail!("{} is configured through the API", self.name),
        }
    }

    async fn edit_unit<T>(&self, edit: impl FnOnce(&mut Launch) -> T) -> Result<T> {
        let saved = format!("/etc/unkind/{}.launch", self.name);
        let mut launch = match self.machine.read(&[&saved]).await?.text(&saved) {
            Some(text) => serde_json::from_str(text)?,
            None => {
                let pid = self.running().await?.first().map_or(0, |instance| instance.pid);
                self.machine.command_line(pid).await?
            }
        };
        let result = edit(&mut launch);
        let unit = format!("/etc/systemd/system/{}.service.d/99-unkind.conf", self.name);
        self.machine
            .write(Files::default().add(unit, drop_in(&launch)).add(saved, serde_json::to_string(&launch)?))
            .await?;
        self.machine.systemctl(&["daemon-reload"]).await.map(|()| result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_escapes_its_quotes_in_a_unit() {
        let words = vec!["/bin/k".into(), "--a=b; $X %h \"\nExecStop=x".into()];
        let launch = Launch { words, env: [("A".into(), "b c".into())].into() };
        let expected = "[Service]\nExecStart=\nExecStart=\"/bin/k\" \"--a=b; $$X %%h \\\"\\nExecStop=x\"\nEnvironment=\"A=b c\"\n";
        assert_eq!(drop_in(&launch), expected);
    }
}
