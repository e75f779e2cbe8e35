//! How far a start has got.

use std::fmt;

use tokio::sync::watch;

/// In the order in which they come. A start leaves out those that it does not need.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Phase {
    #[default]
    Machines,
    Etcd,
    ControlPlane,
    Nodes,
    Network,
    Components,
    Pods,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Machines => "starting the machines",
            Self::Etcd => "restoring etcd",
            Self::ControlPlane => "starting the control plane",
            Self::Nodes => "joining the nodes",
            Self::Network => "installing the pod network",
            Self::Components => "swapping components",
            Self::Pods => "waiting for the system's pods and the set-up",
        })
    }
}

#[derive(Default)]
pub struct Phases(watch::Sender<Phase>);

impl Phases {
    pub fn follow(&self) -> watch::Receiver<Phase> {
        self.0.subscribe()
    }

    pub fn reach(&self, phase: Phase) {
        self.0.send_if_modified(|now| {
            let is_new = phase > *now;
            if is_new {
                *now = phase;
            }
            is_new
        });
    }
}
