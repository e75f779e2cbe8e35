//! Parameters: their values in one run, and their place in the tree.

use std::collections::BTreeSet;
use unkind_core::vocabulary::Place;

use indexmap::IndexMap;
use unkind_core::vocabulary::{Mistake, Settings, limits};

use super::tree::{Content, Document, Node};

/// The keys of a matrix and a condition that are not parameters.
pub const VERSION_KEYS: [&str; 2] = ["kubernetes", "etcd"];

pub struct Params {
    values: IndexMap<String, Node>,
    /// Each parameter with each value that the file or this run gives it.
    offered: Vec<(String, String)>,
}

impl Params {
    /// The file's parameters, with `settings` in place of their defaults.
    pub fn of(root: &Node, settings: &Settings) -> Result<Self, Mistake> {
        let mut params = IndexMap::new();
        for (key, default) in map_under(root, "params")? {
            let name = key.text().unwrap_or_default();
            if VERSION_KEYS.contains(&name) || !is_name(name) {
                return Err(Mistake::new(format!("a parameter cannot be called `{name}`"))
                    .help("use lower-case letters, digits and `-`, and not `kubernetes` or `etcd`")
                    .at(key.place));
            }
            let value = match settings.get(name) {
                Some(text) => read_setting(name, text, default)?,
                None => default.clone(),
            };
            params.insert(name.to_owned(), value);
        }
        let controls = root.get("controls").map(Node::items).unwrap_or_default();
        let single = root.get("params").into_iter().chain(controls).flat_map(Node::entries);
        let matrix = root.get("matrix").into_iter().flat_map(Node::entries);
        let listed = matrix.flat_map(|(key, values)| values.items().iter().map(move |value| (key, value)));
        let written = single.map(|(key, value)| (key, value)).chain(listed);
        let written = written.filter_map(|(key, value)| Some((key.text()?.to_owned(), as_setting(value))));
        let current = params.iter().map(|(name, value)| (name.clone(), as_setting(value)));
        Ok(Self { offered: written.chain(current).collect(), values: params })
    }

    pub fn declares(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn as_node(&self, place: Place) -> Node {
        let entries = self.values.iter().map(|(name, value)| (Node::scalar(name, place), value.clone()));
        Node { content: Content::Map(entries.collect()), place }
    }

    /// The values that some run gives a parameter.
    pub fn offered(&self, name: &str) -> BTreeSet<&str> {
        self.offered.iter().filter(|(of, _)| of == name).map(|(_, value)| value.as_str()).collect()
    }

    pub fn get(&self, name: &str) -> Result<&Node, Mistake> {
        let names: Vec<_> = self.values.keys().collect();
        self.values.get(name).ok_or_else(|| Mistake::unknown("parameter", name, &names))
    }

    /// Replaces every `$name` under `root`. `$$name` is the text `$name`.
    pub fn fill(&self, root: &mut Node) -> Result<(), Mistake> {
        self.fill_within(root, &mut 0)
    }

    fn fill_within(&self, node: &mut Node, added: &mut usize) -> Result<(), Mistake> {
        let place = node.place;
        match node.text().and_then(|text| text.strip_prefix('$')).map(str::to_owned) {
            Some(name) if is_name(&name) => {
                *node = self.get(&name).map_err(|mistake| mistake.at(place))?.clone();
                *added += move_to(node, place);
            }
            Some(text) if text.strip_prefix('$').is_some_and(is_name) => {
                node.content = Content::Scalar { text, literal: None };
            }
            _ => {
                for child in node.children_mut() {
                    self.fill_within(child, added)?;
                }
            }
        }
        if *added > limits::VALUES {
            let message = format!("expands to more than the limit of {} values", limits::VALUES);
            return Err(Mistake::new(message).at(place));
        }
        Ok(())
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Points messages about `node` at `place`, and returns its weight in values.
fn move_to(node: &mut Node, place: Place) -> usize {
    node.place = place;
    if let Content::Map(entries) = &mut node.content {
        entries.iter_mut().for_each(|(key, _)| key.place = place);
    }
    let own = 1 + node.text().map_or(0, |text| text.len() / 64);
    own + node.children_mut().into_iter().map(|child| move_to(child, place)).sum::<usize>()
}

pub fn map_under<'a>(root: &'a Node, key: &str) -> Result<&'a [(Node, Node)], Mistake> {
    match root.get(key).map(|node| &node.content) {
        None => Ok(&[]),
        Some(Content::Map(entries)) => Ok(entries),
        Some(_) => Err(Mistake::new(format!("`{key}` must be a map")).at(root.place_of(key))),
    }
}

/// A setting is plain text, unless it opens a YAML list, map or quoted string.
/// If the default is a number in quotes, a number stays text too.
fn read_setting(name: &str, text: &str, default: &Node) -> Result<Node, Mistake> {
    let read = |text| Document::parse(&format!("--set {name}"), text).map(|document| document.root);
    let is_literal = |node: &Node| matches!(node.content, Content::Scalar { literal: Some(_), .. });
    let is_quoted = !is_literal(default)
        && default.text().is_some_and(|text| read(text).is_ok_and(|node| is_literal(&node)));
    let (parsed, place) = (read(text), default.place);
    let mut node = match parsed {
        parsed if text.starts_with(['[', '{', '"']) => parsed.map_err(Mistake::new)?,
        Ok(node) if node.text() == Some(text) && !is_quoted => node,
        _ => Node::scalar(text, place),
    };
    move_to(&mut node, place);
    Ok(node)
}

/// The text that, given to `--set`, means this node.
pub fn as_setting(node: &Node) -> String {
    match node.text() {
        Some(text) if !text.starts_with(['[', '{', '"']) => text.to_owned(),
        _ => as_flow(node),
    }
}

/// The YAML that, in a file, means this node, whose parameters are already filled in.
pub fn as_source(node: &Node) -> String {
    fn escape(node: &mut Node) {
        match &mut node.content {
            Content::Scalar { text, .. } if text.strip_prefix('$').is_some_and(is_name) => {
                text.insert(0, '$')
            }
            _ => node.children_mut().into_iter().for_each(escape),
        }
    }
    let mut node = node.clone();
    escape(&mut node);
    as_flow(&node)
}

/// Text as YAML, in quotes unless it surely needs none.
pub fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./=% ".contains(c))
        && serde_yaml::from_str::<serde_yaml::Value>(text).is_ok_and(|read| read.as_str() == Some(text));
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

fn as_flow(node: &Node) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match &node.content {
        Content::Null => "null".to_owned(),
        Content::Scalar { text, literal: Some(_) } => text.clone(),
        Content::Scalar { text, .. } => quoted(text),
        Content::List(items) => format!("[{}]", joined(items.iter().map(as_flow).collect())),
        Content::Map(entries) => {
            let entry = |(key, value): &(Node, Node)| format!("{}: {}", as_flow(key), as_flow(value));
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
    }
}
