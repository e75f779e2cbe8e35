//! The small values of the language, each written as one scalar.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;

use super::limits;

/// Reads and writes a type as text, through its `FromStr` and `Display`.
macro_rules! scalar {
    ($type:ident, $name:literal) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["string", "number", "boolean"]})
            }
        }
    };
}
pub(crate) use scalar;

/// A length of time: `500ms`, `15s`, `1m30s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);
scalar!(Span, "duration");

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text != "0" && text.parse::<f64>().is_ok() {
            return Err(format!("the duration `{text}` needs a unit, as in `{text}s`"));
        }
        match humantime::parse_duration(text) {
            Ok(length) if length <= limits::DURATION => Ok(Self(length)),
            Ok(_) => Err(format!("`{text}` is past the limit of {}", Self(limits::DURATION))),
            Err(_) => Err(format!("`{text}` is not a duration such as `500ms`, `15s` or `1m30s`")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

/// How far a clock is moved: `-10m`, `400d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    pub nanoseconds: i64,
}
scalar!(Offset, "signed duration");

impl FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (sign, length) =
            text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
        match humantime::parse_duration(length) {
            Ok(length) if length <= limits::CLOCK_OFFSET => {
                Ok(Self { nanoseconds: sign * length.as_nanos() as i64 })
            }
            Ok(_) => Err(format!("`{text}` is past the limit of {}", Span(limits::CLOCK_OFFSET))),
            Err(_) => Err(format!("`{text}` is not a duration such as `-10m`, `500ms` or `400d`")),
        }
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // In days, since months and years have odd lengths.
        const DAY: u64 = 86_400_000_000_000;
        let (days, rest) = (self.nanoseconds.unsigned_abs() / DAY, self.nanoseconds.unsigned_abs() % DAY);
        f.write_str(if self.nanoseconds < 0 { "-" } else { "+" })?;
        if days > 0 {
            write!(f, "{days}d")?;
        }
        if days == 0 || rest > 0 { Span(Duration::from_nanos(rest)).fmt(f) } else { Ok(()) }
    }
}

/// A number of bytes: `512Ki`, `64Mi`, `1G`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);
scalar!(Size, "size");

const SIZE_UNITS: [(&str, u64); 7] = [
    ("Gi", 1 << 30),
    ("Mi", 1 << 20),
    ("Ki", 1 << 10),
    ("G", 1_000_000_000),
    ("M", 1_000_000),
    ("k", 1000),
    ("", 1),
];

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = SIZE_UNITS.iter().find_map(|(unit, factor)| {
            let count = text.trim().trim_end_matches('B').strip_suffix(unit)?;
            Some(count.trim().parse::<u64>().ok()?.saturating_mul(*factor))
        });
        match bytes {
            Some(bytes) if bytes <= limits::SIZE => Ok(Self(bytes)),
            Some(_) => Err(format!("`{text}` is past the limit of {}", Self(limits::SIZE))),
            None => Err(format!("`{text}` is not a size such as `512Ki`, `64Mi` or `1Gi`")),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = SIZE_UNITS.iter().find(|(_, factor)| self.0.is_multiple_of(*factor));
        let (unit, factor) = whole.unwrap_or(&("", 1));
        write!(f, "{}{unit}", self.0 / factor)
    }
}

