//! Kubernetes manifests, read far enough to find mistakes without a cluster. What their values mean is
//! for kubectl to say.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use unkind_core::vocabulary::limits;

use super::folders::{is_in_chart, yaml_files};
use super::nesting::refuse_deep;
use super::text::{glance, no_break_hint, read_text, syntax_problem};

/// One object.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub value: Value,
}

impl Manifest {
    pub fn from_value(value: Value) -> Result<Self> {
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
        Ok(Self { api_version, kind, name, namespace, value })
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

pub fn values(manifests: &[Manifest]) -> Vec<Value> {
    manifests.iter().map(|manifest| manifest.value.clone()).collect()
}

/// What some files hold.
#[derive(Debug, Default)]
pub struct Found {
    /// Each document that has objects, as kubectl can read it from a file of its own.
    pub documents: Vec<String>,
    pub objects: Vec<Manifest>,
    /// The files of a folder that are no manifests.
    pub passed_over: Vec<PathBuf>,
}

impl Found {
    /// Adds a file, or all below a folder.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let before = self.objects.len();
        let files =
            if path.is_dir() { yaml_files(path, &["yaml", "yml", "json"])? } else { vec![path.to_owned()] };
        for file in files {
            let text = read_text(&file, limits::MANIFEST_BYTES).map_err(anyhow::Error::from);
            match text.and_then(|text| parse(&file.display().to_string(), &text)) {
                Ok(found) => {
                    self.documents.extend(found.documents);
                    self.objects.extend(found.objects);
                }
                Err(_)
                    if path.is_dir()
                        && (is_in_chart(&file, path) || !is_meant_as_manifest(&glance(&file)?)) =>
                {
                    self.passed_over.push(file);
                }
                Err(error) => return Err(error),
            }
        }
        ensure!(self.objects.len() > before, "{} holds no objects", path.display());
        Ok(())
    }

    /// Adds an object that is written in a scenario, or text that holds some.
    pub fn take_inline(&mut self, name: &str, written: &Value) -> Result<()> {
        let text =
            written.as_str().map_or_else(|| with_octal_modes(written.clone()).to_string(), str::to_owned);
        let found = parse(name, &text)?;
        ensure!(!found.objects.is_empty(), "{name} holds no objects");
        self.documents.extend(found.documents);
        self.objects.extend(found.objects);
        Ok(())
    }
}

/// What each file or folder holds, so that the runs of a matrix read it once between them.
#[derive(Default)]
pub struct Shelf(HashMap<PathBuf, Rc<Found>>);

impl Shelf {
    pub fn read(&mut self, path: &Path) -> Result<Rc<Found>> {
        if let Some(found) = self.0.get(path) {
            return Ok(found.clone());
        }
        let mut found = Found::default();
        found.read(path)?;
        Ok(self.0.entry(path.to_owned()).or_insert(found.into()).clone())
    }
}

/// The objects that are defined more than once.
pub fn repeated<'a>(objects: impl Iterator<Item = &'a Manifest>, namespace: &'a str) -> BTreeSet<String> {
    let mut seen = HashSet::new();
    let is_repeated = |&Manifest { api_version, kind, name, namespace: own, .. }: &&'a Manifest| {
        let group = api_version.rsplit_once('/').map(|(group, _)| group);
        !seen.insert((group, kind, own.as_deref().unwrap_or(namespace), name))
    };
    objects.filter(is_repeated).map(Manifest::title).collect()
}

/// kubectl reads a file's mode such as `0644` as octal, where a scenario's YAML keeps it as text.
fn with_octal_modes(mut object: Value) -> Value {
    let mut waiting = vec![&mut object];
    while let Some(value) = waiting.pop() {
        match value {
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => {
                let is_file = fields.contains_key("path");
                for (key, value) in
                    fields.iter_mut().filter(|(key, _)| !["data", "stringData"].contains(&key.as_str()))
                {
                    let digits =
                        value.as_str().filter(|_| key == "defaultMode" || (key == "mode" && is_file));
                    match digits.and_then(|digits| u32::from_str_radix(digits.strip_prefix('0')?, 8).ok()) {
                        Some(mode) => *value = mode.into(),
                        None => waiting.push(value),
                    }
                }
            }
            _ => {}
        }
    }
    object
}

/// Of a file that does not parse as one: whether it is a manifest with a mistake, and not another tool's file.
fn is_meant_as_manifest(text: &str) -> bool {
    let lines =
        || text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '-']));
    let margin = lines().map(|line| line.len() - line.trim_start().len()).min().unwrap_or_default();
    let top = || lines().filter_map(|line| line.get(margin..));
    let is_in_braces = top().any(|line| line.starts_with('{') && !line.starts_with("{{"));
    let has = |key: &&str| {
        (is_in_braces && text.contains(key))
            || top().any(|line| line.trim_start_matches(['"', '\'']).starts_with(key))
    };
    let is_a_tools = ["kustomize.config.k8s.io/", "kind.x-k8s.io/", "apiVersion: skaffold/"];
    ["apiVersion", "kind", "metadata"].into_iter().filter(has).count() >= 2
        && !is_a_tools.iter().any(|mark| text.contains(mark))
}

/// Each document with the number of lines before it, split at `---` lines as kubectl splits it.
fn split(text: &str) -> Vec<(usize, String)> {
    let mut documents = vec![(0, String::new())];
    for (index, line) in text.lines().enumerate() {
        let rest = line.strip_prefix("---").filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']));
        documents.extend(rest.map(|_| (index, String::new())));
        if let Some((_, document)) = documents.last_mut() {
            document.extend([rest.map_or(line, str::trim_start), "\n"]);
        }
    }
    documents
}

