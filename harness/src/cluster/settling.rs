//! Waiting for objects to become ready, and saying soon why they do not.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use http::Method;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::ResourceExt;
use tokio::time::{Instant, sleep};
use unkind_agent::wait::seconds;
use unkind_core::moment::brief;

use super::api::Api;
use super::crashes::{Crash, crash};
use super::readiness::{self, Workload};
use super::teller::Teller;

const LIMIT: Duration = seconds(180);

/// Until then the pods are not looked at.
const USUAL: Duration = seconds(5);

const AWAITED: [&str; 7] =
    ["deployments", "statefulsets", "daemonsets", "replicasets", "pods", "jobs", "customresourcedefinitions"];

pub struct Settling<'a> {
    pub api: &'a Api,
    pub teller: &'a Teller,
    pub is_sealed: bool,
}

enum Progress {
    Ready,
    Waiting(String),
    Hopeless(String),
}

/// Under `FallbackToLogsOnError`, a container's last message is only a longer piece of its log.
fn with_message(log: &str, message: &str) -> String {
    let repeats = log.lines().any(|line| !line.is_empty() && message.lines().any(|other| other == line));
    if repeats { log.to_owned() } else { format!("{log}{message}") }
}

impl Settling<'_> {
    /// Each object has the whole limit from when the one before it is ready.
    pub async fn wait(&self, paths: &[String]) -> Result<()> {
        let is_awaited = |path: &&String| path.rsplit('/').nth(1).is_some_and(|kind| AWAITED.contains(&kind));
        let awaited: Vec<_> = paths.iter().filter(is_awaited).collect();
        let (began, mut told) = (Instant::now(), BTreeSet::new());
        for first in 0..awaited.len() {
            let started = Instant::now();
            loop {
                let progress = self.look(&awaited[first..], began.elapsed() > USUAL, &mut told).await;
                match progress.unwrap_or_else(|error| Progress::Waiting(format!("{error:#}"))) {
                    Progress::Ready => break,
                    Progress::Hopeless(why) => bail!(why),
                    Progress::Waiting(why) if started.elapsed() > LIMIT => {
                        bail!("waited {} for the set-up: {why}{}", brief(LIMIT), self.last_warning().await)
                    }
                    Progress::Waiting(_) => {}
                }
                sleep((began.elapsed() / 40).clamp(Duration::from_millis(100), Duration::from_millis(700)))
                    .await;
            }
        }
        Ok(())
    }

    /// How far the first of these is. Any of them may be what holds it up.
    async fn look(&self, paths: &[&String], is_slow: bool, told: &mut BTreeSet<String>) -> Result<Progress> {
        let Some(first) = paths.first() else { return Ok(Progress::Ready) };
        let Some(mut why) = readiness::shortfall(&self.api.read(first).await?) else {
            return Ok(Progress::Ready);
        };
        if !is_slow {
            return Ok(Progress::Waiting(why));
        }
        let pods: Vec<Pod> = self.api.read_all("/api/v1/pods").await?;
        let troubles: Vec<_> = pods.iter().filter_map(readiness::trouble).collect();
        if let Some((why, _)) = troubles.iter().find(|(_, lacks_image)| *lacks_image && self.is_sealed) {
            return Ok(Progress::Hopeless(format!(
                "{why}. The cluster is sealed: build or pull the image on this machine, load it with `image:` in \
                 `setup`, or set `egress: true`"
            )));
        }
        why.extend(troubles.iter().take(3).map(|(why, _)| format!("; {why}")));
        let crashes: Vec<_> = pods.iter().filter_map(|pod| Some((pod, crash(pod)?))).collect();
        for path in paths.iter().filter(|_| !crashes.is_empty()) {
            let workload: Workload = self.api.read(path).await?;
            let own =
                crashes.iter().filter(|(pod, _)| workload.owns(pod)).max_by_key(|(_, crash)| crash.exits);
            let Some((pod, crash)) = own.filter(|(_, crash)| crash.is_loop() || workload.has_failed()) else {
                continue;
            };
            let story = self.story(pod, crash).await?;
            if workload.has_failed() || !(workload.is_job() || crash.may_end(&pods)) {
                return Ok(Progress::Hopeless(story));
            }
            why += &format!("; {story}");
            if told.insert((*path).clone()) {
                self.teller.note(format!("the set-up goes on waiting, though {story}"));
            }
        }
        Ok(Progress::Waiting(why))
    }

    async fn story(&self, pod: &Pod, Crash { container, exits, last }: &Crash<'_>) -> Result<String> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let path = format!(
            "/api/v1/namespaces/{namespace}/pods/{name}/log?container={container}&tailLines=10&limitBytes=4000"
        );
        let log = self.api.send(Method::GET, &path, None).await?;
        let log =
            with_message(&String::from_utf8_lossy(&log.body), last.message.as_deref().unwrap_or_default());
        let path =
            format!("/api/v1/namespaces/{namespace}/events?fieldSelector=involvedObject.name%3D{name}");
        let mut events: Vec<Event> = self.api.read_all(&path).await?;
        events.sort_by_key(|event| event.last_timestamp.clone());
        let told = events
            .iter()
            .filter_map(|event| Some(format!("{}: {}", event.reason.as_ref()?, event.message.as_ref()?)));
        let quoted = |lines: Vec<String>| lines.iter().map(|line| format!("\n  {line}")).collect::<String>();
        Ok(format!(
            "the container {container} of pod {namespace}/{name} has exited {}, last with status {} ({}).\nIts log ends:{}\nIts events:{}",
            if *exits == 1 { "once".to_owned() } else { format!("{exits} times") },
            last.exit_code,
            last.reason.as_deref().unwrap_or("no reason given"),
            quoted(log.lines().map(str::to_owned).collect()),
            quoted(told.skip(events.len().saturating_sub(5)).collect()),
        ))
    }

    async fn last_warning(&self) -> String {
        let events = self.api.read_all::<Event>("/api/v1/events?fieldSelector=type%3DWarning").await;
        let last = events.unwrap_or_default().into_iter().max_by_key(|event| event.last_timestamp.clone());
        let told = last.and_then(|last| last.involved_object.name.zip(last.message));
        told.map(|(name, message)| format!("; the last warning, for {name}: {message}")).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_message_is_quoted_unless_it_repeats_the_log() {
        assert_eq!(with_message("b\nc\n", "a\nb\nc"), "b\nc\n");
        assert_eq!(with_message("b\n", "no such file"), "b\nno such file");
    }
}
