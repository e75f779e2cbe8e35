//! What every scenario that is written from an exploration takes over from its file.

use std::path::Path;

use unkind_core::vocabulary::listed;

use super::file::FORMAT;
use super::params::{Params, as_source, quoted};
use super::tree::{Content, Node};

/// The file's keys beside `explore`, with the parameters filled in.
#[derive(Debug)]
pub struct Surroundings(Vec<(Node, Node)>);

impl Surroundings {
    pub fn of(root: &Node, params: &Params) -> Self {
        let is_kept = |(key, _): &&(Node, Node)| {
            matches!(key.text(), Some("include" | "cluster" | "egress" | "setup" | "probes" | "always"))
        };
        let mut kept: Vec<_> = root.entries().iter().filter(is_kept).cloned().collect();
        // The included files still use them.
        if let Some((key, _)) = root.entry("params").filter(|_| root.get("include").is_some()) {
            kept.insert(0, (key.clone(), params.as_node(key.place)));
        }
        Self(kept)
    }

    /// A scenario whose paths are relative to `folder`. Each further probe, and each key of a step, is a `key: value`.
    pub fn scenario(&self, about: &str, folder: &Path, probes: &[String], steps: &[Vec<String>]) -> String {
        let folder = quoted(&folder.to_string_lossy());
        let mut text = format!("version: {FORMAT}\nabout: {}\nfolder: {folder}\n", quoted(about));
        let mut probes = probes.to_vec();
        for (key, value) in &self.0 {
            let mut lines: Vec<_> = match &value.content {
                Content::List(items) => items.iter().map(|item| format!("- {}", as_source(item))).collect(),
                _ => value.entries().iter().map(entry).collect(),
            };
            if key.text() == Some("probes") {
                lines.append(&mut probes);
            }
            text += &block(&as_source(key), &lines).unwrap_or(format!(
                "{}: {}\n",
                as_source(key),
                as_source(value)
            ));
        }
        let steps = Vec::from_iter(steps.iter().map(|keys| format!("- {{{}}}", listed(keys))));
        text.extend(block("probes", &probes).into_iter().chain(block("steps", &steps)));
        text
    }
}

pub fn entry((key, value): &(Node, Node)) -> String {
    format!("{}: {}", as_source(key), as_source(value))
}

fn block(key: &str, lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| format!("{key}:\n  {}\n", lines.join("\n  ")))
}
