//! The events of a run. Steps are numbered from 0.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sample::{Cadence, Sample};
use crate::moment::Moment;
use crate::vocabulary::{Hostname, Release, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamped<T> {
    pub at: Moment,
    #[serde(flatten)]
    pub item: T,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Begin(Begin),
    /// The cluster was asked for.
    Creating {},
    /// The cluster and its set-up are ready. The versions are those that the components report.
    Ready {
        versions: Release,
        models: Vec<String>,
        warm: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        containerd: Option<semver::Version>,
        /// The Kubernetes version in a `node-image`, which conditions go by.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        image: Option<semver::Version>,
    },
    Probing {
        probe: String,
        cadence: Cadence,
    },
    /// An edit under `watch` removed or changed this probe before the baseline, so its samples so far do not count.
    Retired {
        probe: String,
    },
    /// The cluster was shown healthy in a window that starts here.
    Baseline {},
    Skipped {
        step: usize,
    },
    Started {
        step: usize,
    },
    /// The step's `after` has come true.
    Cued {
        step: usize,
    },
    /// An action was confirmed, or left out by `--without-faults`. `lasting` means until healed.
    Acted {
        step: usize,
        action: String,
        detail: String,
        lasting: bool,
    },
    /// A fault of step `of` was confirmed gone.
    Healed {
        step: usize,
        of: usize,
        detail: String,
    },
    /// All of the step's actions and heals are confirmed.
    Confirmed {
        step: usize,
    },
    /// At the step's end a fault no longer stood, so its window shows nothing.
    Lapsed {
        step: usize,
    },
    Ended {
        step: usize,
    },
    /// Stamped with the moment for which it was scheduled.
    Sample {
        probe: String,
        sample: Sample,
    },
    /// The real name that is most like the one of a probe that never matched.
    Nearest {
        probe: String,
        name: String,
    },
    /// A warning that the scenario's text alone does not give.
    Warned {
        text: String,
    },
    /// What a reader of the result should know, though it is no mistake.
    Noted {
        text: String,
    },
    /// The standard output and the standard error of a scenario's own command.
    Printed {
        command: String,
        text: String,
    },
    Container(ContainerChange),
    /// A Kubernetes event of type Warning.
    Warning {
        object: String,
        reason: String,
        message: String,
    },
    /// Something that is not the scenario's doing stopped the run.
    Trouble {
        reason: String,
    },
    /// The last step is over; `always` holds up to here.
    Finished {},
    /// The cluster is gone, or kept.
    End {},
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Begin {
    pub format: u32,
    pub scenario: String,
    pub settings: Settings,
    /// The versions that were asked for.
    pub release: Release,
    pub without_faults: bool,
    /// Whether a step with `within` waited for its fault to bite. Older releases took the first window that fit.
    #[serde(default)]
    pub watchful: bool,
    /// Whether a warning keeps the run from being green.
    #[serde(default)]
    pub strict: bool,
    /// The command that repeats this run.
    pub command: String,
    /// Which engine and which source.
    pub supply: BTreeMap<String, String>,
    /// The wall clock at moment 0, for finding a moment in the logs.
    pub unix_micros: i64,
}

/// A container started or stopped, as its node's runtime saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerChange {
    pub node: Hostname,
    /// `namespace/name`.
    pub pod: String,
    pub container: String,
    pub id: String,
    pub running: bool,
}

pub const HISTORY_FILE: &str = "events.jsonl";

pub const HISTORY_FORMAT: u32 = 1;

/// The name under which the pulse is recorded among the probes, whose own names hold no dot.
pub const PULSE: &str = ".pulse";

pub const PULSE_CADENCE: Cadence =
    Cadence { every: Duration::from_millis(500), timeout: Duration::from_secs(30) };
