//! Kustomize folders, as far as they can be known without kubectl.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::text::glance;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kustomization {
    resources: Vec<PathBuf>,
    bases: Vec<PathBuf>,
    components: Vec<PathBuf>,
}

fn kustomization(folder: &Path) -> Option<PathBuf> {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    names.into_iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

pub fn is_kustomize_folder(folder: &Path) -> bool {
    kustomization(folder).is_some()
}

/// A file or a folder, and if that is a kustomize folder, every folder that it builds on.
pub fn with_bases(path: &Path) -> Vec<PathBuf> {
    let (mut bases, mut waiting) = (BTreeSet::new(), vec![path.to_owned()]);
    while let Some(folder) = waiting.pop() {
        // What is wrong with it, kubectl will say.
        let read = kustomization(&folder).and_then(|file| serde_yaml::from_str(&glance(&file).ok()?).ok());
        let Kustomization { resources, bases: older, components } = read.unwrap_or_default();
        let named = [resources, older, components].concat().into_iter();
        let found = named.filter_map(|name| folder.join(name).canonicalize().ok());
        waiting.extend(found.filter(|base| base.is_dir() && bases.insert(base.clone())));
    }
    [path.to_owned()].into_iter().chain(bases).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bases_are_followed_even_in_a_circle() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for (name, text) in
            [("top", "resources: [../a, web.yaml]"), ("a", "components: [../b]"), ("b", "bases: [../a]")]
        {
            std::fs::create_dir(root.join(name)).unwrap();
            std::fs::write(root.join(name).join("kustomization.yaml"), text).unwrap();
        }
        assert_eq!(with_bases(&root.join("top")), ["top", "a", "b"].map(|name| root.join(name)));
    }
}
