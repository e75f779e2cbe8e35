//! From a `cluster` key to a shape, with all that it builds on.

use std::path::{Path, PathBuf};

use unkind_core::vocabulary::{Build, Mistake, Shape, limits};

use super::decode::decode;
use super::sources::Sources;
use super::tree::{Content, Document, Node};
use crate::input::{Problem, check_build, read_text};
use crate::local::built_in;

/// How many shapes may build on one another.
const BASES: usize = 8;

/// Adds the files of its bases to `read`.
pub fn shape(
    sources: &Sources,
    node: &Node,
    folder: &Path,
    read: &mut Vec<PathBuf>,
) -> Result<Shape, Problem> {
    Ok(inheriting(sources, node, folder, BASES, read)?.0)
}

/// The shape that `node` names or spells out, and the tree that it was decoded from.
fn inheriting(
    sources: &Sources,
    node: &Node,
    folder: &Path,
    bases: usize,
    read: &mut Vec<PathBuf>,
) -> Result<(Shape, Vec<(Node, Node)>), Problem> {
    let problem = |mistake: Mistake| sources.problem(mistake.at(node.place));
    let own: Shape = decode(node).map_err(problem)?;
    let mut entries = node.entries().to_vec();
    let mut components = own.components;
    for (component, build) in &mut components {
        let folder = sources.folder_of(node.place_of("components"), folder);
        check_build(build, *component, folder).map_err(|error| problem(Mistake::new(error)))?;
        if let Build::Binary(path) = build {
            *path = folder.join(&path);
        }
    }
    if let Some(name) = own.base {
        let bases = bases.checked_sub(1);
        let bases = bases.ok_or_else(|| problem(Mistake::new("shapes name each other as `base`")))?;
        let folder = sources.folder_of(node.place_of("base"), folder);
        let path = folder.join(&name);
        let text = match built_in::shape(&name) {
            Some(text) => text.to_owned(),
            None if path.is_file() => {
                read.push(path.clone());
                read_text(&path, limits::SCENARIO_BYTES)?
            }
            None => return Err(problem(Mistake::unknown("shape", &name, &built_in::shapes()))),
        };
        let base = Sources::alone(Document::parse(&name, &text)?);
        let (inherited, keys) =
            inheriting(&base, &base.own.root, path.parent().unwrap_or(folder), bases, read)?;
        entries.extend(keys.into_iter().filter(|(key, _)| key.text().and_then(|k| node.get(k)).is_none()));
        if node.get("components").is_none() {
            components = inherited.components;
        }
    }
    let merged = Node { content: Content::Map(entries.clone()), place: node.place };
    let shape = Shape { components, ..decode(&merged).map_err(problem)? };
    shape.validate().map_err(|error| problem(Mistake::new(error)))?;
    Ok((shape, entries))
}