/// How many of some pods a fault hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub usize);
scalar!(Count, "count");

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.trim().parse().ok().filter(|count| *count > 0);
        count.map(Self).ok_or(format!("`{text}` is not a whole number of 1 or more"))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A percentage: `30%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);
scalar!(Percent, "percentage");

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
        let percent = number.filter(|percent| (0.0..=100.0).contains(percent));
        percent.map(Self).ok_or(format!("`{text}` is not a percentage from `0%` to `100%`"))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// Declares a type that is text which has passed a check.
macro_rules! checked_text {
    ($(#[$doc:meta])* $type:ident, $name:literal, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(String);
        scalar!($type, $name);

        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let check: fn(&str) -> Result<(), String> = $check;
                check(text).map(|()| Self(text.to_owned()))
            }
        }

        impl std::ops::Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

fn made_of(text: &str, marks: &str, what: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    match text.len() <= 253 && text.chars().all(allowed) && text.starts_with(char::is_alphanumeric) {
        true => Ok(()),
        false => Err(format!("`{text}` is not {what}: use letters, digits and any of `{marks}`")),
    }
}

checked_text!(
    /// Any scalar, as it was typed.
    Text,
    "text",
    |_| Ok(())
);
checked_text!(
    /// The name of an object, a kind or a host. It is safe in a URL and in a path.
    Name,
    "name",
    |text| made_of(text, "-._:", "a name")
);
checked_text!(
    /// A resource as RBAC spells it, perhaps with its group: `pods/binding`, `deployments.apps`.
    ResourceName,
    "resource",
    |text| {
        let is_word =
            |word: &str| word == "*" || (made_of(word, "-.", "").is_ok() && word == word.to_lowercase());
        match text.splitn(2, '/').all(is_word) {
            true => Ok(()),
            false => {
                Err(format!("`{text}` is not a resource as RBAC spells it, such as `pods` or `pods/binding`"))
            }
        }
    }
);
checked_text!(
    /// The name of a container image.
    ImageName,
    "image",
    |text| made_of(text, "-._:/@", "an image name")
);
checked_text!(
    /// An absolute path inside a machine.
    InnerPath,
    "absolute path",
    |text| match text.strip_prefix('/') {
        Some(rest) if !rest.split('/').any(|part| part == "..") => made_of(rest, "-._/", "a path"),
        _ => Err(format!("`{text}` must start with `/` and hold no `..`")),
    }
);
checked_text!(
    /// The path and query of a URL.
    UrlPath,
    "URL path",
    |text| match text.parse::<http::uri::PathAndQuery>() {
        Ok(_) if text.starts_with('/') => Ok(()),
        _ => Err(format!("`{text}` is not a URL path such as `/healthz`")),
    }
);
checked_text!(
    /// A regular expression.
    Pattern,
    "regular expression",
    |text| regex::Regex::new(text).map(drop).map_err(|e| e.to_string())
);
checked_text!(
    /// A JSONPath without its `$`: `.status.phase`.
    Field,
    "field",
    |text| match text.matches(['[', '(']).count() <= 8 {
        true => jsonpath_rust::parser::parse_json_path(&format!("${text}"))
            .map(drop)
            .map_err(|_| format!("`{text}` is not a field such as `.status.phase`")),
        false => Err("a field may open at most 8 brackets".to_owned()),
    }
);

impl Field {
    pub fn read<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        jsonpath_rust::JsonPath::query(object, &format!("${self}")).unwrap_or_default()
    }

    /// Replaces whatever the field matches, and says whether it matched.
    pub fn write(&self, object: &mut Value, value: &Value) -> bool {
        use jsonpath_rust::query::queryable::Queryable;
        let paths = jsonpath_rust::JsonPath::query_only_path(object, &format!("${self}"));
        let mut matched = false;
        for path in paths.unwrap_or_default() {
            if let Some(found) = object.reference_mut(path) {
                *found = value.clone();
                matched = true;
            }
        }
        matched
    }
}

/// A command line, split as a shell would split it and run without one.
#[derive(Clone, Debug, PartialEq)]
pub struct Words(pub Vec<String>, Option<String>);
scalar!(Words, "command line");

impl FromStr for Words {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match shell_words::split(text) {
            Ok(words) if words.is_empty() => Err("the command is empty".to_owned()),
            Ok(words) => {
                let is_operator = |word: &str| {
                    let word =
                        word.strip_prefix(['1', '2']).filter(|rest| rest.starts_with('>')).unwrap_or(word);
                    word.starts_with(['|', '>', '<']) || ["&&", "&", ";"].contains(&word)
                };
                // One in quotes is not typed as it is passed, and is meant as an argument.
                let is_bare = |word: &str| text.split_whitespace().any(|typed| typed == word);
                let operator = words.iter().find(|word| is_operator(word) && is_bare(word)).cloned();
                Ok(Self(words, operator))
            }
            Err(error) => Err(format!("{error} in `{text}`")),
        }
    }
}

impl Words {
    /// The first word that a shell would have taken for a pipe, a redirection or the like.
    pub fn operator(&self) -> Option<&str> {
        self.1.as_deref()
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&shell_words::join(&self.0))
    }
}

/// A kind of object, or one object: `pods`, `configmap/site`.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectRef {
    pub kind: Name,
    pub name: Option<Name>,
}
scalar!(ObjectRef, "object");

impl FromStr for ObjectRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once('/') {
            Some((kind, name)) => Self { kind: kind.parse()?, name: Some(name.parse()?) },
            None => Self { kind: text.parse()?, name: None },
        })
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))
    }
}

impl ObjectRef {
    pub fn named(&self) -> anyhow::Result<&Name> {
        let name = self.name.as_ref();
        name.ok_or_else(|| anyhow::anyhow!("name one object, as in `{}/NAME`", self.kind))
    }
}

/// A newtype of this name is given a bare number or boolean as the text that was typed.
pub const AS_TYPED: &str = "as typed";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    #[test]
    fn an_offset_has_a_sign_and_a_limit() {
        let shown = |text: &str| text.parse::<Offset>().map(|offset| offset.to_string());
        assert_eq!(
            ["-10m", "+1s500ms", "800d1h"].map(|text| shown(text).unwrap()),
            ["-10m", "+1s500ms", "+800d1h"]
        );
        assert_eq!(shown("-21y").unwrap_err(), "`-21y` is past the limit of 20years");
        assert!(shown("10").is_err() && shown("--1s").is_err());
    }

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, millis) in [("1m30s", 90_000), ("1m 30s", 90_000), ("1.5s", 1500), ("0", 0)] {
            assert_eq!(text.parse(), Ok(Span(Duration::from_millis(millis))), "{text}");
        }
        assert_eq!("15".parse::<Span>().unwrap_err(), "the duration `15` needs a unit, as in `15s`");
        assert!("25h".parse::<Span>().unwrap_err().contains("limit"));
    }

    #[test]
    fn names_and_paths_cannot_carry_syntax() {
        for text in ["a; b", "../x", "-rf", "a/b", "", "$(x)"] {
            assert!(text.parse::<Name>().is_err(), "{text}");
        }
        for text in ["var/lib", "/var/../etc", "/a b", "/a,b", "/"] {
            assert!(text.parse::<InnerPath>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_field_reads_and_writes_through_a_filter() {
        let field: Field = ".ips[?(@.type=='b')].ip".parse().unwrap();
        let mut object = serde_json::json!({"ips": [{"type": "a", "ip": 1}, {"type": "b", "ip": 2}]});
        assert!(field.write(&mut object, &3.into()));
        assert_eq!(field.read(&object), [&Value::from(3)]);
        assert_eq!(object["ips"][0]["ip"], 1);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn durations_and_sizes_survive_printing(millis in 0..86_400_000u64, bytes in 0..limits::SIZE) {
            let span = Span(Duration::from_millis(millis));
            prop_assert_eq!(span.to_string().parse(), Ok(span));
            prop_assert_eq!(Size(bytes).to_string().parse(), Ok(Size(bytes)));
        }

        #[test]
        fn no_text_gives_a_value_past_its_limit(text in "[0-9a-zGMKi. %-]{0,24}|\\PC{0,8}") {
            prop_assert!(text.parse::<Span>().ok().is_none_or(|span| span.0 <= limits::DURATION));
            prop_assert!(text.parse::<Size>().ok().is_none_or(|size| size.0 <= limits::SIZE));
        }
    }
}
