//! Makes, attaches, detaches and deletes volumes as the controller manager asks. Like the usual sidecars of a
//! driver, it acts only on objects that exist, so one that vanishes costs no data.

use std::fmt::Debug;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{Event, Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::{StorageClass, VolumeAttachment};
use kube::api::{Api, Patch, WatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::ObjectList;
use kube::{Client, Config, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::{from_value, json};

use super::order::{Order, order, wanted_by};
use crate::inside::disks::store::Store;
use crate::protocol::{DRIVER, DiskName, Provisioning};
use crate::wait::{limited, seconds};

const FINALIZER: &str = "disks.unkind.dev/attached";
/// What failed is tried again this often.
const ROUND_SECONDS: u32 = 5;

struct Controller<'a> {
    client: Client,
    store: &'a Store,
    settings: &'a Provisioning,
}

fn disk_of(volume: &PersistentVolume) -> Option<DiskName> {
    let csi = volume.spec.as_ref()?.csi.as_ref().filter(|csi| csi.driver == DRIVER)?;
    DiskName::parse(&csi.volume_handle).ok()
}

/// One object's trouble must not hold up the others.
fn note(object: &impl ResourceExt, outcome: Result<()>) {
    outcome.unwrap_or_else(|error| eprintln!("{}: {error:#}", object.name_any()));
}

impl Controller<'_> {
    fn all<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.client.clone())
    }

    async fn list<K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug>(
        &self,
    ) -> Result<ObjectList<K>> {
        Ok(self.all().list(&Default::default()).await?)
    }

    async fn change_after<K>(&self, list: &ObjectList<K>) -> Result<()>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let version = list.metadata.resource_version.as_deref().unwrap_or_default();
        let options = WatchParams::default().timeout(ROUND_SECONDS).disable_bookmarks();
        self.all::<K>().watch(&options, version).await?.boxed().try_next().await?;
        Ok(())
    }

    async fn provision(&self, claim: &PersistentVolumeClaim) -> Result<()> {
        let class = claim.annotations().get("volume.beta.kubernetes.io/storage-class");
        let class = class.or(claim.spec.as_ref().and_then(|spec| spec.storage_class_name.as_ref()));
        let class = self.all::<StorageClass>().get(class.context("it has no class")?).await?;
        let made = order(claim, &class, &self.list::<Node>().await?.items, self.settings).and_then(
            |Order { disk, bytes, backing, volume }| {
                self.store.create(&disk, bytes, backing).map(|()| volume)
            },
        );
        match made {
            Ok(volume) => self
                .all::<PersistentVolume>()
                .create(&Default::default(), &from_value(volume)?)
                .await
                .map(drop)?,
            Err(error) => self.complain(claim, &format!("{error:#}")).await?,
        }
        Ok(())
    }

    async fn complain(&self, claim: &PersistentVolumeClaim, message: &str) -> Result<()> {
        let name = format!("{}.refused", claim.uid().unwrap_or_default());
        let events = Api::<Event>::namespaced(self.client.clone(), &claim.namespace().unwrap_or_default());
        let event = json!({
            "metadata": {"name": name},
            "involvedObject": claim.object_ref(&()),
            "type": "Warning",
            "reason": "ProvisioningFailed",
            "message": message,
            "source": {"component": DRIVER},
            "lastTimestamp": k8s_openapi::jiff::Timestamp::now(),
        });
        if events.get_opt(&name).await?.is_none() {
            events.create(&Default::default(), &from_value(event)?).await?;
        }
        Ok(())
    }

    async fn settle(&self, attachment: &VolumeAttachment, volumes: &[PersistentVolume]) -> Result<()> {
        let (api, name, options) =
            (self.all::<VolumeAttachment>(), attachment.name_any(), Default::default());
        let wanted = attachment.spec.source.persistent_volume_name.as_ref();
        let disk = volumes.iter().find(|volume| volume.metadata.name.as_ref() == wanted).and_then(disk_of);
        let node = attachment.spec.node_name.parse().map_err(anyhow::Error::msg)?;
        let finalizers = |kept: &[&str]| Patch::Merge(json!({"metadata": {"finalizers": kept}}));
        if attachment.metadata.deletion_timestamp.is_some() {
            disk.iter().for_each(|disk| self.store.detach(disk, node));
            api.patch(&name, &options, &finalizers(&[])).await?;
        } else if !attachment.status.as_ref().is_some_and(|status| status.attached) {
            api.patch(&name, &options, &finalizers(&[FINALIZER])).await?;
            let status =
                match disk.context("its volume has gone").and_then(|disk| self.store.attach(&disk, node)) {
                    Ok(()) => json!({"attached": true, "attachError": null}),
                    Err(error) => json!({"attached": false, "attachError": {"message": error.to_string()}}),
                };
            api.patch_status(&name, &options, &Patch::Merge(json!({"status": status}))).await?;
        }
        Ok(())
    }

    async fn reclaim(&self, volume: &PersistentVolume, attachments: &[VolumeAttachment]) -> Result<()> {
        let is_released =
            volume.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Released");
        let policy = volume.spec.as_ref().and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
        let is_attached =
            attachments.iter().any(|it| it.spec.source.persistent_volume_name == volume.metadata.name);
        if let Some(disk) =
            disk_of(volume).filter(|_| is_released && policy == Some("Delete") && !is_attached)
        {
            self.store.delete(&disk)?;
            self.all::<PersistentVolume>().delete(&volume.name_any(), &Default::default()).await?;
        }
        Ok(())
    }

    async fn round(&self) -> Result<()> {
        // In this order, so that the volume of each attachment is listed.
        let attachments = self.list::<VolumeAttachment>().await?;
        let (claims, volumes) = tokio::try_join!(self.list(), self.list::<PersistentVolume>())?;
        for claim in &claims {
            if wanted_by(claim).is_some_and(|name| volumes.iter().all(|volume| volume.name_any() != name)) {
                note(claim, self.provision(claim).await);
            }
        }
        for attachment in attachments.iter().filter(|attachment| attachment.spec.attacher == DRIVER) {
            note(attachment, self.settle(attachment, &volumes.items).await);
        }
        for volume in &volumes {
            note(volume, self.reclaim(volume, &attachments.items).await);
        }
        tokio::select! {
            changed = self.change_after(&claims) => changed,
            changed = self.change_after(&volumes) => changed,
            changed = self.change_after(&attachments) => changed,
        }
    }
}

pub async fn run(store: Store, settings: Provisioning) -> Result<()> {
    let kubeconfig = Kubeconfig::read_from(&settings.kubeconfig)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    loop {
        // A new connection after each failure, since an API server may hang.
        let controller =
            Controller { client: config.clone().try_into()?, store: &store, settings: &settings };
        let error = loop {
            match limited(seconds(u64::from(ROUND_SECONDS) * 3), "a round", controller.round()).await {
                Ok(()) => tokio::time::sleep(seconds(1) / 20).await,
                Err(error) => break error,
            }
        };
        eprintln!("{error:#}");
        tokio::time::sleep(seconds(1) / 2).await;
    }
}
