//! Which clock a process should have.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use crate::inside::containers::container_of;
use crate::inside::cri::Runtime;
use crate::inside::processes::{is_child, is_from_outside};
use crate::protocol::{ClockShift, Processes, Sandbox};
use crate::wait::{seconds, until};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// By so many nanoseconds.
    Shifted(i64),
    /// It is in no container, so it may start a process that is shifted.
    Launcher,
    Bystander,
}

pub struct Roles {
    shifts: Vec<ClockShift>,
    /// By the container's id.
    known: RefCell<BTreeMap<String, Role>>,
}

impl Roles {
    pub fn new(shifts: Vec<ClockShift>) -> Self {
        Self { shifts, known: RefCell::default() }
    }

    fn newest(&self, covers: impl Fn(&Processes) -> bool) -> Option<Role> {
        self.shifts.iter().rfind(|shift| covers(&shift.whose)).map(|shift| Role::Shifted(shift.nanoseconds))
    }

    pub async fn of(&self, pid: i32) -> Result<Role> {
        if pid as u32 == std::process::id() || is_from_outside(pid) {
            return Ok(Role::Bystander);
        }
        let Some(id) = container_of(pid) else {
            let named = self.newest(|whose| matches!(whose, Processes::Named(name) if is_child(pid, name)));
            return Ok(named.unwrap_or(Role::Launcher));
        };
        let concerns_pods = self.shifts.iter().any(|shift| matches!(shift.whose, Processes::In(_)));
        if concerns_pods && !self.known.borrow().contains_key(&id) {
            self.learn().await?;
        }
        // The runtime lists a container before it starts it, so what is still unknown is a sandbox.
        Ok(*self.known.borrow_mut().entry(id).or_insert(Role::Bystander))
    }

    async fn learn(&self) -> Result<()> {
        let (containers, sandboxes) =
            until(seconds(10), "the runtime", || async { Runtime::new()?.list().await }).await?;
        for container in containers {
            let Some(sandbox) = sandboxes.iter().find(|sandbox| sandbox.id == container.sandbox).cloned()
            else {
                continue;
            };
            let (uid, namespace) = (sandbox.metadata.uid, sandbox.metadata.namespace);
            let pod = Sandbox { uid, namespace, labels: sandbox.labels, ..Sandbox::default() };
            let role = self.newest(|whose| matches!(whose, Processes::In(wanted) if wanted.include(&pod) && wanted.covers(&container.metadata.name)));
            self.known.borrow_mut().insert(container.id, role.unwrap_or(Role::Bystander));
        }
        Ok(())
    }
}
