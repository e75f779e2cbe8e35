//! What an add-on is made of, as the files in `clusters/addons` and `clusters/networks` say.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::charts::Chart;
use super::handle::Supply;
use super::source::Source;
use crate::local::built_in::{CLUSTERS, stem};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Addon {
    pub title: String,
    /// Whether it has never been run, for want of a registry.
    pub untried: bool,
    /// Whether it is one, and so needs a cluster that has none.
    pub pod_network: bool,
    /// Whether it works by rules on the nodes, which pods' questions must pass.
    pub diverts_dns: bool,
    /// Of its charts, and of its objects that name none.
    pub namespace: Option<String>,
    /// Published ones, for every node.
    pub images: Vec<String>,
    /// Whether the ingress node needs the source's Traefik.
    pub traefik: bool,
    pub charts: Vec<Chart>,
    /// A file in `addons/objects`. Its objects must become ready.
    pub objects: Option<String>,
    pub certificate: Option<Certificate>,
    /// The API's paths of any other objects that must become ready.
    pub ready: Vec<String>,
    /// Whether a set-up waits for it only at its end.
    pub starts_aside: bool,
    /// What stands in on a source that has no charts.
    pub model: Option<Model>,
}

/// It is signed by the cluster's authority.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    pub secret: String,
    pub hosts: Vec<String>,
}

/// Of a pod network. It only joins the nodes, whose pods are set up as on the routed network.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub of: String,
    pub objects: String,
    pub mtu: u16,
}

/// An add-on with all that it needs at hand.
pub struct Fetched {
    pub addon: Addon,
    pub archives: Vec<PathBuf>,
    /// Each chart's file, and the program that installs it.
    pub charts: Vec<(PathBuf, PathBuf)>,
}

fn text(path: &str) -> Result<&'static str> {
    CLUSTERS
        .get_file(path)
        .and_then(|file| file.contents_utf8())
        .with_context(|| format!("there is no {path}"))
}

impl Addon {
    pub fn names() -> Vec<String> {
        CLUSTERS.get_dir("addons").iter().flat_map(|all| all.files()).map(|file| stem(file.path())).collect()
    }

    pub fn named(name: &str) -> Result<Self> {
        Ok(serde_yaml::from_str(text(&format!("addons/{name}.yaml"))?)?)
    }

    pub fn network(name: &str) -> Result<Self> {
        Ok(serde_yaml::from_str(text(&format!("networks/{name}.yaml"))?)?)
    }

    pub fn manifests(&self) -> Result<&'static str> {
        self.objects.as_ref().map_or(Ok(""), |file| text(&format!("addons/objects/{file}")))
    }

    /// As this source has it. Its `model` is then there only if that is what stands in.
    fn on(self, source: Source) -> Result<Self> {
        match (source, &self.model) {
            (Source::Packages, Some(model)) => Ok(Self {
                title: format!("a model of {}", model.of),
                objects: Some(model.objects.clone()),
                model: self.model,
                ..Self::default()
            }),
            (Source::Packages, None) if !self.charts.is_empty() => {
                bail!("{} comes from a registry, so it needs `--source upstream`", self.title)
            }
            _ => Ok(Self { model: None, ..self }),
        }
    }
}

impl Supply {
    pub async fn addon(&self, addon: Addon) -> Result<Fetched> {
        let (addon, mut archives, mut charts) = (addon.on(self.source)?, Vec::new(), Vec::new());
        for chart in &addon.charts {
            charts.push((chart.fetch(self.cache()).await?, self.helm().await?));
        }
        for image in &addon.images {
            archives.push(self.pulled_archive(image, image).await?);
        }
        Ok(Fetched { addon, archives, charts })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_add_on_reads_and_says_when_it_is_ready() {
        let all =
            Addon::names().into_iter().map(|name| Addon::named(&name)).chain([Addon::network("cilium")]);
        let all: Vec<_> = all.map(Result::unwrap).collect();
        assert!(all.len() > 5);
        for addon in all {
            assert!(!addon.manifests().unwrap().is_empty() || !addon.ready.is_empty(), "{}", addon.title);
            assert!(addon.charts.iter().all(|chart| matches!(chart.values, Value::Null | Value::Object(_))));
        }
    }

    #[test]
    fn without_registries_a_chart_gives_way_to_its_model_or_is_refused() {
        let cilium = |source| Addon::network("cilium").unwrap().on(source).unwrap();
        let (model, real) = (cilium(Source::Packages), cilium(Source::Upstream));
        assert!(
            model.model.is_some() && model.charts.is_empty() && model.images.is_empty() && !model.untried
        );
        assert!(real.model.is_none() && real.objects.is_none() && real.charts.len() == 1);
        let refusal = Addon::named("calico").unwrap().on(Source::Packages).unwrap_err().to_string();
        assert!(refusal.contains("--source upstream"), "{refusal}");
    }
}
