//! The JSON Schema for editors. The types give the long form of everything; this adds the short
//! forms that `decode` and `params` accept.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::file::ScenarioFile;

const DEFINITIONS: &str = "#/definitions/";

/// The schema that follows from the types alone.
pub fn strict() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<ScenarioFile>().to_value()
}

/// The schema that editors use.
pub fn json() -> String {
    let strict = strict();
    let mut definitions = Map::new();
    for (name, definition) in entries(&strict["definitions"]) {
        let mut forms = vec![loosen(definition)];
        // A probe's keys are a choice of kinds, so the first has no special standing.
        forms.extend(bare_value(definition).filter(|_| name != "probe"));
        forms.extend(bare_names(&strict, definition));
        definitions.insert(slug(name), any_of(forms));
    }
    let parameter = json!({"type": "string", "pattern": r"^\$[a-z][A-Za-z0-9_-]*$"});
    definitions.insert("parameter".to_owned(), parameter);
    let mut schema = loosen(&strict);
    schema["definitions"] = definitions.into();
    format!("{schema:#}\n")
}

pub fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The alternatives of a choice, without the null that stands for an absent key.
pub fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    let all = ["oneOf", "anyOf", "allOf"].into_iter().flat_map(move |key| items(&schema[key]));
    all.filter(|branch| branch["type"] != "null")
}

/// The named definition that `schema` stands for, looking through the wrappers of an option.
pub fn definition<'a>(root: &'a Value, schema: &Value) -> Option<(&'a String, &'a Value)> {
    match (schema["$ref"].as_str(), branches(schema).collect::<Vec<_>>().as_slice()) {
        (Some(reference), _) => {
            let wanted = slug(reference.strip_prefix(DEFINITIONS)?);
            entries(&root["definitions"]).find(|(name, _)| slug(name) == wanted)
        }
        (None, [only]) => definition(root, only),
        _ => None,
    }
}

/// A definition's name in a form that needs no escaping in a URI.
fn slug(name: &str) -> String {
    name.replace("%20", " ").replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

fn any_of(mut forms: Vec<Value>) -> Value {
    match forms.len() {
        1 => forms.remove(0),
        _ => json!({"anyOf": forms}),
    }
}

/// A struct's first field alone, where no other is required.
fn bare_value(definition: &Value) -> Option<Value> {
    let (first, field) = entries(&definition["properties"]).next()?;
    let is_enough = items(&definition["required"]).iter().all(|key| key == first);
    let roles = json!({"type": "object", "maxProperties": 1, "anyOf": [{"required": ["hosting"]}, {"required": ["labelled"]}]});
    let other_map =
        if first == "node" { json!({"type": "object", "not": roles}) } else { json!({"type": "object"}) };
    is_enough.then(|| json!({"not": other_map, "allOf": [loosen(field)]}))
}

/// The variants of an enum that need none of their options.
fn bare_names(root: &Value, choice: &Value) -> Option<Value> {
    let needs_nothing = |options: &Value| {
        let options = definition(root, options).map_or(options, |(_, options)| options);
        options["type"] == "object" && items(&options["required"]).is_empty()
    };
    let variants = items(&choice["oneOf"]).iter().flat_map(|variant| entries(&variant["properties"]));
    let names: Vec<_> =
        variants.filter(|(_, options)| needs_nothing(options)).map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| json!({"enum": names}))
}

/// A value in a map or a list, where a parameter may stand.
fn slot(schema: &Value) -> Value {
    let mut own = loosen(schema);
    let Some(keys) = own.as_object_mut() else { return own };
    // Editors show these only from the outermost schema.
    let notes = ["description", "default"].into_iter().filter_map(|key| keys.shift_remove_entry(key));
    let mut outer: Map<_, _> = notes.collect();
    let mut forms = match own["anyOf"].as_array() {
        Some(forms) if entries(&own).count() == 1 => forms.clone(),
        _ => vec![own.clone()],
    };
    forms.push(json!({"$ref": format!("{DEFINITIONS}parameter")}));
    outer.insert("anyOf".to_owned(), forms.into());
    outer.into()
}

