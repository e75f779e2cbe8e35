//! Kubernetes manifests, read from files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::catalogue::yaml_files;
use super::limits;
use super::tree::{no_break_hint, read_text, refuse_deep_nesting, syntax_problem};

/// One object.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    /// As written: the API server reads it as kubectl would, with `0644` as octal and `yes` as true.
    pub text: String,
    pub value: Value,
}

impl Manifest {
    pub fn from_value(value: Value) -> Result<Self> {
        Self::new(value.to_string(), value)
    }

    fn new(text: String, value: Value) -> Result<Self> {
        let field = |pointer: &str| value.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let needed = |pointer: &str| {
            field(pointer).with_context(|| format!("has no `{}`", pointer[1..].replace('/', ".")))
        };
        let (api_version, kind, name) = (needed("/apiVersion")?, needed("/kind")?, needed("/metadata/name")?);
        let namespace = field("/metadata/namespace").filter(|namespace| !namespace.is_empty());
        for part in namespace.iter().chain([&name]) {
            let breaks_url = part.contains(['/', '%', '?', '#', ' ']) || part == "..";
            ensure!(!breaks_url, "has the name `{part}`, which Kubernetes does not allow");
        }
        Ok(Self { api_version, kind, name, namespace, text, value })
    }
}

/// The objects in a file or a folder.
pub fn read(path: &Path) -> Result<Vec<Manifest>> {
    let files = match path.is_dir() {
        true => yaml_files(path, &["yaml", "yml", "json"])?,
        false => vec![path.to_owned()],
    };
    let mut manifests = Vec::new();
    for file in files {
        let text = read_text(&file, limits::MANIFEST_BYTES)?;
        manifests.extend(parse(&file.display().to_string(), &text)?);
    }
    ensure!(!manifests.is_empty(), "{} holds no objects", path.display());
    Ok(manifests)
}

/// The objects in YAML text, split at `---` lines as kubectl splits it.
pub fn parse(name: &str, text: &str) -> Result<Vec<Manifest>> {
    refuse_deep_nesting(name, text)?;
    let mut documents = vec![(0, String::new())];
    for (index, line) in text.lines().enumerate() {
        if line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t'])) {
            documents.push((index, String::new()));
        }
        if let Some((_, document)) = documents.last_mut() {
            document.extend([line, "\n"]);
        }
    }
    let mut manifests = Vec::new();
    for (first_line, document) in documents {
        let value = to_json(&document).or_else(|error| {
            // Read again with the lines before it blank, so that the message has the file's line.
            let padded = "\n".repeat(first_line) + &document;
            bail!(syntax_problem(name, &padded, &to_json(&padded).err().unwrap_or(error)))
        })?;
        let objects = match (&value, value.get("items").and_then(Value::as_array)) {
            (Value::Null, _) => vec![],
            (_, Some(items)) if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) => {
                items.iter().cloned().map(Manifest::from_value).collect()
            }
            _ => vec![Manifest::new(document, value)],
        };
        for object in objects {
            manifests.push(object.or_else(|error| {
                let hint = no_break_hint(text).map(|hint| format!("; {hint}")).unwrap_or_default();
                bail!("{name}:{}: this object {error}{hint}", first_line + 1)
            })?);
        }
    }
    Ok(manifests)
}

fn to_json(document: &str) -> serde_yaml::Result<Value> {
    let mut yaml: serde_yaml::Value = serde_yaml::from_str(document)?;
    yaml.apply_merge()?;
    serde_json::to_value(yaml).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    #[test]
    fn empty_documents_and_line_ends_change_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for end in ["\n", "\r\n", "\r"] {
            std::fs::write(&file, format!("# head\n---\n{MAP}--- # two\n{MAP}---\n").replace('\n', end))
                .unwrap();
            let names: Vec<_> = read(file.path()).unwrap().into_iter().map(|m| m.name).collect();
            assert_eq!(names, ["a", "a"], "{end:?}");
        }
    }

    #[test]
    fn mistakes_are_placed_in_the_whole_file() {
        let error = |rest| parse("m.yaml", &format!("{MAP}---\n{rest}")).unwrap_err().to_string();
        assert!(error("a: b\n\tc: d\n").starts_with("m.yaml:6:"));
        assert_eq!(error("kind: Pod\n"), "m.yaml:4: this object has no `apiVersion`");
        assert!(error(&MAP.replace(": ", ":\u{a0}")).contains("no-break space"));
    }
}
