//! A cluster's etcd, and what an operator does to it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use etcd_client::{Certificate, Client, Identity, StatusResponse, TlsOptions};
use futures::future::{join_all, try_join_all};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Component, Hostname};

use super::machines::Machines;
use super::member::{InitialState, Member, cluster_id, leads, main_cluster, revision, roster};
use super::pki::Pki;
use super::process::Process;

#[derive(Clone)]
pub struct Etcd {
    machines: Machines,
    pki: Arc<Pki>,
    /// Added members that were taken out again. Their machines stay, for their logs.
    retired: Arc<Mutex<BTreeSet<Hostname>>>,
}

impl Etcd {
    pub fn new(machines: Machines, pki: Arc<Pki>) -> Self {
        Self { machines, pki, retired: Arc::default() }
    }

    fn retired(&self) -> MutexGuard<'_, BTreeSet<Hostname>> {
        self.retired.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn member(&self, host: Hostname) -> Member {
        let (authority, client) = (&self.pki.etcd, &self.pki.etcd_client);
        let tls = TlsOptions::new().ca_certificate(Certificate::from_pem(&authority.certificate));
        Member {
            host,
            process: Process::of(Component::Etcd, self.machines.get(host)),
            endpoint: format!("https://127.0.0.1:{}", self.machines.slot.etcd_port(host).unwrap_or_default()),
            is_durable: self.machines.shape.durable_etcd,
            tls: tls.identity(Identity::from_pem(&client.certificate, &client.key)),
        }
    }

    /// The shape's members, and any that were added.
    pub fn members(&self) -> Vec<Member> {
        let mut hosts = self.machines.shape.etcd_hosts();
        let added = self.machines.hosts().into_iter().filter(|host| matches!(host, Hostname::Etcd(_)));
        let added: Vec<_> = added.filter(|host| !hosts.contains(host)).collect();
        hosts.extend(added);
        hosts.retain(|host| !self.retired().contains(host));
        hosts.into_iter().map(|host| self.member(host)).collect()
    }

    /// The number of the next member to be added.
    pub fn next_member(&self) -> usize {
        let retired = self.retired().len();
        self.members().len() + retired + 1
    }

    /// Takes an added member out for good, so that no later fault or probe counts it.
    pub async fn retire(&self, member: &Member) -> Result<()> {
        self.remove_member(member).await?;
        self.retired().insert(member.host);
        member.process.halt().await
    }

    /// The members that answer, of the largest cluster among them.
    pub async fn majority(&self) -> Vec<(Member, StatusResponse)> {
        let ask = |member: Member| async move { member.status().await.ok().map(|status| (member, status)) };
        let mut answers: Vec<_> =
            join_all(self.members().into_iter().map(ask)).await.into_iter().flatten().collect();
        let members: Vec<_> =
            answers.iter().map(|(_, status)| (cluster_id(status), revision(status))).collect();
        let main = main_cluster(&members);
        answers.retain(|(_, status)| Some(cluster_id(status)) == main);
        answers
    }

    pub async fn leader(&self) -> Result<Member> {
        until(seconds(15), "an etcd leader", || async {
            let leader = self.majority().await.into_iter().find(|(_, status)| leads(status));
            leader.map(|(member, _)| member).context("no member leads")
        })
        .await
    }

    /// A working member other than `member`, through which to change the membership.
    async fn peer_of(&self, member: &Member) -> Result<Client> {
        let peer = self
            .majority()
            .await
            .into_iter()
            .find(|(peer, status)| peer.host != member.host && status.leader() != 0);
        peer.context("no other member has a leader")?.0.client().await
    }

    /// Takes a member out of the membership, if it is in.
    pub async fn remove_member(&self, member: &Member) -> Result<()> {
        // etcd refuses changes for some seconds after any member has come or gone.
        until(seconds(60), &format!("etcd to remove {}", member.host), || async {
            let mut peer = self.peer_of(member).await?;
            let list = peer.member_list().await?;
            if let Some(listed) =
                list.members().iter().find(|listed| listed.peer_urls().contains(&member.peer_url()))
            {
                peer.member_remove(listed.id()).await?;
            }
            Ok(())
        })
        .await
    }

    /// Adds a member to the membership, and returns the roster with which it must start.
    pub async fn add_member(&self, member: &Member) -> Result<String> {
        until(seconds(60), &format!("etcd to add {}", member.host), || async {
            let mut peer = self.peer_of(member).await?;
            let has = |list: &[etcd_client::Member], member: &Member| {
                list.iter().any(|m| m.peer_urls().contains(&member.peer_url()))
            };
            let mut list = peer.member_list().await?.members().to_vec();
            if !has(&list, member) {
                list = peer.member_add([member.peer_url()], None).await?.member_list().to_vec();
            }
            Ok(roster(&self.members().into_iter().filter(|known| has(&list, known)).collect::<Vec<_>>()))
        })
        .await
    }

    /// The operator's cure for a member with bad data: remove it, add it, start it as `existing`.
    pub async fn rejoin(&self, member: &Member) -> Result<String> {
        member.wipe().await?;
        self.remove_member(member).await?;
        member.start(&self.add_member(member).await?, InitialState::Existing).await?;
        let id = cluster_id(&member.await_healthy().await?);
        let majority = self.majority().await;
        ensure!(
            majority.len() > 1 && majority.iter().all(|(_, s)| cluster_id(s) == id),
            "{} is still apart",
            member.host
        );
        Ok(format!("{} removed, added and started as existing; it is in cluster {id:x}", member.host))
    }

    /// Replaces every member's data: by nothing, or by a snapshot whose revision is raised.
    pub async fn rebuild(&self, snapshot: Option<(&[u8], u64)>) -> Result<StatusResponse> {
        let members = self.members();
        let roster = &roster(&members);
        try_join_all(members.iter().map(Member::wipe)).await?;
        if let Some((snapshot, bump)) = snapshot {
            try_join_all(members.iter().map(|member| member.restore(snapshot, roster, bump))).await?;
        }
        try_join_all(members.iter().map(|member| member.start(roster, InitialState::New))).await?;
        try_join_all(members.iter().map(Member::await_healthy)).await?.pop().context("no members")
    }
}
