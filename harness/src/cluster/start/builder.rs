//! From an empty slot to a working cluster.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use unkind_agent::files::{Files, write_private};
use unkind_agent::kernel::survey::Survey;
use unkind_agent::wait::{seconds, until};
use unkind_core::history::Secrets;
use unkind_core::vocabulary::{Hostname, Network, Shape};

use super::checkpoint::{Checkpoint, checkpoint_path};
use super::kind::Kind;
use super::likeness::Likenesses;
use super::networking::Networking;
use super::phase::{Phase, Phases};
use super::restore::Restore;
use super::spares::Spares;
use super::working::{await_default_account, await_working};
use crate::cluster::api::Api;
use crate::cluster::api_proxy::ApiProxy;
use crate::cluster::companions::Companions;
use crate::cluster::components::Components;
use crate::cluster::directory::Directory;
use crate::cluster::disks::Disks;
use crate::cluster::etcd::Etcd;
use crate::cluster::handles::Cluster;
use crate::cluster::machines::Machines;
use crate::cluster::member::{InitialState, roster};
use crate::cluster::network::PodNetwork;
use crate::cluster::objects::Objects;
use crate::cluster::outfit::Outfit;
use crate::cluster::pki::Pki;
use crate::cluster::pods::LivePods;
use crate::cluster::slot::{SLOTS, Slot};
use crate::cluster::teller::Teller;
use crate::cluster::tools::Tools;
use crate::engine::Engine;
use crate::supply::{Addon, Parts, Supply};

/// All that decides what a cluster is.
#[derive(Clone)]
pub struct Blueprint {
    pub shape: Shape,
    pub parts: Parts,
    pub egress: bool,
    /// Neither use nor store a checkpoint.
    pub cold: bool,
    pub survey: Arc<Survey>,
    /// Whether its kubelets are to be ready for a graceful shutdown.
    pub shuts_down: bool,
}

impl Blueprint {
    /// A checkpoint fits only the slot that it was taken in. So that a suite finds its checkpoints
    /// in whatever order it runs, each kind of cluster looks for a slot from a place of its own.
    pub fn usual_slot(&self) -> u8 {
        let Self { shape, parts, .. } = self;
        let kind =
            (shape.nodes(), shape.external_etcd, shape.audit, &parts.node_image, &parts.etcd_image.name);
        let sum = ring::digest::digest(&ring::digest::SHA256, format!("{kind:?}").as_bytes());
        1 + sum.as_ref()[0] % SLOTS
    }
}

/// Starts one cluster. Once that is done, only the cluster's handles are needed.
pub struct Builder {
    pub cluster: Arc<Cluster>,
    pub phases: Phases,
    supply: Arc<Supply>,
    outfit: Arc<Outfit>,
    checkpoint: Option<Checkpoint>,
    /// Absent if no checkpoint is to be used or stored.
    checkpoint_file: Option<PathBuf>,
}

async fn handles(
    engine: Arc<dyn Engine>,
    outfit: &Arc<Outfit>,
    secrets: Secrets,
    teller: Teller,
) -> Result<Cluster> {
    let Outfit { slot, shape, parts, pki, egress, .. } = &**outfit;
    let kubeconfig = pki.local_kubeconfig(slot, shape.api_host());
    write_private(&slot.kubeconfig(), kubeconfig.as_bytes())?;
    let mut api = Api::new(&kubeconfig).await?;
    api.is_balanced = shape.has_load_balancer();
    let machines = Machines::new(engine.clone(), slot.clone(), shape.clone());
    let tools = Tools { slot: slot.clone(), kubectl: parts.kubectl.clone() };
    let objects = Objects {
        api: api.clone(),
        tools: tools.clone(),
        secrets,
        is_sealed: !egress,
        teller: teller.clone(),
    };
    Ok(Cluster {
        shape: shape.clone(),
        parts: parts.clone(),
        pki: pki.clone(),
        companions: Companions::new(machines.clone(), outfit.clone()),
        components: Components::new(machines.clone(), api.clone(), objects.clone()),
        api_proxy: ApiProxy::new(machines.clone(), pki.clone()),
        etcd: Etcd::new(machines.clone(), pki.clone()),
        pods: LivePods::new(machines.clone(), api.clone()),
        network: PodNetwork::new(slot.clone(), shape.network),
        disks: Disks::new(machines.clone(), api.clone()),
        spares: Spares {
            engine,
            outfit: outfit.clone(),
            machines: machines.clone(),
            likenesses: OnceLock::new(),
        },
        machines,
        api,
        objects,
        tools,
        teller,
        directory: Directory::default(),
    })
}

impl Builder {
    /// Nothing runs yet. The cluster takes the keys of its checkpoint, if it has one.
    pub async fn new(
        supply: Arc<Supply>,
        slot: Slot,
        blueprint: Blueprint,
        secrets: Secrets,
        teller: Teller,
    ) -> Result<Self> {
        let Blueprint { shape, parts, egress, cold, survey, shuts_down } = blueprint;
        let (pki, agent) = (Pki::generate()?.into(), supply.agent.clone());
        let mut outfit = Outfit {
            slot: slot.into(),
            shape: shape.into(),
            parts: parts.into(),
            pki,
            agent,
            egress,
            shuts_down,
            has_modules: survey.has_modules,
            brand: supply.engine.endpoint().brand(),
        };
        let checkpoint_file = if cold { None } else { Some(checkpoint_path(&supply, &outfit).await?) };
        let checkpoint = checkpoint_file.as_deref().and_then(Checkpoint::load);
        if let Some(checkpoint) = &checkpoint {
            outfit.pki = checkpoint.pki.clone().into();
        }
        let outfit = Arc::new(outfit);
        let cluster = handles(supply.engine.clone(), &outfit, secrets, teller).await?.into();
        Ok(Self { cluster, phases: Phases::default(), supply, outfit, checkpoint, checkpoint_file })
    }

