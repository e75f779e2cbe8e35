//! What is wrong with a value in a file.

use std::fmt;

/// The number of a value in its file, in reading order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(pub usize);

/// One mistake, before it is tied to a file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Place>,
    /// The key whose value is wrong.
    pub key: Option<String>,
}

impl Mistake {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), help: None, place: None, key: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Sets the place, unless a more exact one is known.
    pub fn at(mut self, place: Place) -> Self {
        self.place.get_or_insert(place);
        self
    }

    /// A name that is not among the valid ones, with the nearest of them.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, valid: &[S]) -> Self {
        let valid: Vec<&str> = valid.iter().map(AsRef::as_ref).collect();
        let all = valid.join(", ");
        Self::new(format!("unknown {what} `{name}`")).help(match likely_meant(name, &valid) {
            None if valid.is_empty() => format!("no {what} is defined here"),
            Some(nearest) => format!("did you mean `{nearest}`? Valid here: {all}"),
            None => format!("valid here: {all}"),
        })
    }
}

impl serde::de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("key", field, expected)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("name", variant, expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("the key `{field}` is missing"))
    }
}

/// The valid name that `name` is most likely a misspelling of.
pub fn likely_meant<'a>(name: &str, valid: &[&'a str]) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), candidate);
    let nearest = valid.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.filter(|nearest| likeness(nearest) > 0.7)
}
