//! The words of the scenario language: machines, shapes, values, metrics and what is expected of them.

mod bound;
mod calls;
mod component;
mod criteria;
pub mod limits;
pub mod metric;
mod mistake;
mod observed;
mod selector;
mod shape;
mod target;
pub mod values;
mod version;

pub use bound::{Bound, Fit, Unit};
pub use calls::{ApiCall, Calls, Client, Verb};
pub use component::{CertificateFile, Component};
pub use criteria::{Broken, Condition, Criteria, Expectation, Nature, Probed, Release, Settings, Step};
pub use mistake::{Mistake, Place, likely_meant};
pub use observed::{Outcome, Value, rounded};
pub use selector::{Pods, Selector};
pub use shape::{Build, KindSettings, Network, ProxyMode, Scope, Shape};
pub use target::{Group, Hostname, Target, listed};
pub use version::{VersionRequest, Versions};
