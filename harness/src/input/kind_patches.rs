//! Patches for kubeadm's configuration. kind drops without a word any that does not name one of its own
//! documents, in the format in which it wrote that.

use serde::Deserialize;
use serde_yaml::{Mapping, Value};
use unkind_core::vocabulary::{KindSettings, Mistake};

const KUBEADM: &str = "kubeadm.k8s.io/v1beta3";
/// kubeadm's current format, which kind does not write yet.
const NEWER_KUBEADM: &str = "kubeadm.k8s.io/v1beta4";

/// What kind writes: each kind, with its `apiVersion`.
const DOCUMENTS: [(&str, &str); 5] = [
    ("ClusterConfiguration", KUBEADM),
    ("InitConfiguration", KUBEADM),
    ("JoinConfiguration", KUBEADM),
    ("KubeletConfiguration", "kubelet.config.k8s.io/v1beta1"),
    ("KubeProxyConfiguration", "kubeproxy.config.k8s.io/v1alpha1"),
];

/// `None` if it is not YAML, which kind reports itself.
fn documents(patch: &str) -> Option<Vec<Value>> {
    super::nesting::refuse_deep("", patch).ok()?;
    let all = serde_yaml::Deserializer::from_str(patch).map(|yaml| Value::deserialize(yaml).ok());
    Some(all.collect::<Option<Vec<_>>>()?.into_iter().filter(|document| !document.is_null()).collect())
}

/// A warning for each patch that would match nothing.
pub fn dropped(settings: &KindSettings) -> impl Iterator<Item = String> {
    let all = settings.kubeadm_config_patches.iter().filter_map(|patch| documents(patch)).flatten();
    all.filter_map(|document| {
        Some(format!("kind ignores one of `kubeadmConfigPatches`: {}", mismatch(&document)?))
    })
}

fn mismatch(document: &Value) -> Option<String> {
    let Some(kind) = document["kind"].as_str() else { return Some("it has no `kind`".to_owned()) };
    let Some((_, wanted)) = DOCUMENTS.iter().find(|(known, _)| *known == kind) else {
        let Mistake { message, help, .. } =
            Mistake::unknown("kind", kind, &DOCUMENTS.map(|(known, _)| known));
        return Some(format!("{message}; {}", help.unwrap_or_default()));
    };
    let given = document["apiVersion"].as_str()?;
    let fits = given == *wanted || (given, *wanted) == (NEWER_KUBEADM, KUBEADM);
    (!fits).then(|| format!("its `apiVersion` is `{given}`, and {kind} has `{wanted}`"))
}

/// The patch in the format that kind writes. One that is in that format already stays as it was typed.
pub fn as_kind_takes(patch: &str) -> Vec<String> {
    let written = documents(patch).unwrap_or_default();
    let mut older = written.clone();
    older.iter_mut().for_each(make_older);
    if older == written {
        return vec![patch.to_owned()];
    }
    older.iter().filter_map(|document| serde_yaml::to_string(document).ok()).collect()
}

/// The newer format lists flags by `name` and `value`, where the older has a map.
fn make_older(value: &mut Value) {
    for (key, value) in value.as_mapping_mut().into_iter().flatten() {
        match (key.as_str(), &*value) {
            (Some("apiVersion"), Value::String(version)) if version == NEWER_KUBEADM => {
                *value = KUBEADM.into()
            }
            (Some("extraArgs" | "kubeletExtraArgs"), Value::Sequence(flags)) => {
                *value = Value::Mapping(flag_map(flags));
            }
            _ => make_older(value),
        }
    }
}

/// A flag that is given twice gets both values, as Kubernetes' flags for lists take them.
fn flag_map(flags: &[Value]) -> Mapping {
    let mut map = Mapping::new();
    for flag in flags {
        let earlier = map.get(&flag["name"]).and_then(Value::as_str).zip(flag["value"].as_str());
        let value = earlier.map_or(flag["value"].clone(), |(first, next)| format!("{first},{next}").into());
        map.insert(flag["name"].clone(), value);
    }
    map
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(patch: &str) -> Vec<String> {
        dropped(&KindSettings { kubeadm_config_patches: vec![patch.into()], ..KindSettings::default() })
            .collect()
    }

    #[test]
    fn the_newer_format_is_rewritten_and_the_older_left_alone() {
        let newer = format!(
            "apiVersion: {NEWER_KUBEADM}\nkind: ClusterConfiguration\n\
             etcd: {{local: {{extraArgs: [{{name: a, value: '7'}}, {{name: b, value: x}}, {{name: b, value: z}}]}}}}"
        );
        let older = format!(
            "apiVersion: {KUBEADM}\nkind: ClusterConfiguration\netcd: {{local: {{extraArgs: {{a: '7', b: 'x,z'}}}}}}"
        );
        assert_eq!(documents(&as_kind_takes(&newer).concat()), documents(&older));
        assert_eq!(as_kind_takes(&older), [older.as_str()]);
        assert!(warnings(&newer).is_empty() && warnings(&older).is_empty());
    }

    #[test]
    fn a_patch_that_matches_no_document_is_warned_of() {
        let [mistyped] = &warnings("kind: InitConfiguration\n---\nkind: KubeletConfig\n---\n")[..] else {
            panic!()
        };
        assert!(mistyped.contains("KubeletConfiguration"), "{mistyped}");
        assert!(warnings("maxPods: 7")[0].contains("no `kind`"));
        assert!(warnings("{kind: KubeletConfiguration, apiVersion: v1}")[0].contains("v1beta1"));
    }
}
