//! A small controller with three planted bugs, for `explore` to find. `MENDED=yes` removes them.
//!
//! For each Order it keeps three ConfigMaps: a receipt, a config and a key. They carry the order's name in a label, as
//! any that a user adds to the order may. When the order is gone, it deletes all that have that label.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt};
use kube::ResourceExt;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, WatchEvent, WatchParams};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

const LABEL: &str = "order";
const PAUSE: Duration = Duration::from_millis(300);

type Objects = BTreeMap<String, DynamicObject>;

/// What a watch has told of one kind. It is `None` before the first list.
#[derive(Clone, Default)]
struct Cache(Arc<Mutex<Option<Objects>>>);

impl Cache {
    fn of(api: Api<DynamicObject>) -> Self {
        let cache = Self::default();
        let kept = cache.clone();
        tokio::spawn(async move {
            while let Err(error) = kept.follow(&api).await {
                eprintln!("{error:#}");
                sleep(PAUSE).await;
            }
        });
        cache
    }

    fn with<T>(&self, work: impl FnOnce(&mut Option<Objects>) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    async fn follow(&self, api: &Api<DynamicObject>) -> Result<()> {
        let list = api.list(&ListParams::default()).await?;
        let version = list.metadata.resource_version.clone().unwrap_or_default();
        self.with(|cache| {
            *cache = Some(list.into_iter().map(|object| (object.name_any(), object)).collect())
        });
        let mut events = api.watch(&WatchParams::default(), &version).await?.boxed();
        while let Some(event) = events.try_next().await? {
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    self.with(|cache| cache.get_or_insert_default().insert(object.name_any(), object));
                }
                WatchEvent::Deleted(object) => {
                    self.with(|cache| cache.get_or_insert_default().remove(&object.name_any()));
                }
                WatchEvent::Bookmark(_) => {}
                WatchEvent::Error(error) => bail!("{error}"),
            }
        }
        bail!("the watch ended")
    }
}

struct Controller {
    orders: Api<DynamicObject>,
    maps: Api<DynamicObject>,
    is_mended: bool,
}

impl Controller {
    /// Tries again until it has an answer.
    async fn create(&self, order: &str, part: &str, naming: &str) -> Result<()> {
        let metadata = json!({naming: format!("{order}-{part}"), "labels": {LABEL: order, "part": part}});
        let map =
            serde_json::from_value(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))?;
        loop {
            match self.maps.create(&Default::default(), &map).await {
                Ok(_) => return Ok(()),
                Err(kube::Error::Api(status)) if status.code == 409 => return Ok(()),
                Err(error) => eprintln!("{error}"),
            }
            sleep(PAUSE).await;
        }
    }

    async fn fulfil(&self, order: &str) -> Result<()> {
        let live = self.maps.list(&ListParams::default().labels(&format!("{LABEL}={order}"))).await?;
        let has =
            |part: &str| live.iter().any(|map| map.labels().get("part").is_some_and(|found| found == part));
        if !has("receipt") {
            // The first bug: with a generated name, a second try makes a second receipt.
            self.create(order, "receipt", if self.is_mended { "name" } else { "generateName" }).await?;
        }
        let had_config = has("config");
        if !had_config {
            self.create(order, "config", "name").await?;
        }
        // The second: it takes the config as a sign that the key was made too.
        if !has("key") && (self.is_mended || !had_config) {
            self.create(order, "key", "name").await?;
        }
        Ok(())
    }

    async fn sweep(&self, order: &str) -> Result<()> {
        // The third: it believes its cache that the order is gone.
        if self.is_mended && self.orders.get_opt(order).await?.is_some() {
            bail!("the cache is behind, so {order} must be looked at again");
        }
        let labelled = ListParams::default().labels(&format!("{LABEL}={order}"));
        self.maps.delete_collection(&Default::default(), &labelled).await?;
        Ok(())
    }

    async fn reconcile(&self, orders: &Objects, maps: &Objects) -> Result<()> {
        for order in orders.keys() {
            if self.orders.get_opt(order).await?.is_some() {
                self.fulfil(order).await?;
            }
        }
        let mut named = maps.values().filter_map(|map| map.labels().get(LABEL));
        match named.find(|order| !orders.contains_key(*order)) {
            Some(orphaned) => self.sweep(orphaned).await,
            None => Ok(()),
        }
    }
}

pub async fn run() -> Result<()> {
    let client = kube::Client::try_from(kube::Config::incluster()?)?;
    let api = |group, kind| {
        Api::default_namespaced_with(
            client.clone(),
            &ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind)),
        )
    };
    let is_mended = std::env::var("MENDED").is_ok_and(|value| value == "yes");
    let controller =
        Controller { orders: api("shop.example", "Order"), maps: api("", "ConfigMap"), is_mended };
    let (orders, maps) = (Cache::of(controller.orders.clone()), Cache::of(controller.maps.clone()));
    // A container's first process ignores the signals that it does not handle.
    let mut terminate = signal(SignalKind::terminate())?;
    let (mut seen, mut done) = (None, None);
    while tokio::time::timeout(PAUSE, terminate.recv()).await.is_err() {
        let now = orders.with(|cache| cache.clone()).zip(maps.with(|cache| cache.clone()));
        // It waits for a pause in the changes, so that in a healthy cluster its two caches agree.
        if let Some((orders, maps)) = now.as_ref().filter(|_| now == seen && now != done) {
            let outcome =
                controller.reconcile(orders, maps).await.inspect_err(|error| eprintln!("{error:#}"));
            done = now.clone().filter(|_| outcome.is_ok());
        }
        seen = now;
    }
    Ok(())
}
