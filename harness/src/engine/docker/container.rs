//! The containers beside the nodes. testcontainers creates each, copies its files into it and starts it.
//!
//! It takes its engine from the environment and from nowhere else, so it runs in a process of its own.

use std::path::Path;

use anyhow::{Context, Result};
use testcontainers::bollard::Docker;
use testcontainers::bollard::models::{
    EndpointIpamConfig, EndpointSettings, HostConfig, NetworkConnectRequest, NetworkDisconnectRequest,
    PortBinding,
};
use testcontainers::bollard::query_parameters::InspectImageOptions;
use testcontainers::core::IntoContainerPort;
use testcontainers::runners::AsyncRunner;
use testcontainers::{CopyTargetOptions, GenericImage, ImageExt};
use unkind_agent::wait::seconds;

use crate::engine::client::client;
use crate::engine::interface::NewContainer;
use crate::local::resources;

/// The first argument that makes this program that process.
pub const ROLE: &str = "start-container";

pub async fn start(docker: &Docker, socket: &Path, wanted: NewContainer) -> Result<()> {
    // testcontainers would pull a missing image.
    docker
        .inspect_image(&wanted.image, None::<InspectImageOptions>)
        .await
        .with_context(|| format!("the image {}", wanted.image))?;
    let starter = client(&resources::own_program()?, socket).args([ROLE, &serde_json::to_string(&wanted)?]);
    // Teardown goes by label, so that it also happens for a run that was killed.
    let starter = starter.env("TESTCONTAINERS_COMMAND", "keep").limit(seconds(120));
    starter.shown_as(format!("testcontainers: start {}", wanted.name)).run().await?;
    fix_address(docker, wanted.name, &wanted.network, wanted.address.to_string()).await
}

// Dropping its handle needs a runtime of several threads.
#[tokio::main(worker_threads = 1)]
pub async fn start_here(wanted: &str) -> Result<()> {
    let wanted: NewContainer = serde_json::from_str(wanted)?;
    let NewContainer { name, hostname, image, command, labels, network, ports, files, .. } = wanted.clone();
    let (repository, tag) =
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((&image, "latest"));
    let (entrypoint, arguments) = command.split_first().context("an empty command")?;
    let image = GenericImage::new(repository, tag).with_entrypoint(entrypoint);
    let mut request = (ports.iter().fold(image, |image, (_, port)| image.with_exposed_port(port.tcp())))
        .with_cmd(arguments)
        .with_container_name(name)
        .with_hostname(hostname)
        .with_network(network)
        .with_labels(labels)
        .with_cap_add("NET_ADMIN")
        // Docker gives this by default, and Podman does not.
        .with_cap_add("NET_RAW")
        .with_host_config_modifier(move |config| configure(&wanted, config));
    for (file, path) in files {
        request = request.with_copy_to(CopyTargetOptions::new(path).with_mode(0o600), std::fs::read(file)?);
    }
    Ok(request.start().await.map(drop)?)
}

fn configure(wanted: &NewContainer, config: &mut HostConfig) {
    let on_loopback = |(from, to): &(u16, u16)| {
        let binding = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: Some(from.to_string()) };
        (format!("{to}/tcp"), Some(vec![binding]))
    };
    config.privileged = Some(wanted.is_privileged);
    config.cpu_shares = Some(wanted.cpu_shares.into());
    // Remapped users and SELinux would each keep it from reading our mounts.
    config.userns_mode = Some("host".into());
    config.security_opt = Some(vec!["label=disable".into()]);
    config.publish_all_ports = Some(false);
    config.port_bindings = Some(wanted.ports.iter().map(on_loopback).collect());
    config.binds = Some(wanted.binds.clone());
    config.tmpfs = Some(wanted.volumes.iter().cloned().collect());
    config.dns = wanted.resolver.map(|address| vec![address.to_string()]);
    config.extra_hosts = Some(wanted.host_entries.clone());
    config.dns_search = Some(vec![".".into()]);
}

/// testcontainers cannot ask for an address, so the container joins its network a second time.
async fn fix_address(docker: &Docker, container: String, network: &str, address: String) -> Result<()> {
    let leave = NetworkDisconnectRequest { container: container.clone(), force: None };
    docker.disconnect_network(network, leave).await?;
    let address = EndpointIpamConfig { ipv4_address: Some(address), ..Default::default() };
    let endpoint_config = Some(EndpointSettings { ipam_config: Some(address), ..Default::default() });
    Ok(docker.connect_network(network, NetworkConnectRequest { container, endpoint_config }).await?)
}
