//! One member of etcd, stacked or external alike.

use anyhow::{Context, Result};
use etcd_client::{Client, ConnectOptions, StatusResponse, TlsOptions};
use unkind_agent::protocol::{DiskName, ETCD_DATA, ETCD_PROGRAMS, Launch, SERVICE_FILE};
use unkind_agent::wait::{limited, seconds, until};
use unkind_core::vocabulary::Hostname;

use super::pki;
use super::process::{Process, START_LIMIT};

/// Without `durable-etcd` no power cut reaches etcd's data, so fsync would change nothing but the speed.
pub const NO_FSYNC: &str = "unsafe-no-fsync";

#[derive(Clone)]
pub struct Member {
    pub host: Hostname,
    pub process: Process,
    pub endpoint: String,
    pub tls: TlsOptions,
    pub is_durable: bool,
}

/// What `--initial-cluster-state` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InitialState {
    #[default]
    New,
    Existing,
}

/// `--initial-cluster` for these members.
pub fn roster(members: &[Member]) -> String {
    let entries: Vec<_> =
        members.iter().map(|member| format!("{}={}", member.host, member.peer_url())).collect();
    entries.join(",")
}

/// Ids are a hash of the first members and this token. kubeadm's first member began alone, so without
/// a new token it would start alone again with its old ids, and panic at the old leader's next heartbeat.
const OWN_TOKEN: &str = "--initial-cluster-token=unkind-split";

fn set_origin(launch: &mut Launch, roster: &str, state: InitialState) {
    launch.words.retain(|word| word != OWN_TOKEN);
    launch.set_flag("initial-cluster", Some(roster));
    launch
        .set_flag("initial-cluster-state", Some(if state == InitialState::New { "new" } else { "existing" }));
}

pub fn cluster_id(status: &StatusResponse) -> u64 {
    status.header().map_or(0, etcd_client::ResponseHeader::cluster_id)
}

pub fn revision(status: &StatusResponse) -> i64 {
    status.header().map_or(0, etcd_client::ResponseHeader::revision)
}

/// The largest cluster among members given by cluster id and revision. One that split off started
/// empty, so the higher revision breaks a tie.
pub fn main_cluster(members: &[(u64, i64)]) -> Option<u64> {
    let size = |id: u64| members.iter().filter(|(other, _)| *other == id).count();
    members.iter().max_by_key(|(id, revision)| (size(*id), *revision)).map(|(id, _)| *id)
}

pub fn leads(status: &StatusResponse) -> bool {
    status.header().is_some_and(|header| header.member_id() == status.leader())
}

impl Member {
    pub fn peer_url(&self) -> String {
        format!("https://{}:2380", self.process.machine.address)
    }

    /// A client of this member alone, so that every answer is known to be its own.
    pub async fn client(&self) -> Result<Client> {
        let options = ConnectOptions::new().with_tls(self.tls.clone()).with_connect_timeout(seconds(1));
        Ok(Client::connect([&self.endpoint], Some(options.with_timeout(seconds(60)))).await?)
    }

    pub async fn status(&self) -> Result<StatusResponse> {
        limited(seconds(1), &format!("{}'s etcd", self.host), async {
            Ok(self.client().await?.status().await?)
        })
        .await
    }

    /// Waits until it serves linearizable reads, which takes a quorum.
    pub async fn await_healthy(&self) -> Result<StatusResponse> {
        until(START_LIMIT, &format!("{} to serve", self.host), || async {
            limited(seconds(1), "a read", async { Ok(self.client().await?.get("health", None).await?) })
                .await?;
            self.status().await
        })
        .await
    }

    pub async fn wipe(&self) -> Result<()> {
        self.process.halt().await?;
        // A late start with the old flags would fill the empty folder with a cluster of its own.
        self.process.await_dropped().await;
        self.process.machine.discard(&format!("{ETCD_DATA}/member")).await
    }

    /// Starts a halted member, telling it whom to form or join a cluster with.
    pub async fn start(&self, roster: &str, state: InitialState) -> Result<()> {
        self.process.edit_launch(|launch| set_origin(launch, roster, state)).await?;
        self.process.resume().await
    }

    /// Starts a wiped member as a cluster of its own.
    pub async fn start_alone(&self) -> Result<()> {
        let edit = |launch: &mut Launch| {
            set_origin(launch, &roster(std::slice::from_ref(self)), InitialState::New);
            launch.words.push(OWN_TOKEN.to_owned());
        };
        self.process.edit_launch(edit).await?;
        self.process.resume().await
    }

    /// The first start of an external member.
    pub async fn launch(&self, roster: &str, state: InitialState) -> Result<()> {
        let (address, certificates) = (self.process.machine.address, format!("{}/etcd", pki::FOLDER));
        let flags = [
            format!("name={}", self.host),
            format!("data-dir={ETCD_DATA}"),
            "listen-client-urls=https://0.0.0.0:2379".into(),
            format!("advertise-client-urls=https://{address}:2379"),
            "listen-peer-urls=https://0.0.0.0:2380".into(),
            format!("initial-advertise-peer-urls={}", self.peer_url()),
            format!("cert-file={certificates}/server.crt"),
            format!("key-file={certificates}/server.key"),
            format!("trusted-ca-file={certificates}/ca.crt"),
            "client-cert-auth=true".into(),
            format!("peer-cert-file={certificates}/peer.crt"),
            format!("peer-key-file={certificates}/peer.key"),
            format!("peer-trusted-ca-file={certificates}/ca.crt"),
            "peer-client-cert-auth=true".into(),
            "logger=zap".into(),
        ];
        let words =
            [format!("{ETCD_PROGRAMS}/etcd")].into_iter().chain(flags.map(|flag| format!("--{flag}")));
        let mut launch = Launch { words: words.collect(), ..Launch::default() };
        launch.set_flag(NO_FSYNC, (!self.is_durable).then_some("true"));
        set_origin(&mut launch, roster, state);
        self.process.machine.write_text(SERVICE_FILE, &serde_json::to_string(&launch)?).await
    }

    pub async fn snapshot(&self) -> Result<Vec<u8>> {
        limited(seconds(120), "the snapshot", async {
            let (mut stream, mut snapshot) = (self.client().await?.snapshot().await?, Vec::new());
            while let Some(part) = stream.message().await? {
                snapshot.extend(part.blob());
            }
            Ok(snapshot)
        })
        .await
    }

    /// Makes a wiped member's data from a snapshot. `bump` is added to its revision.
    pub async fn restore(&self, snapshot: &[u8], roster: &str, bump: u64) -> Result<()> {
        let mut flags = Vec::from([
            format!("--name={}", self.host),
            format!("--initial-cluster={roster}"),
            format!("--initial-advertise-peer-urls={}", self.peer_url()),
        ]);
        if bump > 0 {
            flags.extend([format!("--bump-revision={bump}"), "--mark-compacted".into()]);
        }
        if self.is_durable {
            let link = &DiskName::of_member(self.host)?.link();
            let is_mounted =
                || async { self.process.machine.has(link).await?.then_some(()).context("it is not mounted") };
            until(seconds(60), &format!("the disk of {}", self.host), is_mounted).await?;
        }
        self.process.machine.restore_etcd(snapshot, flags).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_member_is_not_the_main_cluster_even_one_against_one() {
        assert_eq!(main_cluster(&[(7, 900), (1, 600), (1, 600)]), Some(1));
        assert_eq!(main_cluster(&[(7, 20), (1, 600)]), Some(1));
        assert_eq!(main_cluster(&[(1, 600), (7, 20)]), Some(1));
        assert_eq!(main_cluster(&[]), None);
    }
}
