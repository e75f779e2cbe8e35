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

/// The valid name that `name` is a misspelling, a short form or a longer form of.
pub fn likely_meant<'a>(name: &str, valid: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let slips = |candidate: &&str| strsim::damerau_levenshtein(&name, &candidate.to_lowercase());
    let is_close = |candidate: &&str| {
        let (short, long) =
            if name.len() < candidate.len() { (&*name, *candidate) } else { (*candidate, &*name) };
        let is_part =
            short.len() >= 3 && (long.starts_with(short) || long.split('-').any(|word| word == short));
        is_part || slips(candidate) <= (long.len() + 1) / 4
    };
    valid.iter().copied().filter(is_close).min_by_key(slips)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let valid =
            ["node", "host", "path", "port", "namespace", "timeout", "kube-apiserver", "expect", "do"];
        for (typed, meant) in [
            ("nodes", Some("node")),
            ("prot", Some("port")),
            ("Namspace", Some("namespace")),
            ("time-out", Some("timeout")),
            ("apiserver", Some("kube-apiserver")),
            ("expects", Some("expect")),
            ("doo", Some("do")),
            ("method", None),
            ("headers", None),
            ("pods", None),
            ("to", None),
        ] {
            assert_eq!(likely_meant(typed, &valid), meant, "{typed}");
        }
    }
}
