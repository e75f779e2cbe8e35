//! The limits on what a file may ask for, each well above real use.

use std::time::Duration;

pub const SCENARIO_BYTES: u64 = 256 << 10;
pub const MANIFEST_BYTES: u64 = 16 << 20;
pub const NESTING: usize = 64;
/// YAML values in one scenario, with aliases and parameters expanded.
pub const VALUES: usize = 50_000;
pub const INCLUDES: usize = 32;
pub const MATRIX_RUNS: usize = 256;
pub const CONTROL_PLANES: u8 = 7;
pub const WORKERS: u8 = 32;
pub const ETCD_MEMBERS: u8 = 7;
pub const PROBES: usize = 64;
pub const ATTEMPTS: u32 = 100;
pub const EXPLORED_FAULTS: usize = 64;
pub const DRIVING_STEPS: usize = 12;
pub const AT_ONCE: u8 = 8;
pub const FASTEST_PROBE: Duration = Duration::from_millis(1);
pub const DURATION: Duration = Duration::from_secs(24 * 3600);
/// Twenty years, which outlasts a certificate authority of kubeadm's.
pub const CLOCK_OFFSET: Duration = Duration::from_secs(20 * 31_557_600);
/// The largest volume, and the most memory that a fault takes.
pub const SIZE: u64 = 4 << 30;

pub const AUDITED_WORKLOADS: usize = 12;
pub const AUDITED_REPLICAS: u32 = 20;
pub const AUDITED_WORKERS: usize = 8;
