//! A sidecar for the examples. It labels its pod as a database's operator would, by what the etcd beside it says.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, Patch, PatchParams};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::http_client::fetch;
use crate::protocol::{Endpoint, HttpRequest};
use crate::wait::{limited, seconds};

async fn leads() -> Result<bool> {
    let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 2379);
    let endpoint = Endpoint { address, host: address.to_string(), tls: None };
    let get = HttpRequest::get(endpoint, "/v3/maintenance/status".to_owned());
    let request = HttpRequest { method: "POST".to_owned(), body: "{}".to_owned(), ..get };
    let status: Value = serde_json::from_slice(&fetch(&request).await?)?;
    Ok(status["leader"].is_string() && status["leader"] == status["header"]["member_id"])
}

pub async fn run() -> Result<()> {
    let pods: Api<Pod> = Api::default_namespaced(kube::Config::incluster()?.try_into()?);
    let (name, mut labelled) = (std::env::var("HOSTNAME")?, None);
    // A container's first process ignores the signals that it does not handle.
    let mut terminate = signal(SignalKind::terminate())?;
    while tokio::time::timeout(Duration::from_millis(250), terminate.recv()).await.is_err() {
        let role =
            if limited(seconds(1), "etcd", leads()).await.unwrap_or(false) { "leader" } else { "follower" };
        if labelled != Some(role) {
            let patch = Patch::Merge(json!({"metadata": {"labels": {"role": role}}}));
            let patched = async { Ok(pods.patch(&name, &PatchParams::default(), &patch).await?) };
            labelled = limited(seconds(2), "the API server", patched).await.ok().map(|_| role);
        }
    }
    Ok(())
}
