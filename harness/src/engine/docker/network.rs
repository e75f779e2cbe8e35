//! Creating a cluster's network.

use std::collections::HashMap;

use anyhow::{Context, Result};
use testcontainers::bollard::Docker;
use testcontainers::bollard::errors::Error::DockerResponseServerError;
use testcontainers::bollard::models::{Ipam, IpamConfig, NetworkCreateRequest};

use crate::engine::interface::NewNetwork;
use crate::local::Program;

pub async fn create(docker: &Docker, network: NewNetwork) -> Result<bool> {
    let NewNetwork { name, labels, subnet, free_range, bridge, dead_end } = network;
    let config = IpamConfig {
        subnet: Some(subnet.to_string()),
        ip_range: Some(free_range.to_string()),
        gateway: Some(bridge.to_string()),
        auxiliary_addresses: dead_end
            .map(|address| HashMap::from([("DefaultGatewayIPv4".into(), address.to_string())])),
    };
    let masquerade =
        ("com.docker.network.bridge.enable_ip_masquerade".into(), dead_end.is_none().to_string());
    let request = NetworkCreateRequest {
        name,
        labels: Some(labels),
        enable_ipv6: Some(false),
        ipam: Some(Ipam { config: Some(vec![config]), ..Ipam::default() }),
        options: Some(HashMap::from([masquerade])),
        ..NetworkCreateRequest::default()
    };
    match docker.create_network(request).await {
        Ok(_) => Ok(true),
        // An overlap has no status of its own.
        Err(DockerResponseServerError { status_code, message })
            if status_code == 409 || message.contains("overlap") =>
        {
            Ok(false)
        }
        Err(error) => Err(error).context("creating the cluster's network"),
    }
}

/// Podman's version of Docker's API has no way to set a default route, or to do without a resolver.
pub async fn create_on_podman(podman: Program, network: NewNetwork) -> Result<bool> {
    let NewNetwork { name, labels, subnet, free_range, bridge, dead_end } = network;
    let sealing = dead_end
        .map(|address| ["--opt=no_default_route=true".to_owned(), format!("--route=0.0.0.0/0,{address}")]);
    let create = podman
        .args(["network", "create", "--disable-dns"])
        .args([
            format!("--subnet={subnet}"),
            format!("--ip-range={free_range}"),
            format!("--gateway={bridge}"),
        ])
        .args(labels.iter().map(|(key, value)| format!("--label={key}={value}")))
        .args(sealing.into_iter().flatten());
    match create.arg(&name).run().await {
        Ok(_) => Ok(true),
        // Its client has one status for every failure.
        Err(error) if error.to_string().contains("already used") => Ok(false),
        Err(error) => Err(error).context("creating the cluster's network"),
    }
}
