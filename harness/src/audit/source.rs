//! What the user gave: how it is rendered, and the actions that install it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use unkind_core::vocabulary::Shape;
use unkind_core::vocabulary::values::ImageName;

use crate::input::kustomize::is_kustomize_folder;
use crate::input::manifest::{Found, Manifest};
use crate::local::Program;
use crate::supply::Supply;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Manifests,
    Kustomize,
    Chart,
}

enum Image {
    Name(ImageName),
    Archive(PathBuf),
}

pub struct Source {
    form: Form,
    /// All paths are canonical.
    path: PathBuf,
    values: Vec<PathBuf>,
    images: Vec<Image>,
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("there is no file or folder {}", path.display()))
}

impl Source {
    pub fn new(path: &Path, values: &[PathBuf], images: &[String]) -> Result<Self> {
        let path = real(path)?;
        let form = if path.join("Chart.yaml").is_file() || path.extension().is_some_and(|end| end == "tgz") {
            Form::Chart
        } else if is_kustomize_folder(&path) {
            Form::Kustomize
        } else {
            Form::Manifests
        };
        ensure!(
            values.is_empty() || form == Form::Chart,
            "`--values` goes with a chart, and this has no Chart.yaml"
        );
        let image = |text: &String| match text.parse() {
            Ok(name) if !Path::new(text).is_file() && !text.ends_with(".tar") => Ok(Image::Name(name)),
            _ => real(Path::new(text)).map(Image::Archive),
        };
        let values = values.iter().map(|file| real(file)).collect::<Result<_>>()?;
        Ok(Self { form, path, values, images: images.iter().map(image).collect::<Result<_>>()? })
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.form != Form::Kustomize && path.starts_with(&self.path)
    }

    /// The chart's folder gives it, as it does for most people.
    fn release(&self) -> &str {
        let is_label = |name: &&str| {
            name.len() <= 40
                && name.starts_with(|c: char| c.is_ascii_lowercase())
                && !name.ends_with('-')
                && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        };
        self.path.file_name().and_then(|name| name.to_str()).filter(is_label).unwrap_or("app")
    }

    /// Its objects, if no program is needed to tell.
    pub fn plain_objects(&self) -> Result<Option<Vec<Manifest>>> {
        let mut found = Found::default();
        match self.form {
            Form::Manifests => found.read(&self.path).map(|()| Some(found.objects)),
            Form::Kustomize | Form::Chart => Ok(None),
        }
    }

    /// The program that prints its objects. It is given no cluster to ask.
    pub async fn renderer(&self, supply: &Supply) -> Result<Program> {
        let shape = Shape::default();
        let release = supply.source.release(&shape)?;
        let program = if self.form == Form::Chart {
            let helm = Program::new(supply.helm().await?).args(["template", self.release()]).arg(&self.path);
            let helm = self.values.iter().fold(helm, |helm, file| helm.arg("--values").arg(file));
            helm.args([
                "--namespace",
                "default",
                "--skip-tests",
                "--kube-version",
                &release.kubernetes.to_string(),
            ])
        } else {
            Program::new(supply.parts(&release, &shape).await?.kubectl).arg("kustomize").arg(&self.path)
        };
        Ok(program.env("KUBECONFIG", "/dev/null"))
    }

    /// For a scenario in this folder, which must be canonical.
    pub fn install(&self, folder: &Path) -> Result<Vec<Value>> {
        let way = |path: &PathBuf| {
            let way =
                pathdiff::diff_paths(path, folder).and_then(|way| way.into_os_string().into_string().ok());
            way.with_context(|| format!("a scenario cannot name {}", path.display()))
        };
        let load = |image: &Image| match image {
            Image::Name(name) => Ok(json!({"image": name})),
            Image::Archive(file) => Ok(json!({"image": {"archive": way(file)?}})),
        };
        let install = match self.form {
            Form::Manifests => json!({"apply": way(&self.path)?}),
            Form::Kustomize => json!({"kustomize": way(&self.path)?}),
            Form::Chart => {
                let values = self.values.iter().map(way).collect::<Result<Vec<_>>>()?;
                json!({"helm": {"chart": way(&self.path)?, "release": self.release(), "values": values}})
            }
        };
        self.images.iter().map(load).chain([Ok(install)]).collect()
    }
}
