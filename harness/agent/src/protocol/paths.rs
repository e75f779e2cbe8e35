//! The places on a machine that both the harness and the agent know.

use std::path::{Path, PathBuf};

/// Where the agent and what it links are mounted.
pub const AGENT_FOLDER: &str = "/opt/unkind";
/// Where etcd's programs are mounted on every machine.
pub const ETCD_PROGRAMS: &str = "/opt/unkind-etcd";
pub const ETCD_DATA: &str = "/var/lib/etcd";
/// The files that a machine gets at its first boot, and the mark that it has them.
pub const FIRST_BOOT_FILES: &str = "/opt/unkind-first-boot.json";
pub const FIRST_BOOT_DONE: &str = "/etc/unkind-first-boot-done";
/// What an etcd machine runs.
pub const SERVICE_FILE: &str = "/etc/unkind/service.json";
/// Where the harness keeps a node's `Relabelled` up to date.
pub const LABELS_FILE: &str = "/etc/unkind/labels.json";
pub const AUDIT_LOG: &str = "/var/log/kubernetes/audit.log";
pub const STANDING: &str = "/etc/unkind/standing";

pub fn standing_file(name: &str) -> PathBuf {
    Path::new(STANDING).join(name).with_extension("json")
}
