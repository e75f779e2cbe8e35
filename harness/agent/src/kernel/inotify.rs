//! inotify instances. The kernel limits them for each user, and all machines' daemons run as root.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use unkind_core::vocabulary::Shape;

use super::cgroups::Cgroups;

const AMPLE: u32 = 1024;
/// On each node.
const ROOM_FOR_PODS: u32 = 8;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Instances {
    pub limit: u32,
    /// By root's processes, as far as the counting process may look into them.
    pub used: u32,
    pub cgroups: Cgroups,
}

pub(super) fn setting(name: &str) -> Result<u32> {
    let path = format!("/proc/sys/fs/inotify/{name}");
    fs::read_to_string(&path).with_context(|| format!("reading {path}"))?.trim().parse().map_err(Into::into)
}

fn held_by(process: &Path) -> usize {
    let files = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
    files
        .filter(|file| fs::read_link(file.path()).is_ok_and(|to| to == Path::new("anon_inode:inotify")))
        .count()
}

/// A process's folder belongs to root also if it merely may not be traced, so its status is asked.
fn is_roots(process: &Path) -> bool {
    let is_folder_roots = fs::metadata(process).is_ok_and(|folder| folder.uid() == 0);
    is_folder_roots
        && fs::read_to_string(process.join("status")).is_ok_and(|status| status.contains("\nUid:\t0\t"))
}

impl Instances {
    /// Holds nothing back.
    pub const UNCOUNTED: Self = Self { limit: u32::MAX, used: 0, cgroups: Cgroups::V2 };

    pub fn count() -> Result<Self> {
        let entries = fs::read_dir("/proc")?.flatten();
        let processes = entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
        let used: usize = processes
            .map(|entry| entry.path())
            .filter(|path| is_roots(path))
            .map(|path| held_by(&path))
            .sum();
        Ok(Self { limit: setting("max_user_instances")?, used: used.try_into()?, cgroups: Cgroups::here() })
    }

    /// About what the nodes hold by themselves; see `docs/measurements.md`.
    pub fn needed(self, shape: &Shape) -> u32 {
        let (control_plane, worker) = match self.cgroups {
            Cgroups::V1 => (28, 15),
            Cgroups::V2 => (43, 20),
        };
        control_plane * u32::from(shape.control_planes) + worker * u32::from(shape.workers)
    }

    /// On v2 every container costs more, so a cluster keeps room for a few pods, as far as there is any.
    pub fn reserved(self, shape: &Shape) -> u32 {
        let nodes = u32::from(shape.control_planes) + u32::from(shape.workers);
        let room = if self.cgroups == Cgroups::V2 { ROOM_FOR_PODS * nodes } else { 0 };
        (self.needed(shape) + room).min(self.free())
    }

    pub fn free(self) -> u32 {
        self.limit.saturating_sub(self.used)
    }

    pub fn cure(self) -> String {
        format!("run `sudo sysctl fs.inotify.max_user_instances={}`", AMPLE.max(self.limit.saturating_mul(2)))
    }

    pub fn admit(self, shape: &Shape) -> Result<()> {
        let (Self { limit, used, .. }, needed) = (self, self.needed(shape));
        ensure!(
            needed <= self.free(),
            "this cluster needs about {needed} inotify instances, but the kernel allows {limit} and {used} are in use; {}",
            self.cure()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_admitted_only_if_it_fits_beside_what_is_in_use() {
        let shape = Shape { workers: 2, ..Shape::default() };
        let beside = |used| Instances { limit: 128, used, cgroups: Cgroups::V2 }.admit(&shape);
        assert!(beside(45).is_ok());
        let refusal = beside(46).unwrap_err().to_string();
        assert!(refusal.contains("sysctl fs.inotify.max_user_instances=1024"), "{refusal}");
        assert!(beside(500).is_err());
    }

    #[test]
    fn room_for_pods_is_reserved_but_is_no_reason_to_refuse() {
        let shape = Shape { workers: 2, ..Shape::default() };
        let beside = |used| Instances { limit: 128, used, cgroups: Cgroups::V2 };
        assert_eq!([0, 30].map(|used| beside(used).reserved(&shape)), [107, 98]);
        assert!(beside(30).admit(&shape).is_ok());
    }

    #[test]
    fn five_nodes_fit_the_usual_limit_on_cgroup_v1_only() {
        let shape = Shape { control_planes: 3, workers: 2, ..Shape::default() };
        let on = |cgroups| Instances { limit: 128, used: 10, cgroups }.admit(&shape);
        assert!(on(Cgroups::V1).is_ok());
        assert!(on(Cgroups::V2).is_err());
    }
}
