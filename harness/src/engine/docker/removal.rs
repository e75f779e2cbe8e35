//! Finding and removing what carries our labels, and nothing else.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Context, Result};
use futures::future::join_all;
use testcontainers::bollard::Docker;
use testcontainers::bollard::query_parameters::{
    ListContainersOptions, ListImagesOptions, ListNetworksOptions, ListVolumesOptions,
    RemoveContainerOptions, RemoveImageOptions, RemoveVolumeOptions,
};
use unkind_agent::wait::{seconds, until};

use super::thaw::thawing;
use crate::engine::owned::{FILES_LABEL, HOME_LABEL, IMAGE_LABEL, Owned, OwnedKind};
use crate::engine::socket::is_missing;

fn labelled(label: &str, value: &str) -> Option<HashMap<String, Vec<String>>> {
    Some(HashMap::from([("label".to_owned(), vec![format!("{label}={value}")])]))
}

pub async fn owned(docker: &Docker, owner: &str) -> Result<Vec<Owned>> {
    let ours = || labelled(HOME_LABEL, owner);
    let containers = ListContainersOptions { all: true, filters: ours(), ..Default::default() };
    let listed = tokio::try_join!(
        docker.list_containers(Some(containers)),
        docker.list_networks(Some(ListNetworksOptions { filters: ours() })),
        docker.list_volumes(Some(ListVolumesOptions { filters: ours() })),
    );
    let (containers, networks, volumes) = listed.context("cannot list what the engine holds")?;
    let containers = containers.into_iter().filter_map(|container| {
        Some(Owned::new(OwnedKind::Container, container.names?.first()?, &container.labels?))
    });
    let networks = networks
        .into_iter()
        .filter_map(|network| Some(Owned::new(OwnedKind::Network, &network.name?, &network.labels?)));
    let volumes = volumes.volumes.into_iter().flatten();
    let volumes = volumes.map(|volume| Owned::new(OwnedKind::Volume, &volume.name, &volume.labels));
    let mut all: Vec<_> = containers.chain(networks).chain(volumes).collect();
    all.sort_by_key(|thing| (thing.slot, thing.kind, thing.name.clone()));
    Ok(all)
}

/// Removes all that it can, and then reports the first failure.
pub async fn remove(docker: &Docker, things: &[Owned]) -> Result<()> {
    let mut outcomes = Vec::new();
    for kind in [OwnedKind::Container, OwnedKind::Network, OwnedKind::Volume] {
        let mut removals = Vec::new();
        for thing in things {
            if thing.kind == kind {
                removals.push(remove_one(docker, thing));
            }
        }
        outcomes.extend(join_all(removals).await);
    }
    outcomes.into_iter().collect()
}

/// Tries until it is gone, which also waits out a removal that is already in progress.
async fn remove_one(docker: &Docker, thing: &Owned) -> Result<()> {
    let Owned { kind, name, .. } = thing;
    let limit = seconds(if *kind == OwnedKind::Network { 20 } else { 90 });
    until(limit, &format!("the removal of the {kind} {name}"), || async move {
        let outcome = match kind {
            OwnedKind::Container => {
                let how = RemoveContainerOptions { force: true, v: true, ..Default::default() };
                let removal = async {
                    // Podman would first wait ten seconds for it to stop. One that does not run refuses this.
                    docker.kill_container(name, None).await.ok();
                    docker.remove_container(name, Some(how)).await
                };
                thawing(docker, name, removal).await
            }
            OwnedKind::Network => docker.remove_network(name).await,
            OwnedKind::Volume => docker.remove_volume(name, None::<RemoveVolumeOptions>).await,
        };
        match outcome {
            Err(error) if !is_missing(&error) => Err(error.into()),
            _ => Ok(()),
        }
    })
    .await
}

pub async fn remove_images(docker: &Docker) -> Result<()> {
    let ours = ListImagesOptions { filters: labelled(IMAGE_LABEL, "1"), ..Default::default() };
    let mut images = docker.list_images(Some(ours)).await.context("cannot list images")?;
    // An image cannot go before those that were built on it.
    images.sort_by_key(|image| Reverse(image.created));
    for image in images {
        let how = RemoveImageOptions { force: true, ..Default::default() };
        if let Err(error) = docker.remove_image(&image.id, Some(how), None).await
            && !is_missing(&error)
        {
            let name = image.repo_tags.first().unwrap_or(&image.id);
            return Err(error).context(format!("cannot remove {name}; does a cluster use it?"));
        }
    }
    Ok(())
}

pub async fn remove_files(docker: &Docker, owner: &str) -> Result<()> {
    let listed =
        docker.list_volumes(Some(ListVolumesOptions { filters: labelled(FILES_LABEL, owner) })).await?;
    let volumes = listed.volumes.into_iter().flatten();
    remove(
        docker,
        &Vec::from_iter(volumes.map(|volume| Owned::new(OwnedKind::Volume, &volume.name, &volume.labels))),
    )
    .await
}
