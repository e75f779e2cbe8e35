//! Scenario files as a person would lay them out.

use serde_json::Value;

use super::params::quoted;

const WIDTH: usize = 118;

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}

/// A key with nothing in it is left out.
fn entries(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    let all = value.as_object().into_iter().flatten();
    all.filter(|(_, value)| !is_empty(value)).map(|(key, value)| (quoted(key), value))
}

/// Each entry of a map, as `key: value` on one line.
pub fn keys(map: &Value) -> Vec<String> {
    entries(map).map(|(key, value)| format!("{key}: {}", on_one_line(value))).collect()
}

pub fn on_one_line(value: &Value) -> String {
    match value {
        Value::String(text) if text.starts_with('$') => quoted(&format!("${text}")),
        Value::String(text) if text.contains('"') && !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(on_one_line)).join(", ")),
        Value::Object(_) => format!("{{{}}}", keys(value).join(", ")),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// The lines of a list or a map, where `room` columns are left.
fn lines(value: &Value, room: usize) -> Vec<String> {
    let (mut all, inner) = (Vec::new(), room.saturating_sub(2));
    for item in value.as_array().into_iter().flatten() {
        let own = if item.is_object() { lines(item, inner) } else { vec![on_one_line(item)] };
        all.extend(
            own.iter()
                .enumerate()
                .map(|(index, line)| format!("{}{line}", if index == 0 { "- " } else { "  " })),
        );
    }
    for (key, value) in entries(value) {
        let line = format!("{key}: {}", on_one_line(value));
        if (line.len() <= room && room < WIDTH) || !(value.is_object() || value.is_array()) {
            all.push(line);
        } else {
            all.push(format!("{key}:"));
            all.extend(lines(value, inner).iter().map(|line| format!("  {line}")));
        }
    }
    all
}

/// Text that starts with `$` stays text.
pub fn as_yaml(file: &Value) -> String {
    lines(file, WIDTH).join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_reads_back(text in "[ -#%-~][ -~\n\té]{0,150}") {
            let file = json!({"a": text, "b": [{"c": [text, 1], "d": {"e": text}}, text]});
            prop_assert_eq!(serde_yaml::from_str::<Value>(&as_yaml(&file)).unwrap(), file);
        }
    }
}
