//! How the runs of an invocation go, and who carries them out.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::loading::Plan;
use crate::report::{RunReport, Terminal};

/// How every run of an invocation goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub without_faults: bool,
    pub strict: bool,
    pub keep: bool,
    pub cold: bool,
    pub time_limit: Option<Duration>,
    /// Each line names its run.
    pub among_others: bool,
    /// It replaces a run that was starved beside others.
    pub after_starving: bool,
    /// The caller judges the run in its own way, so the usual verdict is not printed.
    pub own_verdict: bool,
    /// The caller tells of the progress, so the steps are not printed.
    pub quiet: bool,
}

/// An `Invocation` on real clusters, or in tests a model of one.
pub trait Runner: Send + Sync + 'static {
    /// Fetches and builds what a plan needs. Whatever goes wrong is left for its run to meet and report.
    async fn prepare(&self, plan: &Plan);

    /// Runs a plan in a new folder of `out`. Whatever goes wrong once it has begun is in the report.
    async fn run(&self, plan: &Arc<Plan>, options: Options, out: &Path) -> Result<RunReport>;

    fn terminal(&self) -> &Terminal;

    /// How many clusters may run at once, unless the user says.
    fn room(&self) -> usize;

    /// The greatest weight that can start beside the clusters that are running. Where that cannot be measured,
    /// `room` decides.
    fn spare_weight(&self, _running: usize) -> Option<usize> {
        None
    }

    fn is_interrupted(&self) -> bool;
}
