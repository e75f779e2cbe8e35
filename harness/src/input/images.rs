//! The images that manifests name. No I/O.

use std::collections::BTreeMap;

use serde_json::Value;
use unkind_core::vocabulary::values::ImageName;

/// Each image with its tag, and whether some container allows it to be pulled.
pub fn named_in<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeMap<String, bool> {
    let (mut waiting, mut found) = (Vec::from_iter(objects), BTreeMap::new());
    while let Some(value) = waiting.pop() {
        let containers = ["containers", "initContainers"].into_iter().filter_map(|key| value[key].as_array());
        for container in containers.flatten() {
            if let Some(Ok(image)) = container["image"].as_str().map(str::parse::<ImageName>) {
                *found.entry(tagged(&image)).or_default() |= container["imagePullPolicy"] != "Never";
            }
        }
        waiting.extend(value.as_array().into_iter().flatten());
        waiting.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
    }
    found
}

/// With a tag or a digest, and not both, since a digest wins.
fn tagged(image: &str) -> String {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let (repository, tag) =
        name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
    if digest.is_empty() { format!("{repository}:{tag}") } else { format!("{repository}@{digest}") }
}

/// Whether a name as a runtime lists it is this one, with its registry and `library` perhaps left out.
pub fn is_listed_as(image: &str, listed: &str) -> bool {
    let short = listed.strip_prefix("docker.io/").unwrap_or(listed);
    let image = image.strip_prefix("docker.io/").unwrap_or(image);
    short.strip_prefix("library/").unwrap_or(short) == image.strip_prefix("library/").unwrap_or(image)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn images_are_found_at_any_depth_and_get_their_tag() {
        let pod = json!({
            "initContainers": [{"image": "r.test:5000/migrate", "imagePullPolicy": "Never"}],
            "containers": [{"image": "shop"}, {"image": "db:1@sha256:12"}, {"image": "--not an image"}],
        });
        let job = json!({"spec": {"jobTemplate": {"spec": {"template": {"spec": pod}}}}});
        let found = named_in([&job, &json!({"data": {"image": "logo.png"}})]);
        let wanted = [("db@sha256:12", true), ("r.test:5000/migrate:latest", false), ("shop:latest", true)];
        assert_eq!(found, wanted.map(|(name, may_pull)| (name.to_owned(), may_pull)).into());
        assert!(is_listed_as("shop:latest", "docker.io/library/shop:latest"));
        assert!(!is_listed_as("shop:latest", "r.test/shop:latest"));
    }
}
