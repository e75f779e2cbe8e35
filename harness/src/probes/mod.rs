//! Probes sample the cluster on a fixed schedule. Each kind is one module and one line of `probes!`.

mod address;
mod api;
mod audit;
mod certificate;
mod command;
mod destination;
mod dns;
mod etcd;
mod etcd_clients;
mod etcd_members;
mod events;
mod failure;
mod following;
mod http;
mod ledger;
mod logs;
mod nearest;
mod object;
mod pods;
pub mod pulse;
mod remote;
mod schedule;
mod spec;
mod tcp;
mod vantage;
mod watch;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::stream::BoxStream;
pub use remote::Remote;
use schemars::{Schema, SchemaGenerator};
use serde::de::{Error, MapAccess};
pub use spec::ProbeSpec;
pub use vantage::Vantage;

use crate::cluster::Cluster;
use crate::history::{Cadence, Sample, Stamped};
use crate::scenario::Scope;
use crate::scenario::metric::Metric;
use crate::scenario::values::Words;
use crate::wait::seconds;

/// One sample per tick, in order, stamped with the moment for which it was scheduled. An error or
/// an end means that the probe itself died. Dropping it stops everything that it started.
pub type Samples = BoxStream<'static, Result<Stamped<Sample>>>;

#[async_trait]
pub trait Probe: Debug + Send + Sync {
    /// The metrics that it has with these options.
    fn metrics(&self) -> Vec<Metric>;

    /// Its pace, unless the scenario gives one.
    fn every(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn timeout(&self) -> Duration {
        seconds(1)
    }

    /// How long it can take to learn of what it counts.
    fn delay(&self) -> Duration {
        Duration::from_millis(150)
    }

    fn validate(&self, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples>;

    /// The command line that the scenario gives it.
    fn command(&self) -> Option<&Words> {
        None
    }

    fn asks_ingress(&self) -> bool {
        false
    }

    /// For a probe that never matched: the name in the cluster that is most like the one that it was given.
    async fn nearest(&self, _cluster: &Cluster) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Each module has its options' type, and a `metrics()` with all that it can measure.
/// The modules are declared outside, since rustfmt does not look into a macro for them.
macro_rules! probes {
    ($($kind:ident::$options:ident,)*) => {
        /// Every key of a probe's map.
        const KEYS: &[&str] = &[$(stringify!($kind),)* "every", "timeout", "baseline", "may-be-empty"];

        /// Each kind's name, with all the metrics that it can have.
        pub fn kinds() -> Vec<(&'static str, Vec<Metric>)> {
            vec![$((stringify!($kind), self::$kind::metrics())),*]
        }

        fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
            vec![$((stringify!($kind), generator.subschema_for::<self::$kind::$options>())),*]
        }

        fn read_options<'de, A: MapAccess<'de>>(kind: &str, map: &mut A) -> Result<Box<dyn Probe>, A::Error> {
            match kind {
                $(stringify!($kind) => Ok(Box::new(map.next_value::<self::$kind::$options>()?)),)*
                _ => Err(A::Error::unknown_field(kind, KEYS)),
            }
        }
    };
}

probes! {
    http::HttpProbe,
    tcp::TcpProbe,
    dns::DnsProbe,
    api::ApiProbe,
    pods::PodsProbe,
    object::ObjectProbe,
    events::EventsProbe,
    logs::LogsProbe,
    audit::AuditProbe,
    etcd::EtcdProbe,
    watch::WatchProbe,
    certificate::CertificateProbe,
    command::CommandProbe,
}

/// Checks that one of some rival options is given.
fn exactly_one(options: &[(&str, bool)]) -> Result<()> {
    let names = crate::scenario::listed(options.iter().map(|(name, _)| format!("`{name}`")));
    ensure!(options.iter().filter(|(_, given)| *given).count() == 1, "give exactly one of {names}");
    Ok(())
}

/// Keeps what one probe writes apart from what any other writer does.
fn token() -> String {
    format!("{:08x}", fastrand::u32(..))
}
