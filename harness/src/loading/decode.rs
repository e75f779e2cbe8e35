//! Turns a tree into typed values. Three rules hold for the whole language:
//! a scalar means the text that was typed, one item stands for a list of one,
//! and a bare value stands for a map with only its first key.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use unkind_core::vocabulary::Mistake;
use unkind_core::vocabulary::values::AS_TYPED;

use super::tree::{Content, Node};

pub fn decode<T: DeserializeOwned>(node: &Node) -> Result<T, Mistake> {
    T::deserialize(node).map_err(|mistake| mistake.at(node.place))
}

impl Node {
    fn mismatch(&self, wanted: &str) -> Mistake {
        match &self.content {
            Content::Null => no_value(),
            Content::Scalar { text, .. } => Mistake::new(format!("expected {wanted}, not `{text}`")),
            Content::List(_) => Mistake::new(format!("expected {wanted}, not a list")),
            Content::Map(_) => Mistake::new(format!("expected {wanted}, not a map"))
                .help("if this is text with `: ` or braces in it, put it in quotes"),
        }
    }

    fn parsed<T: std::str::FromStr>(&self, wanted: &str) -> Result<T, Mistake> {
        let parsed = self.text().and_then(|text| text.trim().to_lowercase().parse().ok());
        parsed.ok_or_else(|| self.mismatch(wanted))
    }

    /// Whether it is a target that is written as a map.
    fn is_role(&self) -> bool {
        matches!(self.entries(), [(key, _)] if matches!(key.text(), Some("hosting" | "labelled")))
    }

    /// The selector that it would be, if it is a map of labels as Kubernetes writes them.
    fn as_selector(&self) -> Option<String> {
        let term = |(key, value): &(Node, Node)| {
            let value = value.text().filter(|value| !value.contains('='))?;
            Some(format!("{}={value}", key.text().filter(|key| !["selector", "namespace"].contains(key))?))
        };
        let terms: Option<Vec<_>> = self.near("matchLabels").entries().iter().map(term).collect();
        terms.filter(|terms| !terms.is_empty()).map(|terms| terms.join(","))
    }

    fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }
}

const QUOTING: &str = "inside `{...}` a comma starts a new key, and `#` starts a comment \
                       anywhere: put such text in quotes";

fn no_value() -> Mistake {
    Mistake::new("has no value").help(QUOTING)
}

macro_rules! numbers {
    ($($method:ident $visit:ident $wanted:literal)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            visitor.$visit(self.parsed($wanted)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &'de Node {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.content {
            Content::Null => visitor.visit_unit(),
            Content::Scalar { literal: Some(literal), .. } => {
                literal.deserialize_any(visitor).map_err(Mistake::new)
            }
            Content::Scalar { text, .. } => visitor.visit_str(text),
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Map(_) => self.deserialize_map(visitor),
        }
    }

    numbers! {
        deserialize_bool visit_bool "true or false"
        deserialize_u8 visit_u8 "a whole number from 0 to 255"
        deserialize_u16 visit_u16 "a whole number from 0 to 65535"
        deserialize_u32 visit_u32 "a whole number"
        deserialize_u64 visit_u64 "a whole number"
        deserialize_i64 visit_i64 "a whole number"
        deserialize_f64 visit_f64 "a number"
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.text().ok_or_else(|| self.mismatch("text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match &self.content {
            Content::Scalar { text, literal: Some(_) } if name == AS_TYPED => visitor.visit_str(text),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.is_null() {
            return Err(no_value());
        }
        visitor.visit_seq(Items(self.items().iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.content {
            Content::Map(entries) => visitor.visit_map(Entries { rest: entries.iter(), last: None }),
            _ => Err(self.mismatch("a map")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match (&self.content, fields.first()) {
            (Content::Scalar { .. } | Content::List(_), Some(first)) => {
                visitor.visit_map(MapDeserializer::new(std::iter::once((*first, self))))
            }
            (_, Some(first @ &"node")) if self.is_role() => {
                visitor.visit_map(MapDeserializer::new(std::iter::once((*first, self))))
            }
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match (&self.content, self.entries()) {
            (Content::Scalar { .. }, _) => visitor.visit_enum(Choice { name: self, value: None }),
            (_, [(name, value)]) => visitor.visit_enum(Choice { name, value: Some(value) }),
            (_, [(first, _), (stray, value), ..]) => {
                let [first, second] = [first, stray].map(|key| key.text().unwrap_or_default());
                let help = match value.is_null() {
                    true => QUOTING.to_owned(),
                    false => format!("options go inside `{first}`, and several actions in a list"),
                };
                let message = format!("stray key `{second}` beside `{first}`");
                Err(Mistake::new(message).help(help).at(stray.place))
            }
            _ => Err(self.mismatch("a name, or a map with one key")),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 f32 char bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn value_of<'de, S: DeserializeSeed<'de>>(
    key: &Node,
    value: &'de Node,
    seed: S,
) -> Result<S::Value, Mistake> {
    seed.deserialize(value).map_err(|mut mistake| {
        if let Some(name @ ("selector" | "pods" | "pod" | "hosting" | "labelled")) = key.text()
            && let Some(selector) = value.as_selector()
        {
            mistake =
                Mistake::new("a selector is text, not a map").help(format!("write `{name}: \"{selector}\"`"));
        }
        mistake.key = mistake.key.or(key.text().map(str::to_owned));
        mistake.at(if value.is_null() { key.place } else { value.place })
    })
}

struct Items<'de>(std::slice::Iter<'de, Node>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        let item = self.0.next();
        item.map(|item| seed.deserialize(item).map_err(|mistake| mistake.at(item.place))).transpose()
    }
}

struct Entries<'de> {
    rest: std::slice::Iter<'de, (Node, Node)>,
    last: Option<&'de (Node, Node)>,
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        self.last = self.rest.next();
        let Some((key, value)) = self.last else { return Ok(None) };
        seed.deserialize(key).map(Some).map_err(|mistake| match value.is_null() {
            true => {
                let nearest = mistake.help.clone().map(|help| format!("; {help}"));
                mistake.help(format!("{QUOTING}{}", nearest.unwrap_or_default())).at(key.place)
            }
            false => mistake.at(key.place),
        })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        let (key, value) = self.last.ok_or_else(no_value)?;
        value_of(key, value, seed)
    }
}

struct Choice<'de> {
    name: &'de Node,
    value: Option<&'de Node>,
}

/// What a name with no options stands for.
struct NoOptions;

impl<'de> de::Deserializer<'de> for NoOptions {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mistake> {
        Err(Mistake::new("needs a value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_map(MapDeserializer::new(std::iter::empty::<(&str, &str)>()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> de::EnumAccess<'de> for Choice<'de> {
    type Error = Mistake;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Mistake> {
        let variant = seed.deserialize(self.name).map_err(|mistake| mistake.at(self.name.place))?;
        Ok((variant, self))
    }
}

impl<'de> de::VariantAccess<'de> for Choice<'de> {
    type Error = Mistake;

    fn unit_variant(self) -> Result<(), Mistake> {
        self.value.map_or(Ok(()), |value| Err(Mistake::new("takes no options").at(value.place)))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Mistake> {
        match self.value {
            Some(value) => value_of(self.name, value, seed),
            None => seed.deserialize(NoOptions),
        }
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_seq(SeqDeserializer::new(self.value.ok_or_else(no_value)?.items().iter()))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        de::Deserializer::deserialize_struct(self.value.ok_or_else(no_value)?, "", fields, visitor)
    }
}
