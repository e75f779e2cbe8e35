//! What two healthy runs have in common, and how another differs from it. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use unkind_core::history::{Namesakes, REDACTED, State};

/// Wherever it has `None`, the healthy runs disagreed and anything will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Likeness {
    kinds: BTreeMap<String, Kind>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Kind {
    objects: BTreeMap<String, Object>,
    /// How many have titles that are new in each run.
    others: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Object {
    count: Option<usize>,
    /// At most.
    deleted: usize,
    fields: BTreeMap<String, Option<String>>,
}

fn agreed<T: PartialEq>(one: T, other: T) -> Option<T> {
    (one == other).then_some(one)
}

fn parent(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(parent, _)| parent)
}

impl Object {
    fn of(one: &Namesakes, other: &Namesakes) -> Self {
        let field = |path: &String| {
            let value = agreed(one.fields.get(path), other.fields.get(path)).flatten();
            (path.clone(), value.filter(|value| !value.contains(REDACTED)).cloned())
        };
        let fields = one.fields.keys().chain(other.fields.keys()).map(field).collect();
        Self { count: agreed(one.count, other.count), deleted: one.deleted.max(other.deleted), fields }
    }

    fn differences(&self, title: &str, found: Option<&Namesakes>) -> Vec<String> {
        let Some(found) = found.filter(|found| found.count > 0) else {
            return vec![" is missing".to_owned()];
        };
        if let Some(count) = self.count.filter(|count| *count != found.count) {
            return vec![format!(" exists {} times, not {count}", found.count)];
        }
        // Objects with generated names stand in for each other.
        let was_lost = found.deleted > self.deleted && !title.ends_with('*');
        let changed = self.fields.iter().filter_map(|(path, wanted)| {
            match (found.fields.get(path), wanted.as_ref()?) {
                (None, wanted) => Some(format!(" lacks {path} = {wanted}")),
                (Some(value), wanted) => {
                    (value != wanted).then(|| format!(" has {path} = {value}, not {wanted}"))
                }
            }
        });
        // Beside a field that varies, the keys may vary too.
        let loose = BTreeSet::from_iter(
            self.fields.iter().filter(|(_, value)| value.is_none()).map(|(path, _)| parent(path)),
        );
        let added = found
            .fields
            .iter()
            .filter(|(path, _)| !self.fields.contains_key(*path) && !loose.contains(parent(path)));
        let added = added.map(|(path, value)| format!(" also has {path} = {value}"));
        was_lost
            .then(|| " was deleted on the way".to_owned())
            .into_iter()
            .chain(changed)
            .chain(added)
            .collect()
    }
}

impl Kind {
    fn strangers<'a>(&'a self, state: &'a State, kind: &str) -> Vec<(&'a String, &'a Namesakes)> {
        state.present(kind).filter(|(title, _)| !self.objects.contains_key(*title)).collect()
    }

    fn count_strangers(&self, state: &State, kind: &str) -> usize {
        self.strangers(state, kind).iter().map(|(_, namesakes)| namesakes.count).sum()
    }
}

impl Likeness {
    pub fn of(one: &State, other: &State) -> Self {
        let kind = |name: &String| {
            let common = one.present(name).filter_map(|(title, ours)| {
                let theirs = other.get(name, title).filter(|theirs| theirs.count > 0)?;
                Some((title.clone(), Object::of(ours, theirs)))
            });
            let kind = Kind { objects: common.collect(), others: None };
            let others = agreed(kind.count_strangers(one, name), kind.count_strangers(other, name));
            (name.clone(), Kind { others, ..kind })
        };
        Self { kinds: one.0.keys().chain(other.0.keys()).map(kind).collect() }
    }

    /// Each is a sentence. Whole objects that are missing or extra come first.
    pub fn differences(&self, state: &State) -> Vec<String> {
        let (mut all, empty) = (Vec::new(), Kind { objects: BTreeMap::new(), others: Some(0) });
        for name in BTreeSet::from_iter(self.kinds.keys().chain(state.0.keys())) {
            let kind = self.kinds.get(name).unwrap_or(&empty);
            for (title, object) in &kind.objects {
                let ends = object.differences(title, state.get(name, title));
                all.extend(ends.into_iter().map(|end| (end.contains(" = "), format!("{name} {title}{end}"))));
            }
            match (kind.others, kind.count_strangers(state, name)) {
                (Some(0), _) => {
                    all.extend(
                        kind.strangers(state, name)
                            .iter()
                            .map(|(title, _)| (false, format!("{name} {title} is extra"))),
                    );
                }
                (Some(wanted), found) if wanted != found => {
                    all.push((false, format!("{found} {name} have names of their own, not {wanted}")));
                }
                _ => {}
            }
        }
        all.sort();
        all.into_iter().map(|(_, sentence)| sentence).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each object is its title, its count, its deletions and the value of its one field.
    fn state(objects: &[(&str, usize, usize, &str)]) -> State {
        let titled = objects.iter().map(|&(title, count, deleted, value)| {
            (title.to_owned(), Namesakes { count, deleted, fields: [(".x".into(), value.into())].into() })
        });
        State([("maps".to_owned(), titled.collect())].into())
    }

    #[test]
    fn each_kind_of_difference_is_put_into_words() {
        let healthy = state(&[("a", 1, 0, "1"), ("b", 1, 0, "1"), ("c", 1, 0, "1"), ("d-*", 1, 0, "1")]);
        let hurt = state(&[
            ("a", 1, 0, "2"),
            ("b", 0, 1, "1"),
            ("c", 1, 1, "1"),
            ("d-*", 2, 0, "1"),
            ("e", 1, 0, "1"),
        ]);
        assert_eq!(
            Likeness::of(&healthy, &healthy).differences(&hurt),
            [
                "maps b is missing",
                "maps c was deleted on the way",
                "maps d-* exists 2 times, not 1",
                "maps e is extra",
                "maps a has .x = 2, not 1"
            ]
        );
    }

    #[test]
    fn what_varies_between_healthy_runs_is_only_counted() {
        let run = |name, value| state(&[("a", 1, 0, value), (name, 1, 0, "1")]);
        let likeness = Likeness::of(&run("x1", "1"), &run("x2", "2"));
        assert_eq!(likeness.differences(&run("x3", "3")), [""; 0]);
        assert_eq!(
            likeness.differences(&state(&[("a", 1, 0, "3")])),
            ["0 maps have names of their own, not 1"]
        );
    }

    fn states() -> impl Strategy<Value = State> {
        let namesakes = (0..3usize, 0..2usize, prop::collection::btree_map(r"\.[ab]\.[ab]", "[12]", 0..4))
            .prop_map(|(count, deleted, fields)| Namesakes { count, deleted, fields });
        prop::collection::btree_map("[km]", prop::collection::btree_map("[abc]", namesakes, 0..4), 0..3)
            .prop_map(State)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn neither_healthy_run_differs(one in states(), other in states()) {
            let likeness = Likeness::of(&one, &other);
            prop_assert!(likeness.differences(&one).is_empty() && likeness.differences(&other).is_empty());
        }
    }
}
