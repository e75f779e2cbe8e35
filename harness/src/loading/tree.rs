//! YAML as a tree whose scalars keep the text that was typed, and whose nodes can be located.
//!
//! serde_yaml offers neither directly. A first pass reads the structure; a second, guided by it,
//! asks for each scalar as text. Stopping that second pass at a node yields the node's position.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use unkind_core::vocabulary::{Mistake, Place, limits};

use crate::input::{Problem, refuse_deep, syntax_problem, too_deep};

#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    /// `literal` is set where YAML itself reads a number or a boolean.
    Scalar {
        text: String,
        literal: Option<serde_json::Value>,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list; any other node stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The value of `key`, or this node if there is none: the best place for a message about it.
    pub fn near(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(self)
    }

    /// The place of `key` itself, or of this node if there is none.
    pub fn place_of(&self, key: &str) -> Place {
        self.entry(key).map_or(self.place, |(key, _)| key.place)
    }

    /// The values directly inside this node.
    pub fn children(&self) -> Vec<&Node> {
        match &self.content {
            Content::List(items) => items.iter().collect(),
            _ => self.entries().iter().map(|(_, value)| value).collect(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Node> {
        match &mut self.content {
            Content::List(items) => items.iter_mut().collect(),
            Content::Map(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn scalar(text: impl Into<String>, place: Place) -> Self {
        Self { content: Content::Scalar { text: text.into(), literal: None }, place }
    }

    /// With every place in it moved on, so that it can stand beside another file's values.
    pub fn shifted(self, by: usize) -> Self {
        let content = match self.content {
            Content::List(items) => Content::List(items.into_iter().map(|item| item.shifted(by)).collect()),
            Content::Map(entries) => Content::Map(
                entries.into_iter().map(|(key, value)| (key.shifted(by), value.shifted(by))).collect(),
            ),
            other => other,
        };
        Self { content, place: Place(self.place.0 + by) }
    }

    /// Refuses duplicate keys, then applies merge keys.
    fn settle_keys(&mut self) -> Result<(), Mistake> {
        self.children_mut().into_iter().try_for_each(Node::settle_keys)?;
        let Content::Map(entries) = &mut self.content else { return Ok(()) };
        let mut seen = HashSet::new();
        for (key, _) in entries.iter() {
            let name = key.text().ok_or_else(|| {
                Mistake::new("a key must be plain text")
                    .help("put text that starts with `{` or `[` in quotes")
                    .at(key.place)
            })?;
            if !seen.insert(name.to_owned()) {
                return Err(Mistake::new(format!("the key `{name}` appears twice")).at(key.place));
            }
        }
        let Some(index) = entries.iter().position(|(key, _)| key.text() == Some("<<")) else {
            return Ok(());
        };
        let (_, merged) = entries.remove(index);
        for source in merged.items() {
            let Content::Map(inherited) = &source.content else {
                return Err(Mistake::new("`<<` merges only maps").at(source.place));
            };
            let is_new = |(key, _): &&(Node, Node)| key.text().is_some_and(|k| seen.insert(k.into()));
            entries.extend(inherited.iter().filter(is_new).cloned());
        }
        Ok(())
    }
}

/// The one YAML document of a file.
#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
    pub root: Node,
    /// Its number in the file, where empty documents come before it.
    index: usize,
    as_written: Node,
}

impl Document {
    pub fn parse(name: &str, text: &str) -> Result<Self, Problem> {
        refuse_deep(name, text)?;
        let mut found = None;
        for (index, yaml) in serde_yaml::Deserializer::from_str(text).enumerate() {
            let node = Structure { count: &Cell::new(0), depth: 0 }
                .deserialize(yaml)
                .map_err(|error| syntax_problem(name, text, &error))?;
            if !matches!(node.content, Content::Null) && found.replace((index, node)).is_some() {
                let mistake = Mistake::new("holds more than one YAML document");
                return Err(Problem::about(name, mistake.help("keep one scenario to a file")));
            }
        }
        let (index, mut root) = found.ok_or_else(|| Problem::about(name, Mistake::new("is empty")))?;
        reread(text, index, &mut root, None).map_err(|error| syntax_problem(name, text, &error))?;
        let as_written = root.clone();
        let settled = root.settle_keys();
        let document = Self { name: name.into(), text: text.into(), root, index, as_written };
        settled.map_err(|mistake| document.problem(mistake))?;
        Ok(document)
    }

    /// Ties a mistake to its line, if it has a place.
    pub fn problem(&self, mistake: Mistake) -> Problem {
        match mistake.place.and_then(|place| self.locate(place)) {
            Some(location) => Problem::located(&self.name, &self.text, &location, mistake),
            None => Problem::about(&self.name, mistake),
        }
    }

    pub fn locate(&self, place: Place) -> Option<serde_yaml::Location> {
        reread(&self.text, self.index, &mut self.as_written.clone(), Some(place)).err()?.location()
    }
}

fn reread(text: &str, index: usize, node: &mut Node, stop: Option<Place>) -> serde_yaml::Result<()> {
    let yaml = serde_yaml::Deserializer::from_str(text).nth(index);
    yaml.map_or(Ok(()), |yaml| Reread { node, stop }.deserialize(yaml))
}

#[derive(Clone, Copy)]
struct Structure<'a> {
    count: &'a Cell<usize>,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Structure<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<Node, D::Error> {
        let place = Place(self.count.replace(self.count.get() + 1));
        if place.0 > limits::VALUES {
            let limit = limits::VALUES;
            return Err(Error::custom(format!("expands to more than the limit of {limit} values")));
        }
        if self.depth > limits::NESTING {
            return Err(Error::custom(too_deep()));
        }
        let content = yaml.deserialize_any(Self { depth: self.depth + 1, ..self })?;
        Ok(Node { content, place })
    }
}

macro_rules! literals {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E>(self, value: $type) -> Result<Content, E> {
            Ok(Content::Scalar { text: String::new(), literal: serde_json::to_value(value).ok() })
        }
    )*};
}

impl<'de> Visitor<'de> for Structure<'_> {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value without a `!tag`")
    }

    literals!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128));
    literals!(visit_f64(f64));

    fn visit_str<E: Error>(self, text: &str) -> Result<Content, E> {
        // Long text counts as many values, or aliases of it could fill the memory.
        self.count.set(self.count.get() + text.len() / 64);
        Ok(Content::Scalar { text: text.to_owned(), literal: None })
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Null)
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        Ok(Content::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Content, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        items.collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry_seed(self, self).transpose());
        entries.collect::<Result<_, _>>().map(Content::Map)
    }
}

struct Reread<'a> {
    node: &'a mut Node,
    stop: Option<Place>,
}

impl Reread<'_> {
    fn stop_if_asked<E: Error>(&self) -> Result<(), E> {
        match self.stop == Some(self.node.place) {
            true => Err(E::custom("found")),
            false => Ok(()),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reread<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        match self.node.content {
            Content::List(_) | Content::Map(_) => yaml.deserialize_any(self),
            Content::Null | Content::Scalar { .. } => yaml.deserialize_str(self),
        }
    }
}

impl<'de> Visitor<'de> for Reread<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first pass found")
    }

    fn visit_str<E: Error>(self, typed: &str) -> Result<(), E> {
        self.stop_if_asked()?;
        if let Content::Scalar { text, .. } = &mut self.node.content {
            typed.clone_into(text);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.stop_if_asked()?;
        for node in self.node.children_mut() {
            list.next_element_seed(Reread { node, stop: self.stop })?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        self.stop_if_asked()?;
        if let Content::Map(entries) = &mut self.node.content {
            let stop = self.stop;
            for (key, node) in entries {
                map.next_entry_seed(Reread { node: key, stop }, Reread { node, stop })?;
            }
        }
        Ok(())
    }
}
