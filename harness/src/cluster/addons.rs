//! Installing an add-on.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::*;
use serde_json::{Value, json};
use unkind_core::vocabulary::ProxyMode;

use super::handles::Cluster;
use super::network::PODS;
use super::pki::Identity;
use crate::input::manifest::{self, Manifest};
use crate::supply::Fetched;

pub const COREDNS: &str = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";

impl Cluster {
    /// A Secret with a certificate from the cluster's authority.
    pub fn tls_secret(&self, name: &str, hosts: Vec<String>) -> Result<Manifest> {
        let authority = &self.pki.kubernetes;
        let pair = authority.sign(&Identity::new(name, hosts))?;
        Manifest::from_value(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/tls",
            "metadata": {"name": name},
            "stringData": {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": authority.certificate},
        }))
    }

    /// Replaces the marks in an add-on's objects or values.
    async fn filled(&self, text: &str) -> Result<String> {
        let mut marks = vec![
            ("$api-address", self.machines.slot.address(self.shape.api_host()).to_string()),
            ("$authority", BASE64_STANDARD.encode(&self.pki.kubernetes.certificate)),
            ("$ingress-node", self.shape.ingress_node.to_string()),
            ("$pods", PODS.to_string()),
            ("$traefik", self.parts.traefik.name.clone()),
        ];
        if text.contains("$coredns") {
            let deployment = self.api.get(COREDNS).await?;
            let image = deployment.pointer("/spec/template/spec/containers/0/image").and_then(Value::as_str);
            marks.push(("$coredns", image.context("CoreDNS has no image")?.to_owned()));
        }
        Ok(marks.iter().fold(text.to_owned(), |text, (mark, value)| text.replace(mark, value)))
    }

    async fn install_chart(
        &self,
        (chart, helm): (&Path, &Path),
        (release, namespace): (&str, &str),
        values: Vec<&Value>,
    ) -> Result<()> {
        let folder = tempfile::tempdir_in(&self.tools.slot.folder)?;
        let mut install = self.tools.helm(helm).args(["upgrade", "--install", "--create-namespace"]);
        for (number, values) in values.into_iter().filter(|values| !values.is_null()).enumerate() {
            let file = folder.path().join(format!("{number}.json"));
            std::fs::write(&file, self.filled(&values.to_string()).await?)?;
            install = install.arg("--values").arg(file);
        }
        install.args(["--namespace", namespace, release]).arg(chart).run().await.map(drop)
    }

    /// Returns the paths of the objects that must become ready.
    pub async fn install(&self, Fetched { addon, archives, charts }: &Fetched) -> Result<Vec<String>> {
        if addon.untried {
            self.teller.note(format!("unkind's own tests have never run {}", addon.title));
        }
        for archive in archives {
            self.machines.import_image(archive, &self.shape.nodes()).await?;
        }
        if let Some(archive) = self.parts.traefik.archive.as_ref().filter(|_| addon.traefik) {
            self.machines.import_image(archive, &[self.shape.ingress_node]).await?;
        }
        let (namespace, has_no_proxy) =
            (addon.namespace.as_deref(), self.shape.kube_proxy == ProxyMode::None);
        for (chart, (file, helm)) in addon.charts.iter().zip(charts) {
            let values = [&chart.values].into_iter().chain(has_no_proxy.then_some(&chart.without_kube_proxy));
            let names = (&*chart.name, namespace.unwrap_or("default"));
            self.install_chart((file, helm), names, values.collect()).await?;
        }
        let mut objects = Vec::new();
        if let Some(file) = &addon.objects {
            objects = manifest::parse(file, &self.filled(addon.manifests()?).await?)?.objects;
        }
        if let Some(certificate) = &addon.certificate {
            objects.push(self.tls_secret(&certificate.secret, certificate.hosts.clone())?);
        }
        Ok([self.objects.apply(&objects, namespace).await?, addon.ready.clone()].concat())
    }
}
