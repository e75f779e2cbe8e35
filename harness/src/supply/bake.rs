//! Node images and pod images, built from packages by the recipes in `clusters/images`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use semver::Version;
use unkind_agent::wait::seconds;

use super::handle::Supply;
use super::images::ARCHIVE;
use super::packages;
use super::pins::{COREDNS_IMAGE, TOOLS_IMAGE, TRAEFIK_IMAGE};
use crate::engine::{CONTAINERD, IMAGE_LABEL};
use crate::local::apt::{self, Suite};
use crate::local::built_in::{CLUSTERS, contents};

use crate::local::{Platform, Scratch, archive, digest, make_executable, open_to_all};

const ROOT_PACKAGES: &str = "base-files base-passwd bash dash coreutils findutils grep sed mawk \
    tar gzip hostname debianutils libc-bin util-linux mount systemd systemd-sysv dbus iptables \
    nftables ipset iproute2 conntrack procps netbase runc containernetworking-plugins haproxy catatonit \
    busybox-static e2fsprogs";

/// What kind expects of a node image.
const NODE_SETTINGS: [&str; 4] = [
    r#"ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]"#,
    "CMD []",
    "ENV container=docker",
    "STOPSIGNAL SIGRTMIN+3",
];

/// Part of every name, so that a changed recipe or pin never meets an old image.
static RECIPE: LazyLock<String> = LazyLock::new(|| {
    let mut inputs = CLUSTERS.get_dir("images").map(contents).unwrap_or_default();
    let pins = [ROOT_PACKAGES, CONTAINERD, COREDNS_IMAGE, TRAEFIK_IMAGE, TOOLS_IMAGE];
    inputs.extend(pins.into_iter().chain(NODE_SETTINGS).map(str::as_bytes));
    digest(&inputs)
});

pub fn node_name(version: &Version) -> String {
    format!("unkind.local/node:{version}-{}", *RECIPE)
}

impl Supply {
    pub async fn baked_node(&self, version: &Version) -> Result<String> {
        let name = node_name(version);
        if self.engine.image_id(&name).await?.is_some() {
            return Ok(name);
        }
        let scratch = Scratch::claim(&self.home, &format!("node-{version}")).await?;
        if self.engine.image_id(&name).await?.is_none() {
            let (common, programs) = tokio::try_join!(
                self.baked_common(),
                packages::kubernetes(self.cache(), version, &scratch.path)
            )?;
            let task = self.progress.task(&format!("the node image for {version}"), 30);
            let container = self.build_container().await?;
            let recipe = ["/recipes/kubernetes.sh", &version.to_string()];
            let shell = container.shell(&common, &[("kubernetes", &programs)], &recipe).await;
            let outcome = async { container.commit(shell?, &name, &NODE_SETTINGS).await }.await;
            task.end(container.leave(outcome).await)?;
        }
        Ok(name)
    }

    /// Copies a program of Kubernetes out of its node image, which is the only place where they are all kept.
    pub(super) async fn copy_from_node(&self, version: &Version, program: &str, to: &Path) -> Result<()> {
        let (image, file) = (self.baked_node(version).await?, to.join(program));
        let script = r#"cat "$(ls /opt/layers/*/usr/local/bin/"$0" || command -v "$0")""#;
        let container = self.build_container().await?;
        let outcome = container.script(&image, script, program).save_to(&file).run().await;
        container.leave(outcome).await?;
        make_executable(&file)
    }

    /// The layer that the node images of all versions share.
    async fn baked_common(&self) -> Result<String> {
        let name = format!("unkind.local/common:{}", *RECIPE);
        let scratch = Scratch::claim(&self.home, "common-image").await?;
        if self.engine.image_id(&name).await?.is_none() {
            let task = self.progress.task("the layer that all nodes share", 60);
            task.end(Box::pin(self.bake_common(&name, &scratch.path)).await)?;
        }
        Ok(name)
    }

    async fn bake_common(&self, name: &str, work: &Path) -> Result<()> {
        let containerd = work.join("containerd");
        let unpacked = async {
            fs::create_dir(&containerd)?;
            apt::download(&self.home, Suite::Trixie, &[CONTAINERD], &containerd).await?;
            apt::unpack(&containerd, &containerd).await
        };
        let (root, coredns, traefik, ()) = tokio::try_join!(
            self.debian_root(Suite::Bookworm, ROOT_PACKAGES, work),
            packages::COREDNS.borrow(self.cache(), work),
            packages::TRAEFIK.borrow(self.cache(), work),
            unpacked,
        )?;
        let parts = [("containerd", &*containerd), ("coredns", &*coredns), ("traefik", &*traefik)];
        let container = self.build_container().await?;
        let arguments =
            ["/recipes/common.sh", Platform::HOST.cpu.name(), COREDNS_IMAGE, TRAEFIK_IMAGE, TOOLS_IMAGE];
        let outcome =
            async { container.commit(container.shell(&root, &parts, &arguments).await?, name, &[]).await }
                .await;
        container.leave(outcome).await
    }

    /// An image of Debian's packages, merely unpacked, which needs no root on the host.
    pub(super) async fn debian_root(&self, suite: Suite, packages: &str, work: &Path) -> Result<String> {
        let name = format!("unkind.local/debian:{}", digest(&[packages.as_bytes()]));
        if self.engine.image_id(&name).await?.is_some() {
            return Ok(name);
        }
        let (downloads, root, archive) = (work.join("debs"), work.join("root"), work.join("root.tar"));
        for folder in ["bin", "sbin", "lib", "lib64"] {
            fs::create_dir_all(root.join("usr").join(folder))?;
            std::os::unix::fs::symlink(format!("usr/{folder}"), root.join(folder))?;
        }
        open_to_all(&root)?;
        let wanted: Vec<_> = packages.split_whitespace().collect();
        apt::download_closure(&self.home, suite, &wanted, &downloads).await?;
        apt::unpack(&downloads, &root).await?;
        archive::pack(&root, &archive).await?;
        let import = self.engine.cli().arg("import").arg(format!("--change=LABEL {IMAGE_LABEL}=1"));
        import.arg(archive).arg(&name).limit(seconds(600)).run().await?;
        Ok(name)
    }

    /// An archive of a pod image: the shared base, plus these programs. `find` gives their folder, and may make it
    /// in the one that it is given. `entrypoint` is a JSON list, or `null`.
    pub async fn baked_archive<F: Future<Output = Result<PathBuf>>>(
        &self,
        name: &str,
        entrypoint: &str,
        programs: &[&str],
        find: impl FnOnce(PathBuf) -> F,
    ) -> Result<PathBuf> {
        let part = format!("image-{}", digest(&[name.as_bytes(), RECIPE.as_bytes()]));
        let what = format!("the image {name}");
        let made = self.cache().part(&part, &what, 5, |draft| async move {
            let (common, folder) = (self.baked_common().await?, &*find(draft.work).await?);
            let files: Vec<_> = programs.iter().map(|name| format!("/parts/programs/{name}")).collect();
            let container = self.build_container().await?;
            let mut arguments =
                vec!["-ec", r#". /recipes/pod-image.sh; pod_image "$@""#, "sh", name, entrypoint];
            arguments.extend(files.iter().map(String::as_str));
            let shell = container.shell(&common, &[("programs", folder)], &arguments).await;
            let outcome = async { shell?.save_to(&draft.out.join(ARCHIVE)).run().await }.await;
            container.leave(outcome.map(drop)).await
        });
        Ok(made.await?.join(ARCHIVE))
    }
}
