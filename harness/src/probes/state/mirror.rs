//! What the watches of many kinds have said so far. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use unkind_core::history::{Namesakes, State};

use super::describe::{Described, describe};
use crate::cluster::Change;

#[derive(Default)]
struct Kind {
    by_uid: BTreeMap<String, Described>,
    /// By title.
    deleted: BTreeMap<String, usize>,
    broken: Option<String>,
}

pub struct Mirror(BTreeMap<String, Kind>);

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].as_str().unwrap_or_default().to_owned()
}

impl Kind {
    /// This and `remove` say whether anything changed.
    fn put(&mut self, kind: &str, object: &Value) -> bool {
        describe(kind, object).is_some_and(|now| self.by_uid.insert(uid(object), now.clone()) != Some(now))
    }

    fn remove(&mut self, uid: &str) -> bool {
        self.by_uid.remove(uid).map(|gone| *self.deleted.entry(gone.title).or_default() += 1).is_some()
    }

    fn namesakes(&self, title: &str) -> Namesakes {
        let objects = Vec::from_iter(self.by_uid.values().filter(|object| object.title == title));
        let mut values: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (path, value) in objects.iter().flat_map(|object| &object.fields) {
            values.entry(path).or_default().insert(value);
        }
        Namesakes {
            count: objects.len(),
            deleted: self.deleted.get(title).copied().unwrap_or(0),
            fields: values
                .into_iter()
                .map(|(path, values)| (path.to_owned(), Vec::from_iter(values).join(" and ")))
                .collect(),
        }
    }
}

impl Mirror {
    pub fn new(kinds: impl Iterator<Item = String>) -> Self {
        let unheard = || Kind { broken: Some("the watches have not started".to_owned()), ..Kind::default() };
        Self(kinds.map(|kind| (kind, unheard())).collect())
    }

    /// Returns how many objects have changed.
    pub fn absorb(&mut self, name: &str, change: Change) -> usize {
        let Some(kind) = self.0.get_mut(name) else { return 0 };
        match change {
            Change::Broken(why) => {
                kind.broken = Some(why);
                0
            }
            Change::Listed(objects) => {
                kind.broken = None;
                let listed = BTreeSet::from_iter(objects.iter().map(uid));
                let gone = Vec::from_iter(kind.by_uid.keys().filter(|uid| !listed.contains(*uid)).cloned());
                gone.iter().filter(|uid| kind.remove(uid)).count()
                    + objects.iter().filter(|object| kind.put(name, object)).count()
            }
            Change::Event(event) if event.is_deletion => kind.remove(&uid(&event.object)).into(),
            Change::Event(event) => kind.put(name, &event.object).into(),
        }
    }

    /// Why it may be behind.
    pub fn doubt(&self) -> Option<&str> {
        self.0.values().find_map(|kind| kind.broken.as_deref())
    }

    pub fn unsettled(&self) -> usize {
        self.0.values().flat_map(|kind| kind.by_uid.values()).filter(|object| object.is_unsettled).count()
    }

    /// A kind that has never had an object is left out.
    pub fn state(&self) -> State {
        let titled = |kind: &Kind| {
            let titles = BTreeSet::from_iter(
                kind.by_uid.values().map(|object| &object.title).chain(kind.deleted.keys()),
            );
            BTreeMap::from_iter(titles.into_iter().map(|title| (title.clone(), kind.namesakes(title))))
        };
        State(
            self.0
                .iter()
                .map(|(name, kind)| (name.clone(), titled(kind)))
                .filter(|(_, all)| !all.is_empty())
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_that_was_replaced_while_the_watch_was_broken_counts_as_deleted() {
        let mut mirror = Mirror::new(["maps".to_owned()].into_iter());
        let list = |uid| Change::Listed(vec![json!({"metadata": {"name": "a", "uid": uid}})]);
        assert!(mirror.doubt().is_some());
        assert_eq!(["1", "1", "2"].map(|uid| mirror.absorb("maps", list(uid))), [1, 0, 2]);
        assert_eq!(
            mirror.state().get("maps", "a"),
            Some(&Namesakes { count: 1, deleted: 1, fields: [].into() })
        );
        assert!(mirror.doubt().is_none());
    }
}
