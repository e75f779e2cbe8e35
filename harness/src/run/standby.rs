//! A run whose cluster, set-up and probes are made ready before its steps are known.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::invocation::Invocation;
use super::logbook::Logbook;
use super::runner::Options;
use super::single::conduct;
use crate::loading::Plan;
use crate::report::RunReport;

pub struct Standby {
    invocation: Arc<Invocation>,
    logbook: Logbook,
    call: CancellationToken,
    gone: CancellationToken,
}

impl Standby {
    /// It prints nothing of its start until it is called.
    pub fn start(invocation: &Arc<Invocation>, plan: &Arc<Plan>, out: &Path) -> Result<Self> {
        let logbook = Logbook::open(invocation, plan, Options { quiet: true, ..Options::default() }, out)?;
        logbook.begin(invocation, plan)?;
        let (call, gone) = (CancellationToken::new(), CancellationToken::new());
        let standby =
            Self { invocation: invocation.clone(), logbook: logbook.clone(), call: call.clone(), gone };
        let (invocation, gone) = (invocation.clone(), standby.gone.clone().drop_guard());
        spawn_blocking(move || {
            Handle::current().block_on(conduct(&invocation, &logbook, Some(&call)));
            drop(gone);
        });
        Ok(standby)
    }

    /// Why it has stopped, or will stop, before its end.
    pub fn trouble(&self) -> Option<String> {
        self.logbook.recorder.read(|record| record.trouble.as_ref().map(|(_, reason)| reason.clone()))
    }

    /// Whether its cluster and its set-up have been ready.
    pub fn is_ready(&self) -> bool {
        self.logbook.recorder.read(|record| record.ready.is_some())
    }

    /// Runs a plan that has the same cluster and set-up as the first.
    pub fn call(&self, plan: &Arc<Plan>) -> Result<()> {
        self.logbook.recorder.live.speak_up();
        self.logbook.begin(&self.invocation, plan)?;
        self.logbook.remark(plan);
        self.call.cancel();
        Ok(())
    }

    /// Whether only its teardown is left.
    pub fn is_over(&self) -> bool {
        self.logbook.recorder.read(|record| record.finished.is_some() || record.trouble.is_some())
    }

    pub fn dismiss(&self, why: &str) {
        if !self.is_over() {
            self.logbook.recorder.trouble(&anyhow!("{why}"));
        }
    }

    /// Waits until its cluster has been removed.
    pub async fn gone(&self) {
        self.gone.cancelled().await;
    }

    pub async fn report(self) -> Result<RunReport> {
        self.gone().await;
        let report = self.logbook.judge().await?;
        self.logbook.recorder.live.finish(&report);
        Ok(report)
    }
}
