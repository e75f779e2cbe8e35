//! Installing a Helm chart.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::{Deserializer, Error, Visitor};

use super::image::load_named;
use super::prelude::*;
use super::review::review_in_step;
use crate::input::manifest;
use crate::supply::Supply;

/// Installs or upgrades a chart with real helm. In `setup` it waits until its objects are ready.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helm {
    /// The chart's folder or archive.
    chart: PathBuf,
    /// The release's name: `app` by default.
    release: Option<Name>,
    /// Files of values.
    #[serde(default)]
    values: Vec<PathBuf>,
    /// Values by path, as for `--set`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    set: BTreeMap<String, Setting>,
    /// Created if need be: `default` by default.
    namespace: Option<Name>,
}

#[derive(Debug)]
enum Setting {
    /// A number or a boolean without quotes, whose type is helm's to decide: it keeps `1.30` as text.
    Bare(String),
    Json(serde_json::Value),
}

impl Setting {
    fn flag(&self, path: &str) -> String {
        match self {
            Self::Bare(text) => format!("--set={path}={text}"),
            Self::Json(value) => format!("--set-json={path}={value}"),
        }
    }
}

struct SettingVisitor;

impl<'de> Visitor<'de> for SettingVisitor {
    type Value = Setting;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a value")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Setting, E> {
        Ok(Setting::Bare(text.to_owned()))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, value: D) -> Result<Setting, D::Error> {
        serde_json::Value::deserialize(value).map(Setting::Json)
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(AS_TYPED, SettingVisitor)
    }
}

#[async_trait]
impl Act for Helm {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let chart = scope.folder.join(&self.chart);
        ensure!(
            chart.is_file() || chart.join("Chart.yaml").is_file(),
            "{} is not a chart's folder or archive",
            chart.display()
        );
        for file in self.values.iter().map(|file| scope.folder.join(file)) {
            ensure!(file.is_file(), "there is no file {}", file.display());
        }
        Ok(())
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        [&self.chart].into_iter().chain(&self.values).map(|path| folder.join(path)).collect()
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        supply.helm().await.map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (release, namespace) =
            (self.release.as_deref().unwrap_or("app"), self.namespace.as_deref().unwrap_or("default"));
        let program = stage.supply.helm().await?;
        let helm = || stage.cluster.tools.helm(&program).args(["--namespace", namespace]);
        let mut chart =
            vec![release.into(), std::path::absolute(stage.folder.join(&self.chart))?.into_os_string()];
        for file in &self.values {
            chart.extend(["--values".into(), std::path::absolute(stage.folder.join(file))?.into()]);
        }
        chart.extend(self.set.iter().map(|(path, value)| value.flag(path).into()));
        if stage.step.is_none() {
            // Hooks run during the install, and need their images first. What is wrong, the install will say.
            let version = stage.cluster.api.get("/version").await?;
            let version = ["--kube-version", version["gitVersion"].as_str().unwrap_or_default()];
            let rendered =
                helm().args(["template", "--skip-tests"]).args(version).args(&chart).hiding_arguments();
            let found =
                rendered.run().await.and_then(|text| manifest::parse(release, &text)).unwrap_or_default();
            load_named(stage, &manifest::values(&found.objects)).await?;
        }
        helm()
            .args(["upgrade", "--install", "--create-namespace"])
            .args(&chart)
            .hiding_arguments()
            .run()
            .await?;

        let manifests =
            manifest::parse(release, &helm().args(["get", "manifest", release]).run().await?)?.objects;
        load_named(stage, &manifest::values(&manifests)).await?;
        review_in_step(stage).await;
        if stage.step.is_none() {
            let paths =
                manifests.iter().map(|manifest| stage.cluster.objects.path_of(manifest, Some(namespace)));
            stage.cluster.objects.await_ready(&futures::future::try_join_all(paths).await?).await?;
        }
        Ok(Done::new(format!("release {release} has {} objects", manifests.len())))
    }
}
