//! What a step can do. A fault returns only once it has proved that it took hold, and hands back
//! its heal, which returns only once the fault has let go.

mod act;
mod addon;
mod api_fault;
mod apply;
mod certificate;
mod claims;
mod clock;
mod clone;
mod configure;
mod delete;
mod disk;
mod dns;
mod drain;
mod etcd;
mod exec;
mod fields;
mod fill;
mod helm;
mod image;
mod inert;
mod ingress;
mod installed_certificate;
mod kubectl;
mod load;
mod meter;
mod network;
mod node;
mod overlaps;
mod patch;
mod prelude;
mod pressure;
mod process;
mod proof;
mod review;
mod rollout;
mod swap;
mod table;
mod tls_secret;
mod upgrade;
mod write;

pub use act::{Done, Remark, Stage};
pub use overlaps::Overlaps;
pub use proof::{Grip, Proof};
pub use review::review;
pub use table::{Action, action_kinds};
