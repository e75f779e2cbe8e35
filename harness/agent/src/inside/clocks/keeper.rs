//! Giving every process the clock that it should have, now and whenever one starts a program.

use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::signal::unix::{SignalKind, signal};

use super::roles::{Role, Roles};
use super::trace;
use super::vdso::{Clock, Vdso};
use crate::inside::output::announce;
use crate::inside::processes::all_pids;
use crate::protocol::{ClockCount, ClockShift};

const MOST_PASSES: usize = 100;

struct Keeper {
    vdso: Vdso,
    roles: Roles,
}

impl Keeper {
    fn new(shifts: Vec<ClockShift>) -> Result<Self> {
        Ok(Self { vdso: Vdso::own()?, roles: Roles::new(shifts) })
    }

    async fn greet(&self, pid: i32) -> Result<()> {
        match self.roles.of(pid).await? {
            Role::Shifted(nanoseconds) => {
                if self.vdso.compare(pid, nanoseconds) == Clock::Wrong {
                    self.vdso.shift(pid, nanoseconds, &[])?;
                }
                trace::resume(pid);
            }
            Role::Launcher => trace::resume(pid),
            Role::Bystander => trace::release(pid),
        }
        Ok(())
    }

    /// A traced process waits at each signal, fork and new program until this has seen to it.
    async fn attend(&self) -> Result<!> {
        let (mut stops, mut greetings) = (signal(SignalKind::child())?, FuturesUnordered::new());
        loop {
            greetings.extend(std::iter::from_fn(trace::next_program).map(|pid| self.greet(pid)));
            tokio::select! {
                _ = stops.recv() => {}
                Some(greeted) = greetings.next() => greeted?,
            }
        }
    }

    /// Goes over all processes until it finds nothing to do, since one may fork meanwhile.
    async fn settle(&self, follows: bool) -> Result<()> {
        for _ in 0..MOST_PASSES {
            let mut is_settled = true;
            for pid in all_pids()? {
                let role = self.roles.of(pid).await?;
                let nanoseconds = if let Role::Shifted(nanoseconds) = role { nanoseconds } else { 0 };
                let is_wrong = self.vdso.compare(pid, nanoseconds) == Clock::Wrong;
                let is_new = (is_wrong || (follows && role != Role::Bystander)) && trace::seize(pid);
                if is_wrong
                    && !is_new
                    && let Some(threads) = trace::halt(pid)
                {
                    self.vdso.shift(pid, nanoseconds, &threads)?;
                }
                is_settled &= !is_wrong && !is_new;
                tokio::task::yield_now().await;
            }
            if is_settled {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        bail!("some processes keep their clocks")
    }

    async fn attending(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        tokio::select! {
            biased;
            Err(error) = self.attend() => Err(error),
            outcome = work => outcome,
        }
    }
}

pub async fn keep_shifted(shifts: Vec<ClockShift>) -> Result<()> {
    let keeper = Keeper::new(shifts)?;
    let work = async {
        keeper.settle(true).await?;
        announce()?;
        std::future::pending().await
    };
    keeper.attending(work).await
}

pub async fn reset() -> Result<()> {
    let keeper = Keeper::new(Vec::new())?;
    keeper.attending(keeper.settle(false)).await
}

/// Reads back the code by which each of its processes tells the time.
pub async fn count(shift: ClockShift) -> Result<ClockCount> {
    let (keeper, mut count) = (Keeper::new(vec![shift])?, ClockCount::default());
    for pid in all_pids()? {
        if let Role::Shifted(nanoseconds) = keeper.roles.of(pid).await? {
            match keeper.vdso.compare(pid, nanoseconds) {
                Clock::Right => count.right += 1,
                Clock::Wrong | Clock::Foreign => count.wrong += 1,
                Clock::Gone => {}
            }
        }
    }
    Ok(count)
}
