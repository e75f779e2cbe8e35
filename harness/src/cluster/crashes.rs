//! Whether a pod keeps crashing, and whether that may yet end by itself. No I/O.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};

use super::readiness::{condition, is_ready_pod};

/// The kubelet starts a container for the third time after some ten seconds.
const LOOP: i32 = 3;

/// A Service may take this many seconds to lead to a pod that has become ready.
const SPREAD: i64 = 3;

pub struct Crash<'a> {
    pub container: &'a str,
    pub exits: i32,
    pub last: &'a ContainerStateTerminated,
}

/// A container that has exited and should not have.
pub fn crash(pod: &Pod) -> Option<Crash<'_>> {
    let status = pod.status.as_ref()?;
    let preparing = status.init_container_statuses.iter().flatten().flat_map(exited);
    let main = status.container_statuses.iter().flatten().flat_map(exited);
    let must_run = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.restart_policy.as_deref())
        .is_none_or(|policy| policy == "Always");
    let has_failed = |crash: &Crash| crash.last.exit_code != 0;
    preparing.filter(has_failed).chain(main.filter(|crash| must_run || has_failed(crash))).next()
}

fn exited(container: &ContainerStatus) -> Option<Crash<'_>> {
    let state = container.state.as_ref().filter(|state| state.running.is_none())?;
    let last = state.terminated.as_ref().or(container.last_state.as_ref()?.terminated.as_ref())?;
    Some(Crash { container: &container.name, exits: container.restart_count + 1, last })
}

impl Crash<'_> {
    pub fn is_loop(&self) -> bool {
        self.exits >= LOOP
    }

    /// Many programs exit until their database is there. So there is hope while some pod is on its way, and until
    /// this one has been tried with all the others ready.
    pub fn may_end(&self, all: &[Pod]) -> bool {
        let ended = self.last.finished_at.as_ref().map_or(i64::MAX, |time| time.0.as_second());
        all.iter().any(|pod| {
            let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
            let changed = condition(pod, "Ready").and_then(|ready| ready.last_transition_time.as_ref());
            let is_done = is_ready_pod(pod) || matches!(phase, Some("Succeeded" | "Failed"));
            match is_done {
                true => changed.is_some_and(|time| time.0.as_second().saturating_add(SPREAD) > ended),
                false => !crash(pod).is_some_and(|crash| crash.is_loop()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn at(second: u8) -> String {
        format!("2026-01-01T00:00:{second:02}Z")
    }

    fn crashing(restarts: u8) -> Pod {
        let last = json!({"terminated": {"exitCode": 2, "finishedAt": at(20)}});
        let status =
            json!({"name": "app", "restartCount": restarts, "state": {"waiting": {}}, "lastState": last});
        Pod::deserialize(json!({"status": {"containerStatuses": [status]}})).unwrap()
    }

    fn database(is_ready: &str, since: u8) -> Pod {
        let ready = json!({"type": "Ready", "status": is_ready, "lastTransitionTime": at(since)});
        Pod::deserialize(json!({"status": {"conditions": [ready]}})).unwrap()
    }

    #[test]
    fn a_loop_is_hopeless_only_once_nothing_else_can_change() {
        assert!(!crash(&crashing(1)).unwrap().is_loop());
        let app = crashing(2);
        let may_end = |other: Pod| crash(&app).unwrap().may_end(&[app.clone(), other]);
        assert!(!may_end(database("True", 5)) && !may_end(crashing(2)));
        assert!(may_end(database("False", 5)) && may_end(database("True", 25)) && may_end(crashing(0)));
    }
}
