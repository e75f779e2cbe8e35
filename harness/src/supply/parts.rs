//! The one table from components and versions to files and images. After it, sources do not differ.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use semver::Version;
use unkind_core::vocabulary::{Build, Component, Release, Shape};

use super::conda::Conda;
use super::handle::Supply;
use super::pins::{COREDNS_IMAGE, TOOLS_IMAGE, TRAEFIK_IMAGE, etcd_program_names};
use super::source::Source;
use super::{packages, upstream};
use crate::local::{Draft, Platform, Program};

/// All that a cluster is made from.
#[derive(Clone, Debug)]
pub struct Parts {
    pub kind: PathBuf,
    pub kubectl: PathBuf,
    /// Present in the engine.
    pub node_image: String,
    /// A folder with `etcd`, `etcdctl` and, from 3.5, `etcdutl`.
    pub etcd_programs: PathBuf,
    /// It has an archive only where etcd is stacked.
    pub etcd_image: Image,
    /// `None` means kubeadm's own.
    pub coredns: Option<Image>,
    pub traefik: Image,
    pub tools: Image,
    /// The load balancer's image. `None` if the node image has HAProxy, or the shape needs none.
    pub haproxy: Option<String>,
}

/// An image for pods.
#[derive(Clone, Debug)]
pub struct Image {
    pub name: String,
    /// What to import into a node. `None` if the node image holds it already.
    pub archive: Option<PathBuf>,
}

impl Supply {
    pub async fn parts(&self, release: &Release, shape: &Shape) -> Result<Parts> {
        let (node_image, kind, etcd_programs) = tokio::try_join!(
            Box::pin(self.node_image(&release.kubernetes, shape)),
            Box::pin(self.kind()),
            Box::pin(self.etcd_programs(&release.etcd)),
        )?;
        let (coredns, traefik, tools) = Box::pin(self.add_on_images(shape)).await?;
        let parts = Parts {
            kind,
            kubectl: self.kubectl(&node_image, &release.kubernetes).await?,
            node_image,
            etcd_programs,
            etcd_image: Box::pin(self.etcd_image(&release.etcd, shape)).await?,
            coredns,
            traefik,
            tools,
            haproxy: if shape.has_load_balancer() { self.haproxy().await? } else { None },
        };
        let archives =
            parts.tools.archive.iter().chain(&parts.etcd_image.archive).filter_map(|file| file.parent());
        let mounted = archives.chain([&*self.agent, &*parts.etcd_programs]);
        try_join_all(mounted.map(|folder| self.engine.share(folder))).await?;
        Ok(parts)
    }

    pub async fn node_image(&self, version: &Version, shape: &Shape) -> Result<String> {
        match (shape.node_image.as_ref().map(ToString::to_string), self.source) {
            (None, Source::Packages) => self.baked_node(version).await,
            (None, Source::Upstream) => self.pulled(&upstream::node_image(version)).await,
            (Some(own), source) => match self.loaded(&own).await {
                Err(_) if source == Source::Upstream => self.pulled(&own).await,
                outcome => outcome.map(|_| own),
            },
        }
    }

    async fn kind(&self) -> Result<PathBuf> {
        match self.source {
            Source::Packages => Ok(packages::KIND.fetch(self.cache()).await?.join("kind")),
            Source::Upstream => upstream::kind(self.cache()).await,
        }
    }

    async fn kubectl(&self, node_image: &str, version: &Version) -> Result<PathBuf> {
        match self.engine.endpoint().is_native() {
            true => self.extracted(node_image, "/usr/bin", "kubectl").await,
            false => upstream::kubernetes(self.cache(), "kubectl", version, Platform::HOST).await,
        }
    }

    async fn etcd_programs(&self, version: &Version) -> Result<PathBuf> {
        match self.source {
            Source::Packages => packages::etcd(self.cache(), version).await,
            Source::Upstream => upstream::etcd(self, version).await,
        }
    }

    async fn etcd_image(&self, version: &Version, shape: &Shape) -> Result<Image> {
        let name = format!("unkind.local/etcd:{version}");
        let archive = match self.source {
            _ if shape.external_etcd > 0 => None,
            Source::Packages => {
                let find = |_| self.etcd_programs(version);
                Some(self.baked_archive(&name, "null", etcd_program_names(version), find).await?)
            }
            Source::Upstream => Some(self.pulled_archive(&upstream::etcd_image(version), &name).await?),
        };
        Ok(Image { name, archive })
    }

    /// CoreDNS, Traefik and the tools.
    async fn add_on_images(&self, shape: &Shape) -> Result<(Option<Image>, Image, Image)> {
        let (coredns, traefik, tools) = match self.source {
            Source::Upstream => (
                None,
                Some(self.pulled_archive(upstream::TRAEFIK, TRAEFIK_IMAGE).await?),
                Some(self.pulled_archive(upstream::BUSYBOX, TOOLS_IMAGE).await?),
            ),
            // Only our own node images are known to hold them.
            Source::Packages if shape.node_image.is_some() => (
                Some(self.packaged_archive(COREDNS_IMAGE, &packages::COREDNS).await?),
                Some(self.packaged_archive(TRAEFIK_IMAGE, &packages::TRAEFIK).await?),
                Some(self.baked_archive(TOOLS_IMAGE, "null", &[], |empty| async { Ok(empty) }).await?),
            ),
            Source::Packages => (None, None, None),
        };
        let image = |name: &str, archive| Image { name: name.to_owned(), archive };
        let coredns = (self.source == Source::Packages).then(|| image(COREDNS_IMAGE, coredns));
        Ok((coredns, image(TRAEFIK_IMAGE, traefik), image(TOOLS_IMAGE, tools)))
    }

