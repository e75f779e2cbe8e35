//! Finding the files that a scenario includes, and merging their keys with its own.

use std::path::{Component, Path, PathBuf};

use unkind_core::vocabulary::{Mistake, limits};

use super::decode::decode;
use super::file::check_format;
use super::sources::{IncludedFile, Sources};
use super::tree::{Content, Document, Node};
use crate::input::Problem;

const SHARED: [&str; 5] = ["cluster", "params", "setup", "probes", "always"];

/// An included file may be a scenario itself, and keeps these to itself.
const PRIVATE: [&str; 11] = [
    "version", "about", "tags", "include", "matrix", "controls", "attempts", "folder", "egress", "steps",
    "explore",
];

/// Gives a file's text, from its name in the scenario and its path.
pub type Reader<'a> = dyn Fn(&str, &Path) -> Result<String, Problem> + 'a;

struct Search<'a> {
    /// The folder of the scenario's own file.
    home: &'a Path,
    read: &'a Reader<'a>,
    /// The names of the files that are being read, outermost first.
    open: Vec<String>,
    found: Vec<IncludedFile>,
}

/// So that two ways to one file give one name.
fn tidied(path: &Path) -> String {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy.to_string_lossy().into_owned()
}

/// What a file's paths are relative to, where `beside` is its own folder.
fn base_of(document: &Document, beside: &Path) -> PathBuf {
    document.root.get("folder").and_then(Node::text).map_or(beside.to_owned(), |folder| beside.join(folder))
}

impl Search<'_> {
    /// `base` is relative to `home`.
    fn follow(&mut self, document: &Document, base: &Path) -> Result<(), Problem> {
        for item in document.root.get("include").map(Node::items).unwrap_or_default() {
            let refuse = |why: String| document.problem(Mistake::new(why).at(item.place));
            let way = base.join(decode::<PathBuf>(item).map_err(|mistake| document.problem(mistake))?);
            let (name, path) = (tidied(&way), self.home.join(&way));
            if self.open.contains(&name) {
                return Err(refuse(format!("{name} includes itself")));
            } else if self.found.iter().any(|file| file.name == name) {
                continue;
            } else if self.found.len() + self.open.len() >= limits::INCLUDES {
                return Err(refuse(format!("more included files than the limit of {}", limits::INCLUDES)));
            }
            let text = (self.read)(&name, &path).map_err(|problem| refuse(problem.to_string()))?;
            let document = Document::parse(&path.display().to_string(), &text)?;
            let shared = shared_keys(&document.root).map_err(|mistake| document.problem(mistake))?;
            let base = base_of(&document, way.parent().unwrap_or(&way));
            self.open.push(name.clone());
            self.follow(&document, &base)?;
            self.open.pop();
            self.found.push(IncludedFile { name, path, folder: self.home.join(base), document, shared });
        }
        Ok(())
    }
}

fn shared_keys(root: &Node) -> Result<Node, Mistake> {
    let Content::Map(entries) = &root.content else {
        return Err(Mistake::new("an included file must be a map of a scenario's keys").at(root.place));
    };
    if root.get("version").is_some() {
        check_format(root)?;
    }
    let is_in = |keys: &[&str], key: &Node| keys.contains(&key.text().unwrap_or_default());
    if let Some((key, _)) = entries.iter().find(|(key, _)| !is_in(&SHARED, key) && !is_in(&PRIVATE, key)) {
        return Err(Mistake::unknown("key", key.text().unwrap_or_default(), &SHARED).at(key.place));
    }
    let shared = entries.iter().filter(|(key, _)| is_in(&SHARED, key)).cloned();
    Ok(Node { content: Content::Map(shared.collect()), place: root.place })
}

pub fn gather(own: Document, home: &Path, read: &Reader) -> Result<Sources, Problem> {
    let mut search = Search { home, read, open: Vec::new(), found: Vec::new() };
    search.follow(&own, &base_of(&own, Path::new("")))?;
    Ok(Sources { own, included: search.found })
}

/// `own` with these keys of the included files taken in. A later file wins over an earlier one.
pub fn merged(mut own: Node, included: &[Node], keys: &[&str]) -> Node {
    for key in keys {
        let all = included.iter().chain([&own]).filter_map(|root| root.entry(key).cloned());
        let joined = all.reduce(|(_, earlier), (name, later)| (name, joined(key, earlier, later)));
        if let (Some(entry), Content::Map(entries)) = (joined, &mut own.content) {
            set(entries, entry);
        }
    }
    own
}

fn set(entries: &mut Vec<(Node, Node)>, entry: (Node, Node)) {
    match entries.iter_mut().find(|(key, _)| key.text() == entry.0.text()) {
        Some(old) => *old = entry,
        None => entries.push(entry),
    }
}

/// A value of the wrong form is handed on alone, to be refused where it stands.
fn joined(key: &str, earlier: Node, later: Node) -> Node {
    let place = later.place;
    if key == "setup" {
        return Node { content: Content::List([earlier.items(), later.items()].concat()), place };
    }
    let entries = |node: &Node| match &node.content {
        Content::Map(entries) => Some(entries.clone()),
        Content::Scalar { .. } if key == "cluster" => {
            Some(vec![(Node::scalar("base", node.place), node.clone())])
        }
        _ => None,
    };
    let Some(mut all) = entries(&earlier) else { return earlier };
    let Some(newer) = entries(&later) else { return later };
    newer.into_iter().for_each(|entry| set(&mut all, entry));
    Node { content: Content::Map(all), place }
}
