//! Killing a container in which something is frozen.
//!
//! On cgroup v1 a frozen process outlasts SIGKILL, and its container with it. A node's runc freezes
//! a pod for a moment as it starts it, so a node that is killed just then would never end.

use std::fs;
use std::path::Path;

use testcontainers::bollard::Docker;
use tokio::time::sleep;
use unkind_agent::wait::seconds;

const FREEZER: &str = "/sys/fs/cgroup/freezer";

/// Runs `kill`, and meanwhile keeps the cgroups inside that container thawed. That takes root.
pub async fn thawing<T>(docker: &Docker, container: &str, kill: impl Future<Output = T>) -> T {
    let id = docker.inspect_container(container, None).await.ok().and_then(|found| found.id);
    let Some(id) = id else { return kill.await };
    // Where the private engine puts it, and where the two cgroup drivers of Docker and of Podman do.
    let places = [
        format!("unkind/{id}"),
        format!("docker/{id}"),
        format!("system.slice/docker-{id}.scope"),
        format!("libpod_parent/libpod-{id}"),
        format!("machine.slice/libpod-{id}.scope"),
    ];
    let mut kill = std::pin::pin!(kill);
    loop {
        for place in &places {
            thaw_inside(&Path::new(FREEZER).join(place));
        }
        tokio::select! {
            outcome = &mut kill => return outcome,
            () = sleep(seconds(1)) => {}
        }
    }
}

/// Errors are passed over: cgroups vanish as the container dies, and a kill that hangs says so itself.
fn thaw_inside(cgroup: &Path) {
    for entry in fs::read_dir(cgroup).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            fs::write(entry.path().join("freezer.state"), "THAWED").ok();
            thaw_inside(&entry.path());
        }
    }
}