fn loosen(schema: &Value) -> Value {
    if !schema.is_object() {
        return schema.clone();
    }
    let mut loose = json!({});
    for (key, value) in entries(schema) {
        match key.as_str() {
            "format" | "definitions" => {}
            "default" if has_null(value) => {}
            "$ref" => {
                let name = value.as_str().unwrap_or_default().trim_start_matches(DEFINITIONS);
                loose[key] = format!("{DEFINITIONS}{}", slug(name)).into();
            }
            "properties" | "patternProperties" => {
                loose[key] = Value::Object(entries(value).map(|(k, v)| (k.clone(), slot(v))).collect());
            }
            "items" | "additionalProperties" => loose[key] = slot(value),
            // Short forms overlap, so "exactly one" would refuse valid files.
            "oneOf" | "anyOf" => {
                let forms = items(value).iter().filter(|form| form["type"] != "null");
                loose["anyOf"] = forms.map(loosen).collect();
            }
            "allOf" => loose[key] = items(value).iter().map(loosen).collect(),
            "type" | "enum" if value.is_array() => {
                let is_null = |item: &&Value| item.is_null() || (key == "type" && **item == "null");
                loose[key] = match items(value).iter().filter(|item| !is_null(item)).collect::<Vec<_>>()[..] {
                    [only] if key == "type" => only.clone(),
                    ref several => json!(several),
                };
            }
            _ => loose[key] = value.clone(),
        }
    }
    widen_type(loose)
}

fn has_null(value: &Value) -> bool {
    value.is_null() || entries(value).any(|(_, inner)| has_null(inner)) || items(value).iter().any(has_null)
}

/// A scalar means the text that was typed, quoted or not, and one item stands for a list.
fn widen_type(mut schema: Value) -> Value {
    let is_free = ["enum", "const", "pattern"].iter().all(|key| schema.get(key).is_none());
    let kind = schema["type"].as_str().unwrap_or_default().to_owned();
    let quoted = match kind.as_str() {
        "string" if is_free => {
            schema["type"] = json!(["string", "number", "boolean"]);
            return schema;
        }
        "array" if schema["items"].is_object() || schema["items"] == true => {
            let mut either = json!({});
            for key in ["description", "default"] {
                if let Some(note) = schema.as_object_mut().and_then(|keys| keys.shift_remove(key)) {
                    either[key] = note;
                }
            }
            either["anyOf"] = json!([schema, schema["items"]]);
            return either;
        }
        "integer" => "^-?[0-9]+$",
        "number" => "^-?[0-9.]+$",
        "boolean" => "^(true|True|TRUE|false|False|FALSE)$",
        _ => return schema,
    };
    schema["type"] = json!([kind, "string"]);
    schema["pattern"] = quoted.into();
    schema
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loading::tests::assert_current;

    #[test]
    fn the_schema_in_the_repository_is_current() {
        assert_current("scenarios/schema.json", &json());
    }

    #[test]
    fn every_reference_resolves_and_nothing_is_null() {
        let text = json();
        let schema: Value = serde_json::from_str(&text).unwrap();
        assert!(!has_null(&schema) && !text.contains("\"null\""));
        for rest in text.split(DEFINITIONS).skip(1) {
            let name = rest.split('"').next().unwrap();
            assert!(name == slug(name) && schema["definitions"].get(name).is_some(), "{name}");
        }
    }

    #[test]
    fn a_first_field_stands_alone_only_if_no_other_is_required() {
        let needing = |key| json!({"properties": {"a": {}, "b": {}}, "required": [key]});
        assert!(bare_value(&needing("a")).is_some());
        assert!(bare_value(&needing("b")).is_none());
    }
}