    pub fn is_warm(&self) -> bool {
        self.checkpoint.is_some()
    }

    pub fn discard_checkpoint(&self) -> Result<()> {
        Ok(self.checkpoint_file.iter().try_for_each(std::fs::remove_file)?)
    }

    /// Stores a checkpoint that loads, but holds no machine.
    #[cfg(test)]
    pub fn store_bad_checkpoint(&self) -> PathBuf {
        let (file, (machines, snapshot, proxies)) =
            (self.checkpoint_file.clone().unwrap(), Default::default());
        Checkpoint { pki: Pki::clone(&self.outfit.pki), machines, snapshot, proxies }.store(&file).unwrap();
        file
    }

    fn kind(&self) -> Kind<'_> {
        Kind { engine: &*self.supply.engine, outfit: &self.outfit, machines: &self.cluster.machines }
    }

    fn networking(&self) -> Networking<'_> {
        Networking { cluster: &self.cluster, egress: self.outfit.egress }
    }

    /// Starts the cluster, up to where it takes objects. `await_working` sees it through.
    pub async fn boot(&self) -> Result<()> {
        let (cluster, phases) = (&*self.cluster, &self.phases);
        let Cluster { shape, api, .. } = cluster;
        let slot = &self.outfit.slot;
        self.supply.engine.create_volume(slot.disks_volume(), slot.labels()).await?;
        if shape.durable_etcd {
            // It serves the members' disks.
            cluster.companions.ensure_client().await?;
            cluster.machines.note_disks();
        }
        let likenesses = match &self.checkpoint {
            Some(checkpoint) => {
                let restore = Restore { cluster, kind: self.kind(), networking: self.networking(), phases };
                restore.run(checkpoint).await.map(|()| checkpoint.machines.clone())?
            }
            None => self.boot_cold().await?,
        };
        cluster.spares.likenesses.get_or_init(|| likenesses);
        if shape.has_load_balancer() {
            self.await_balancer().await?;
        }
        await_default_account(api).await?;
        cluster.disks.offer_class().await?;
        if shape.network != Network::Routed {
            self.networking().learn_allotted_ranges().await?;
        }
        if let Some(name) = shape.network.addon() {
            phases.reach(Phase::Network);
            self.networking().install(&self.supply.addon(Addon::network(name)?).await?).await?;
        }
        for (component, build) in &shape.components {
            let program = self.supply.program(*component, build).await?;
            match shape.left_to_setup() {
                None => await_working(api, shape).await?,
                Some(_) => drop(until(seconds(120), "the API server", || api.get("/readyz")).await?),
            }
            phases.reach(Phase::Components);
            cluster.components.swap(*component, &component.hosts(shape), &program).await?;
            until(seconds(120), "the API server", || api.get("/readyz")).await?;
        }
        phases.reach(Phase::Pods);
        Ok(())
    }

    async fn boot_cold(&self) -> Result<Likenesses> {
        let (Cluster { shape, companions, etcd, .. }, kind, networking) =
            (&*self.cluster, self.kind(), self.networking());
        shape
            .kind_hosts()
            .into_iter()
            .try_for_each(|host| self.outfit.write_files(host, Files::default()))?;
        let beside = async {
            companions.start_external_etcd().await?;
            let members: Vec<_> =
                shape.external_etcd_hosts().into_iter().map(|host| etcd.member(host)).collect();
            let roster = roster(&members);
            try_join_all(members.iter().map(|member| member.launch(&roster, InitialState::New))).await
        };
        tokio::select! {
            created = async { tokio::try_join!(kind.run(), beside) } => created?,
            never = kind.follow(&self.phases) => never,
        };
        // A load balancer drops an API server that is still slow.
        let dns = until(seconds(120), "the API server", || networking.configure_dns());
        // Only now is there time to spare, while the workers wait for their leases.
        let (likenesses, ..) = tokio::try_join!(Likenesses::take(&kind), dns, companions.ensure_client())?;
        if let Some(file) = &self.checkpoint_file {
            // So that no start from the checkpoint has to wait for it.
            await_default_account(&self.cluster.api).await?;
            let stored = async { Checkpoint::take(&self.cluster, likenesses.clone()).await?.store(file) };
            stored.await.context("storing the checkpoint")?;
        }
        networking.prepare_pod_network().await.map(|()| likenesses)
    }

    /// It drops an API server that is still starting, even after passing it a few requests.
    async fn await_balancer(&self) -> Result<()> {
        let Outfit { slot, shape, pki, .. } = &*self.outfit;
        for host in shape.control_plane_hosts().into_iter().chain([Hostname::LoadBalancer]) {
            let api = Api::new(&pki.local_kubeconfig(slot, host)).await?;
            until(seconds(120), &format!("the API on {host}"), || api.get("/healthz")).await?;
        }
        Ok(())
    }
}