    async fn packaged_archive(&self, name: &str, package: &Conda<'_>) -> Result<PathBuf> {
        let find = |work: PathBuf| async move { package.borrow(self.cache(), &work).await };
        self.baked_archive(name, &format!("[\"{}\"]", package.name), package.programs, find).await
    }

    /// An image with HAProxy, or `None` if the node image has it.
    pub async fn haproxy(&self) -> Result<Option<String>> {
        match self.source {
            Source::Packages => Ok(None),
            Source::Upstream => self.pulled(upstream::HAPROXY).await.map(Some),
        }
    }

    pub async fn helm(&self) -> Result<PathBuf> {
        match self.source {
            Source::Packages => Ok(packages::HELM.fetch(self.cache()).await?.join("helm")),
            Source::Upstream => upstream::helm(self.cache()).await,
        }
    }

    /// A component's program for the nodes, as a file on this machine.
    pub async fn program(&self, component: Component, build: &Build) -> Result<PathBuf> {
        let name = component.name();
        match build {
            Build::Binary(path) => {
                path.canonicalize().with_context(|| format!("there is no file {}", path.display()))
            }
            Build::Image(image) => self.extracted(&image.to_string(), "/usr/local/bin", name).await,
            Build::Version(wanted) => {
                let version = self.source.version_of(component, *wanted)?;
                match component {
                    Component::Etcd => Ok(self.etcd_programs(&version).await?.join(name)),
                    _ => self.kubernetes_program(name, &version).await,
                }
            }
        }
    }

    pub async fn kubeadm(&self, version: &Version) -> Result<PathBuf> {
        self.kubernetes_program("kubeadm", version).await
    }

    async fn kubernetes_program(&self, name: &str, version: &Version) -> Result<PathBuf> {
        match self.source {
            Source::Packages => {
                let copy = |draft: Draft| async move { self.copy_from_node(version, name, &draft.out).await };
                let (part, what) = (format!("{name}-{version}"), format!("{name} {version}"));
                Ok(self.cache().part(&part, &what, 2, copy).await?.join(name))
            }
            Source::Upstream => {
                upstream::kubernetes(self.cache(), name, version, self.engine.endpoint().platform()).await
            }
        }
    }

    /// What a program that was built for the nodes prints. Kubernetes' releases link nothing, so they need no image.
    async fn ask_nodes_program(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        if self.engine.endpoint().is_native() {
            return Program::new(program).args(arguments).run().await;
        }
        let container = self.build_container().await?;
        let printed = container.run_alone(program, arguments).await;
        container.leave(printed).await
    }

    /// Archives of the images that `kubeadm upgrade` asks for, under the names that it uses.
    pub async fn control_plane_images(&self, version: &Version) -> Result<Vec<PathBuf>> {
        let list = ["config", "images", "list", "--kubernetes-version", &format!("v{version}")];
        let listing = self.ask_nodes_program(&self.kubeadm(version).await?, &list).await?;
        let images = kube_images(&listing);
        ensure!(images.len() == 4, "kubeadm {version} lists unexpected images:\n{listing}");
        let mut archives = Vec::new();
        for (image, program) in images {
            archives.push(match self.source {
                Source::Packages => {
                    let find = |work: PathBuf| async move {
                        self.copy_from_node(version, program, &work).await.map(|()| work)
                    };
                    self.baked_archive(image, "null", &[program], find).await?
                }
                Source::Upstream => self.pulled_archive(image, image).await?,
            });
        }
        // Only our own CoreDNS is pinned. kubeadm moves its own to the new version's tag.
        if self.source == Source::Upstream {
            let coredns = listing.lines().find(|image| image.contains("/coredns:"));
            let coredns =
                coredns.with_context(|| format!("kubeadm {version} lists no CoreDNS:\n{listing}"))?;
            archives.push(self.pulled_archive(coredns, coredns).await?);
        }
        Ok(archives)
    }
}

/// Each `kube-` image in kubeadm's list, with the name of its program.
fn kube_images(listing: &str) -> Vec<(&str, &str)> {
    let images = listing.lines().filter_map(|image| {
        let (program, _tag) = image.rsplit('/').next()?.split_once(':')?;
        program.starts_with("kube-").then_some((image, program))
    });
    images.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_kubernetes_own_images_are_taken_from_kubeadms_list() {
        let listing = "r.invalid/kube-proxy:v1.34.3\nr.invalid/pause:3.10\n";
        assert_eq!(kube_images(listing), [("r.invalid/kube-proxy:v1.34.3", "kube-proxy")]);
    }
}