/// The objects in YAML or JSON text.
pub fn parse(name: &str, text: &str) -> Result<Found> {
    let mut found = Found::default();
    for (first_line, document) in split(text) {
        // Not all JSON is YAML: it may escape an emoji as two halves.
        let json =
            serde_json::Deserializer::from_str(&document).into_iter().collect::<Result<Vec<Value>, _>>();
        let (values, document) = match json {
            Ok(values) => (values, document),
            // The comment keeps kubectl from taking a leading `{` for JSON.
            Err(_) => (vec![yaml(name, &document, first_line)?], format!("#\n{document}")),
        };
        let before = found.objects.len();
        for object in values.into_iter().flat_map(unlisted).map(Manifest::from_value) {
            found.objects.push(object.or_else(|error| {
                let hint = no_break_hint(text).map(|hint| format!("; {hint}")).unwrap_or_default();
                bail!("{name}:{}: this object {error}{hint}", first_line + 1)
            })?);
        }
        found.documents.extend((found.objects.len() > before).then_some(document));
    }
    Ok(found)
}

/// The objects of a list. Those in a `PodList` from the API do not say what they are.
fn unlisted(value: Value) -> Vec<Value> {
    let of = value["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
    let Some((of, items)) = of.zip(value["items"].as_array()) else {
        return Vec::from_iter((!value.is_null()).then_some(value));
    };
    let typed = |item: &Value| {
        let mut item = item.clone();
        if let Some(fields) =
            item.as_object_mut().filter(|fields| !of.is_empty() && !fields.contains_key("kind"))
        {
            fields.extend([
                ("kind".to_owned(), of.into()),
                ("apiVersion".to_owned(), value["apiVersion"].clone()),
            ]);
        }
        item
    };
    items.iter().map(typed).flat_map(unlisted).collect()
}

fn yaml(name: &str, document: &str, first_line: usize) -> Result<Value> {
    let read = |text: &str| {
        refuse_deep(name, text)?;
        to_json(text).map_err(|error| syntax_problem(name, text, &error))
    };
    // Read again with the lines before it blank, so that the message has the file's line.
    Ok(read(document).or_else(|_| read(&("\n".repeat(first_line) + document)))?)
}

fn to_json(document: &str) -> serde_yaml::Result<Value> {
    // Of a key that appears twice kubectl takes the last, as a JSON value does.
    let last_keys = |_| serde_yaml::from_str::<Value>(document).and_then(serde_yaml::to_value);
    let mut yaml: serde_yaml::Value = serde_yaml::from_str(document).or_else(last_keys)?;
    yaml.apply_merge()?;
    serde_json::to_value(yaml).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_mode_is_octal_as_it_is_in_a_file() {
        let volume = serde_json::json!({"defaultMode": "0644", "items": [{"path": "a", "mode": "0400"}]});
        let object = serde_json::json!({"volumes": [volume], "data": {"path": "a", "mode": "0400"}});
        let wanted = r#"{"volumes":[{"defaultMode":420,"items":[{"path":"a","mode":256}]}],"data":{"path":"a","mode":"0400"}}"#;
        assert_eq!(with_octal_modes(object).to_string(), wanted);
    }

    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    fn read(files: &[(&str, &[u8])]) -> Result<Found> {
        let (folder, mut found) = (tempfile::tempdir().unwrap(), Found::default());
        for (name, content) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        found.read(folder.path()).map(|()| found)
    }

    fn titles(content: &[u8]) -> Vec<String> {
        read(&[("m.yaml", content)]).unwrap().objects.iter().map(Manifest::title).collect()
    }

    #[test]
    fn empty_documents_line_ends_and_encodings_change_nothing() {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("\u{feff}# head\n---\n{MAP}--- # two\n{MAP}---\n").replace('\n', end);
            let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            assert_eq!([titles(text.as_bytes()), titles(&wide)], [["configmap/a"; 2]; 2], "{end:?}");
        }
    }

    #[test]
    fn what_kubectl_takes_is_taken() {
        for text in [
            &format!("{MAP}data: {{b: c, b: d}}"),
            r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"b": "\ud83c\udf89"}}"#,
            "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}",
        ] {
            assert_eq!(titles(text.as_bytes()), ["configmap/a"], "{text}");
        }
    }

    #[test]
    fn a_folder_passes_over_other_files_but_not_over_mistakes() {
        let found = read(&[
            ("a.yaml", MAP.as_bytes()),
            ("deep/again.yaml", MAP.replace("{name", "{namespace: default, name").as_bytes()),
            ("values.yaml", b"replicas: 2"),
            ("package.json", b"{\"name\": \"shop\"}"),
            ("kustomization.yaml", b"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"),
            ("chart/Chart.yaml", b"apiVersion: v2\nname: shop"),
            ("chart/templates/map.yaml", b"apiVersion: v1\nkind: ConfigMap\n{{- if .Values.a }}"),
        ]);
        let found = found.unwrap();
        assert_eq!((found.objects.len(), found.passed_over.len()), (2, 5));
        assert_eq!(Vec::from_iter(repeated(found.objects.iter(), "default")), ["configmap/a"]);
        assert!(repeated(found.objects.iter(), "shop").is_empty());
        let indented = "  apiVersion: v1\n  kind: Pod\n";
        for mistyped in [&MAP.replace("apiVersion", "apiversion"), "{apiVersion: v1, kind: Pod}", indented] {
            assert!(
                read(&[("a.yaml", MAP.as_bytes()), ("b.yaml", mistyped.as_bytes())]).is_err(),
                "{mistyped}"
            );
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
