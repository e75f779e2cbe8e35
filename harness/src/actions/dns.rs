//! Wrong DNS answers.

use std::net::SocketAddrV4;

use unkind_agent::protocol::filter::{Clause, End, Hook, Kind, Protocol};
use unkind_agent::protocol::{CLUSTER_DNS, Call, Lie, Relay, Standing, Task};

use super::act::{all, each};
use super::network::table::FaultFilter;
use super::prelude::*;

/// Gives a wrong answer, or none, to UDP questions for the cluster's DNS. Other names are relayed.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DnsFault {
    /// The name, and all below it. Without a dot, a Service in `default`. A short name such as
    /// `web.shop` also stands for what a pod's search path makes of it. `in-addr.arpa` is every reverse lookup.
    name: Name,
    /// An address, for forward lookups; or a name, for reverse ones. Give this or `fail`.
    answer: Option<Name>,
    /// How lookups fail.
    fail: Option<Failure>,
    /// The nodes whose pods are hit: all by default.
    #[serde(default = "all")]
    node: Vec<Target>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Failure {
    Servfail,
    Nxdomain,
    Timeout,
}

impl DnsFault {
    fn lie(&self) -> Result<Lie> {
        Ok(match (&self.answer, self.fail) {
            (Some(answer), None) => answer.parse().map_or_else(|_| Lie::Name(absolute(answer)), Lie::Address),
            (None, Some(Failure::Servfail)) => Lie::Servfail,
            (None, Some(Failure::Nxdomain)) => Lie::Nxdomain,
            (None, Some(Failure::Timeout)) => Lie::Silence,
            _ => anyhow::bail!("give either `answer` or `fail`"),
        })
    }
}

fn absolute(name: &str) -> String {
    let domain = if name.contains('.') { "" } else { ".default.svc.cluster.local" };
    format!("{}{domain}.", name.trim_end_matches('.'))
}

/// All that a pod in `default` asks for when it looks this name up.
fn zones(name: &str) -> Vec<String> {
    let is_short = name.contains('.') && !name.ends_with('.');
    let search_path = ["default.svc.cluster.local", "svc.cluster.local", "cluster.local"];
    let searched = search_path.iter().filter(|_| is_short).map(|domain| format!("{name}.{domain}."));
    searched.chain([absolute(name)]).collect()
}

#[async_trait]
impl Act for DnsFault {
    fn validate(&self, scope: &Scope) -> Result<()> {
        self.lie()?;
        for name in self.answer.iter().chain([&self.name]) {
            hickory_proto::rr::Name::from_ascii(absolute(name))
                .with_context(|| format!("`{name}` is not a DNS name"))?;
        }
        scope.shape.runs(Component::Kubelet, &self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        ensure!(
            !stage.cluster.hides_dns().await?,
            "this pod network takes pods' questions straight to CoreDNS, so no answer can be forged; \
             a `partition` of pods from port 53 works"
        );
        let upstream = SocketAddrV4::new(CLUSTER_DNS, 53);
        let redirect = |host| async move {
            let machine = stage.cluster.machines.get(host);
            let table = FaultFilter::new(&stage.cluster.machines, &machine);
            // Each relay marks what it passes on, so that only later faults' relays see it.
            let mark = table.serial;
            let listen = SocketAddrV4::new(machine.address, 5300 + mark % 1000);
            let rule = vec![
                Clause::Address(End::Destination, CLUSTER_DNS.into()),
                Clause::Protocol(Protocol::Udp),
                Clause::Port(End::Destination, 53),
                Clause::MarkBelow(mark.into()),
                Clause::Count,
                Clause::Redirect(listen),
            ];
            let priority = -190 + i32::from(mark % 80);
            let filter = Some(table.on(Kind::Nat, &[Hook::Prerouting, Hook::Output], priority, vec![rule]));
            let lies = vec![(zones(&self.name), self.lie()?)];
            let daemon =
                Some(Task::Dns(Relay { listen, upstream: Some(upstream), mark: Some(mark.into()), lies }));
            // A client that reused its port would keep the old path.
            let forget = vec![Call {
                may_fail: true,
                ..Call::new(["conntrack", "-D", "-p", "udp", "--orig-port-dst", "53"])
            }];
            table.install(Standing { daemon, filter, apply: forget.clone(), undo: forget }).await?;
            machine.knock(upstream).await?;
            table.await_packets().await?;
            Ok(Done::new(format!("{host} lies about {}", self.name))
                .shown_by([table.proof()])
                .healed_by(table.remove()))
        };
        each(stage.cluster.resolve_for(Component::Kubelet, &self.node).await?, None, redirect).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_covers_its_search_path() {
        for short in ["web", "web.default", "web.default.svc"] {
            assert!(zones(short).contains(&"web.default.svc.cluster.local.".to_owned()), "{short}");
        }
        assert!(zones("db-0.db").contains(&"db-0.db.default.svc.cluster.local.".to_owned()));
        assert_eq!(zones("example.org."), ["example.org."]);
    }
}
