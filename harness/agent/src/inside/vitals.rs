//! What keeps dying on a machine that is starting, and its last words.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::Stream;

use super::cri::{Container, ContainerState, Runtime, Sandbox};
use super::{logs, supervisor};
use crate::last_words::last_words;
use crate::protocol::{Call, Casualty};
use crate::wait::seconds;

/// Each with the file that it cannot run without. Some images let the kubelet crash until that is there.
const UNITS: [(&str, &str); 3] = [
    ("containerd.service", "/etc/containerd/config.toml"),
    ("unkind-images.service", "/opt/unkind-images"),
    ("kubelet.service", "/var/lib/kubelet/config.yaml"),
];
/// For what is restarted every second.
const MOST_RESTARTS: u32 = 6;
/// The kubelet waits 10s before the third attempt and 20s before the fourth.
const LAST_ATTEMPT: u32 = 2;
/// After this long without a container, a static pod's absence is looked into.
const PATIENCE: Duration = seconds(15);

fn casualty(name: &str, words: Option<String>) -> Casualty {
    Casualty {
        name: name.to_owned(),
        last_words: words.unwrap_or_else(|| "it has logged nothing".to_owned()),
    }
}

fn journal(selection: &str) -> String {
    Call::new(["journalctl", "--quiet", "--lines=600", "--output=cat", selection]).run().unwrap_or_default()
}

/// The kubelet's last complaint about a pod, if it has had `least` of them. Backing off is none.
fn complaint_about(pod: &str, least: usize) -> Option<String> {
    let (log, pod) = (journal("_SYSTEMD_UNIT=kubelet.service"), format!("pod=\"kube-system/{pod}"));
    let is_one = |line: &&str| line.contains("Error syncing pod") && line.contains(&pod);
    let complaints: Vec<_> = log.lines().filter(is_one).collect();
    let telling = complaints.iter().rfind(|line| !line.contains("BackOff")).or(complaints.last());
    last_words(telling.filter(|_| complaints.len() >= least)?)
}

/// Whether no cluster gets ready without this pod.
fn is_vital(pod: &Sandbox) -> bool {
    let label = |name| pod.labels.get(name).map(String::as_str);
    pod.metadata.namespace == "kube-system"
        && (label("tier") == Some("control-plane")
            || matches!(label("k8s-app"), Some("kube-proxy" | "kube-dns")))
}

#[derive(Default)]
struct Watch {
    /// How often each unit had restarted when it first had its file.
    restarts: BTreeMap<&'static str, u32>,
    /// Since when each static pod has had a manifest and no container.
    absent: BTreeMap<String, Instant>,
}

impl Watch {
    fn unit(&mut self) -> Option<Casualty> {
        if !Path::new("/run/systemd/private").exists() {
            return None;
        }
        let ask = ["systemctl", "show", "--property=NRestarts,ActiveState"];
        let states = Call::new(ask.into_iter().chain(UNITS.map(|(unit, _)| unit))).run().ok()?;
        UNITS.into_iter().zip(states.split("\n\n")).find_map(|((unit, file), state)| {
            let count: u32 = state.lines().find_map(|line| line.strip_prefix("NRestarts=")?.parse().ok())?;
            let first = Path::new(file).exists().then(|| self.restarts.entry(unit).or_insert(count))?;
            // A restart by hand sets the count back.
            *first = count.min(*first);
            (count - *first >= MOST_RESTARTS || state.contains("ActiveState=failed")).then(|| {
                // A unit that cannot even be started has only systemd's words about it.
                let own = last_words(&journal(&format!("_SYSTEMD_UNIT={unit}")));
                casualty(unit, own.or_else(|| last_words(&journal(&format!("--unit={unit}")))))
            })
        })
    }

    fn absent_pod(&mut self, containers: &[Container]) -> Option<Casualty> {
        let manifests = std::fs::read_dir("/etc/kubernetes/manifests").ok()?.flatten();
        let names =
            manifests.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".yaml")?.to_owned()));
        let absent = names.filter(|name| containers.iter().all(|container| container.metadata.name != *name));
        let since =
            |name: String| (name.clone(), self.absent.get(&name).copied().unwrap_or_else(Instant::now));
        self.absent = absent.map(since).collect();
        let mut overdue = self.absent.iter().filter(|(_, since)| since.elapsed() > PATIENCE);
        overdue.find_map(|(name, _)| Some(casualty(name, Some(complaint_about(name, 3)?))))
    }

    async fn look(&mut self) -> Option<Casualty> {
        if supervisor::deaths() >= MOST_RESTARTS {
            return Some(casualty(
                "etcd",
                logs::ending(Path::new(supervisor::LOG)).as_deref().and_then(last_words),
            ));
        }
        if let Some(unit) = self.unit() {
            return Some(unit);
        }
        let (containers, pods) = Runtime::new().ok()?.list().await.ok()?;
        crashing_pod(&containers, &pods).or_else(|| self.absent_pod(&containers))
    }
}

fn crashing_pod(containers: &[Container], pods: &[Sandbox]) -> Option<Casualty> {
    let dead = containers.iter().filter(|container| container.state() == ContainerState::Exited);
    dead.filter(|container| container.metadata.attempt >= LAST_ATTEMPT).find_map(|container| {
        let pod = &pods.iter().find(|pod| pod.id == container.sandbox && is_vital(pod))?.metadata;
        let files = logs::of_pod(&format!("{}_{}_{}", pod.namespace, pod.name, pod.uid));
        let own = format!("{}.log", container.metadata.attempt);
        let log =
            files.iter().find(|(_, file)| file.ends_with(&own)).and_then(|(_, file)| logs::ending(file));
        // The runtime puts three words before each line.
        let log = log.unwrap_or_default();
        let lines: Vec<_> = log.lines().filter_map(|line| line.splitn(4, ' ').nth(3)).collect();
        Some(casualty(
            &container.metadata.name,
            last_words(&lines.join("\n")).or_else(|| complaint_about(&pod.name, 1)),
        ))
    })
}

pub fn casualties() -> impl Stream<Item = Result<Casualty>> {
    futures::stream::unfold(Watch::default(), |mut watch| async move {
        loop {
            tokio::time::sleep(seconds(2)).await;
            if let Some(casualty) = watch.look().await {
                return Some((Ok(casualty), watch));
            }
        }
    })
}
