//! Starting a container beside the nodes, through testcontainers.

use anyhow::{Context, Result};
use testcontainers::bollard::Docker;
use testcontainers::bollard::models::{
    EndpointIpamConfig, EndpointSettings, HostConfig, NetworkConnectRequest, NetworkDisconnectRequest,
    PortBinding,
};
use testcontainers::core::IntoContainerPort;
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, ImageExt};

use crate::engine::interface::NewContainer;

pub async fn start(docker: &Docker, wanted: NewContainer) -> Result<()> {
    let NewContainer { name, image, network, address, .. } = &wanted;
    // testcontainers would pull a missing image.
    docker.inspect_image(image).await.with_context(|| format!("the image {image}"))?;
    let (repository, tag) =
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
    let (entrypoint, arguments) = wanted.command.split_first().context("an empty command")?;
    let image = GenericImage::new(repository, tag).with_entrypoint(entrypoint);
    let (name, network, address) = (name.clone(), network.clone(), address.to_string());
    let request = (wanted.ports.iter().fold(image, |image, (_, port)| image.with_exposed_port(port.tcp())))
        .with_cmd(arguments.to_vec())
        .with_container_name(&name)
        .with_hostname(&wanted.hostname)
        .with_network(&network)
        .with_labels(wanted.labels.clone())
        .with_cap_add("NET_ADMIN")
        .with_host_config_modifier(move |config| configure(&wanted, config));
    // Teardown goes by label, so that it also happens for a run that was killed.
    std::mem::forget(request.start().await?);
    fix_address(docker, name, &network, address).await
}

fn configure(wanted: &NewContainer, config: &mut HostConfig) {
    let on_loopback = |(from, to): &(u16, u16)| {
        let binding = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: Some(from.to_string()) };
        (format!("{to}/tcp"), Some(vec![binding]))
    };
    config.cpu_shares = Some(wanted.cpu_shares.into());
    // Remapped users and SELinux would each keep it from reading our mounts.
    config.userns_mode = Some("host".into());
    config.security_opt = Some(vec!["label=disable".into()]);
    config.publish_all_ports = Some(false);
    config.port_bindings = Some(wanted.ports.iter().map(on_loopback).collect());
    config.binds = Some(wanted.binds.clone());
    config.tmpfs = Some(wanted.volumes.iter().cloned().collect());
    config.dns = wanted.resolver.map(|address| vec![address.to_string()]);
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
