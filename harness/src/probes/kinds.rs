//! The table of all kinds of probe.

use schemars::{Schema, SchemaGenerator};
use serde::de::{Error, MapAccess};
use unkind_core::vocabulary::metric::Metric;

use super::probe::Probe;
use super::{
    api, audit, calls, certificate, command, dns, etcd, events, grpc, http, logs, metric, object, pods,
    state, store, tcp, watch,
};

/// Each module has its options' type, and a `metrics()` with all that it can measure.
macro_rules! probes {
    ($($kind:ident::$options:ident,)*) => {
        /// Every key of a probe's map.
        pub const KEYS: &[&str] = &[$(stringify!($kind),)* "every", "timeout", "baseline", "may-be-empty"];

        /// Each kind's name, with all the metrics that it can have.
        pub fn probe_kinds() -> Vec<(&'static str, Vec<Metric>)> {
            vec![$((stringify!($kind), $kind::metrics())),*]
        }

        pub fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
            vec![$((stringify!($kind), generator.subschema_for::<$kind::$options>())),*]
        }

        pub fn read_options<'de, A: MapAccess<'de>>(kind: &str, map: &mut A) -> Result<Box<dyn Probe>, A::Error> {
            match kind {
                $(stringify!($kind) => Ok(Box::new(map.next_value::<$kind::$options>()?)),)*
                _ => Err(A::Error::unknown_field(kind, KEYS)),
            }
        }
    };
}

probes! {
    http::HttpProbe,
    grpc::GrpcProbe,
    tcp::TcpProbe,
    dns::DnsProbe,
    api::ApiProbe,
    calls::Calls,
    metric::MetricProbe,
    pods::PodsProbe,
    object::ObjectProbe,
    state::StateProbe,
    events::EventsProbe,
    logs::LogsProbe,
    audit::AuditProbe,
    etcd::EtcdProbe,
    watch::WatchProbe,
    certificate::CertificateProbe,
    command::CommandProbe,
    store::StoreProbe,
}
