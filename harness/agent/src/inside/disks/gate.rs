//! Who may use a disk, and what becomes of a request. No I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use unkind_core::vocabulary::Hostname;

use crate::protocol::{Ailment, DiskStatus};

/// A machine that loses its power is killed just after it loses its disks. Its requests hang meanwhile, since
/// a real one never sees an error.
const DYING: Duration = Duration::from_secs(1);

/// One opening of a disk. A later one, a detachment or a power cut ends it for good.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lease(u64);

#[derive(Debug, PartialEq)]
pub enum Fate {
    Pass,
    Wait,
    Refuse,
}

#[derive(Default)]
pub struct Gate {
    holder: Option<Hostname>,
    lease: Lease,
    pub ailments: BTreeMap<u16, Ailment>,
}

impl Gate {
    pub fn status(&self) -> DiskStatus {
        DiskStatus { holder: self.holder, ailment: self.ailments.values().max().copied() }
    }

    pub fn attach(&mut self, host: Hostname) -> Result<()> {
        let holder = *self.holder.get_or_insert(host);
        ensure!(holder == host, "the disk is attached to {holder}");
        Ok(())
    }

    pub fn detach(&mut self, host: Hostname) {
        self.cut(host);
        self.holder.take_if(|holder| *holder == host);
    }

    pub fn cut(&mut self, host: Hostname) {
        self.lease.0 += u64::from(self.holder == Some(host));
    }

    pub fn open(&mut self, host: Hostname) -> Result<Lease> {
        ensure!(self.holder == Some(host), "the disk is not attached to {host}");
        self.cut(host);
        Ok(self.lease)
    }

    pub fn honours(&self, lease: Lease) -> bool {
        lease == self.lease
    }

    /// `ended` is how long ago the lease was found to have ended. Only a request that `seeks` can be slow:
    /// others are served by the disk's cache.
    pub fn fate(&self, ended: Option<Duration>, seeks: bool, waited: Duration) -> Fate {
        match (ended, self.status().ailment) {
            (Some(ago), _) if ago < DYING => Fate::Wait,
            (Some(_), _) | (None, Some(Ailment::Fail)) => Fate::Refuse,
            (None, Some(Ailment::Stall)) => Fate::Wait,
            (None, Some(Ailment::Delay(delay))) if seeks && waited < delay => Fate::Wait,
            (None, _) => Fate::Pass,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wait::seconds;

    const A: Hostname = Hostname::Worker(1);
    const B: Hostname = Hostname::Worker(2);

    #[test]
    fn a_disk_has_one_holder_and_each_opening_ends_the_last() {
        let mut gate = Gate::default();
        assert!(gate.open(A).is_err());
        gate.attach(A).unwrap();
        let first = gate.open(A).unwrap();
        assert_eq!(gate.attach(B).unwrap_err().to_string(), "the disk is attached to worker");
        gate.cut(B);
        gate.detach(B);
        assert!(gate.honours(first) && gate.open(B).is_err());

        gate.cut(A);
        assert!(!gate.honours(first));
        let second = gate.open(A).unwrap();
        assert!(gate.honours(second) && !gate.honours(first));
        gate.detach(A);
        gate.attach(B).unwrap();
        assert!(!gate.honours(second));
    }

    #[test]
    fn the_worst_ailment_decides_and_a_dead_machine_is_not_kept_waiting() {
        let mut gate = Gate::default();
        gate.ailments.extend([(1, Ailment::Delay(seconds(3))), (2, Ailment::Delay(seconds(1)))]);
        assert_eq!(gate.fate(None, true, seconds(2)), Fate::Wait);
        assert_eq!(gate.fate(None, true, seconds(3)), Fate::Pass);
        assert_eq!(gate.fate(None, false, seconds(0)), Fate::Pass);
        gate.ailments.insert(3, Ailment::Fail);
        assert_eq!(gate.fate(None, false, seconds(0)), Fate::Refuse);
        gate.ailments.insert(4, Ailment::Stall);
        assert_eq!(gate.fate(None, false, seconds(999)), Fate::Wait);
        assert_eq!(gate.fate(Some(seconds(0)), false, seconds(999)), Fate::Wait);
        assert_eq!(gate.fate(Some(DYING), false, seconds(0)), Fate::Refuse);
    }
}
