//! Which fields of an object a fault changed, and putting them back. No I/O.

use std::collections::BTreeSet;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Key(String),
    /// The item of a list that has this `name`, as containers and variables have.
    Named(String),
}

/// The way from an object's top to one field.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(Vec<Turn>);

impl Turn {
    fn take<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Named(name) => value.as_array()?.iter().find(|item| item["name"] == **name),
        }
    }
}

/// The ways into a value. `None` if it can only change as a whole.
fn turns(value: &Value) -> Option<BTreeSet<Turn>> {
    let named = |item: &Value| Some(Turn::Named(item["name"].as_str()?.to_owned()));
    match value {
        Value::Object(fields) => Some(fields.keys().cloned().map(Turn::Key).collect()),
        Value::Array(items) => items
            .iter()
            .map(named)
            .collect::<Option<BTreeSet<_>>>()
            .filter(|names| names.len() == items.len()),
        _ => None,
    }
}

impl Place {
    fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Turn::Key((*key).to_owned())).collect())
    }

    pub fn replicas() -> Self {
        Self::of(&["spec", "replicas"])
    }

    pub fn unschedulable() -> Self {
        Self::of(&["spec", "unschedulable"])
    }

    /// The rest of the way, if it lies inside `outer`.
    pub fn inside(&self, outer: &Self) -> Option<Self> {
        self.0.strip_prefix(&outer.0[..]).filter(|rest| !rest.is_empty()).map(|rest| Self(rest.to_vec()))
    }

    pub fn read(&self, object: &Value) -> Option<Value> {
        self.0.iter().try_fold(object, |value, turn| turn.take(value)).cloned()
    }

    /// `None` removes the field, and with it each map or list that this leaves empty.
    pub fn write(&self, object: &mut Value, value: Option<Value>) {
        write(object, &self.0, value);
    }

    /// Where two states of an object differ, apart from what the server keeps up itself.
    pub fn changed(before: &Value, after: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        Self::default().compare(Some(before), Some(after), &mut found);
        let own = ["resourceVersion", "generation", "managedFields"].map(|key| Self::of(&["metadata", key]));
        let own = [&own[..], &[Self::of(&["status"])]].concat();
        found.retain(|place| !own.iter().any(|own| place.0.starts_with(&own.0)));
        found
    }

    fn compare(self, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Self>) {
        if before == after {
            return;
        }
        let is_whole_item = matches!(self.0.last(), Some(Turn::Named(_))) && before.and(after).is_none();
        let inner: Option<Vec<_>> = before.into_iter().chain(after).map(turns).collect();
        let inner: BTreeSet<_> = inner.into_iter().flatten().flatten().collect();
        let count = found.len();
        for turn in inner.into_iter().filter(|_| !is_whole_item) {
            let (before, after) =
                (before.and_then(|value| turn.take(value)), after.and_then(|value| turn.take(value)));
            Self([&self.0[..], &[turn]].concat()).compare(before, after, found);
        }
        if found.len() == count {
            found.push(self);
        }
    }
}

fn write(parent: &mut Value, way: &[Turn], value: Option<Value>) {
    let Some((turn, rest)) = way.split_first() else { return };
    let child = match (turn.take(parent).cloned(), rest) {
        (_, []) => value,
        // The item was another fault's, and has gone with it.
        (None, _) if matches!(turn, Turn::Named(_)) => None,
        (child, _) => {
            let mut child = child.unwrap_or_default();
            let was_empty = is_empty(&child) && !child.is_null();
            write(&mut child, rest, value);
            (was_empty || !is_empty(&child)).then_some(child)
        }
    };
    if parent.is_null() && child.is_some() {
        *parent = if let Turn::Key(_) = turn {
            Value::Object(Default::default())
        } else {
            Value::Array(Vec::new())
        };
    }
    match (turn, parent, child) {
        (Turn::Key(key), Value::Object(fields), Some(child)) => drop(fields.insert(key.clone(), child)),
        (Turn::Key(key), Value::Object(fields), None) => drop(fields.remove(key)),
        (Turn::Named(name), Value::Array(items), child) => {
            let at = items.iter().position(|item| item["name"] == **name);
            items.splice(at.map_or(items.len()..items.len(), |at| at..at + 1), child);
        }
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || turns(value).is_some_and(|turns| turns.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(container: Value) -> Value {
        json!({"spec": {"containers": [container, {"name": "other"}]}})
    }

    /// The last state, with the change from the first to the second taken back.
    fn without_the_first_change([first, second, mut last]: [Value; 3]) -> Value {
        for place in Place::changed(&first, &second) {
            place.write(&mut last, place.read(&first));
        }
        last
    }

    #[test]
    fn an_earlier_change_is_taken_out_from_under_a_later_one() {
        let (a, b) = (json!({"name": "A", "value": "1"}), json!({"name": "B", "value": "2"}));
        let states = [
            json!({"name": "web", "image": "old", "args": ["x"]}),
            json!({"name": "web", "image": "new", "env": [a], "resources": {"limits": {"cpu": "1"}}}),
            json!({"name": "web", "image": "new", "env": [a, b], "resources": {"limits": {"cpu": "1"}}}),
        ];
        let expected = pod(json!({"name": "web", "image": "old", "args": ["x"], "env": [b]}));
        assert_eq!(without_the_first_change(states.map(pod)), expected);
    }

    #[test]
    fn an_item_that_has_gone_is_not_brought_back_in_part() {
        let env = |value| pod(json!({"name": "web", "env": [{"name": "A", "value": value}]}));
        let plain = pod(json!({"name": "web"}));
        assert_eq!(without_the_first_change([env("1"), env("2"), plain.clone()]), plain);
    }

    #[test]
    fn the_servers_own_fields_are_no_change() {
        let state =
            |n| json!({"metadata": {"resourceVersion": n}, "spec": {"replicas": n}, "status": {"ready": n}});
        assert_eq!(Place::changed(&state(1), &state(2)), [Place::replicas()]);
    }
}
