//! Charts from their projects' repositories.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::download;
use crate::local::{Cache, digest};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Chart {
    repository: String,
    /// The release gets this name too.
    pub name: String,
    version: String,
    #[serde(default)]
    pub values: Value,
    /// More values, for a cluster that has none.
    #[serde(default)]
    pub without_kube_proxy: Value,
}

const FILE: &str = "chart.tgz";

impl Chart {
    pub async fn fetch(&self, cache: Cache<'_>) -> Result<PathBuf> {
        let Self { repository, name, version, .. } = self;
        let part = format!("chart-{name}-{version}-{}", digest(&[repository.as_bytes()]));
        let what = format!("the chart {name} {version}");
        let made = cache.part(&part, &what, 5, |draft| async move {
            let index = download::text(&format!("{repository}/index.yaml")).await?;
            let (url, checksum) =
                self.listed_in(&index).with_context(|| format!("{repository} does not list it"))?;
            download::verified(&url, &checksum, &draft.out.join(FILE)).await
        });
        Ok(made.await?.join(FILE))
    }

    /// Its address and its checksum.
    fn listed_in(&self, index: &str) -> Option<(String, String)> {
        let index: serde_yaml::Value = serde_yaml::from_str(index).ok()?;
        let charts = index.get("entries")?.get(&self.name)?.as_sequence()?;
        let chart = charts.iter().find(|chart| chart["version"].as_str() == Some(&self.version))?;
        let folder = reqwest::Url::parse(&format!("{}/", self.repository)).ok()?;
        let url = folder.join(chart.get("urls")?.get(0)?.as_str()?).ok()?;
        Some((url.into(), chart.get("digest")?.as_str()?.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_gives_our_versions_checksum_and_an_address_that_may_be_relative() {
        let chart: Chart =
            serde_yaml::from_str("{repository: 'https://a.invalid/charts', name: web, version: 1.2.3}")
                .unwrap();
        let found = |url: &str| {
            let charts =
                format!("[{{version: 9.9.9, digest: a}}, {{version: 1.2.3, digest: b, urls: ['{url}']}}]");
            chart.listed_in(&format!("entries: {{web: {charts}}}")).unwrap()
        };
        assert_eq!(found("web.tgz"), ("https://a.invalid/charts/web.tgz".into(), "b".into()));
        assert_eq!(found("https://b.invalid/web.tgz").0, "https://b.invalid/web.tgz");
        assert_eq!(chart.listed_in("entries: {}"), None);
    }
}
