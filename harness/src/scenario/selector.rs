//! Kubernetes label selectors, which must also be evaluated where no API server answers.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use kube::core::{Expression, SelectorExt};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Name, scalar};

#[derive(Clone, Debug, PartialEq)]
pub struct Selector(kube::core::Selector);
scalar!(Selector, "selector");

static TERM: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u)^\s* (?<not>!)? \s* (?<key>[\w./-]+) \s*
          (?: (?<operator>==?|!=) \s* (?<value>[\w.-]*)
            | \s (?<set>in|notin) \s* \( (?<values>[\w.,\s-]*) \) )?
          \s* (?:,|$)",
    )
});

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = || format!("`{text}` is not a label selector such as `app=web`");
        let grammar = TERM.as_ref().map_err(ToString::to_string)?;
        let mut terms = Vec::new();
        let mut rest = text;
        while terms.is_empty() || !rest.is_empty() {
            let term = grammar.captures(rest).ok_or_else(refusal)?;
            let part = |name| term.name(name).map_or("", |part| part.as_str());
            let (key, value) = (part("key").to_owned(), part("value").to_owned());
            let values = part("values").split(',').map(|value| value.trim().to_owned()).collect();
            terms.push(match (part("not"), part("operator"), part("set")) {
                ("!", "", "") => Expression::DoesNotExist(key),
                ("!", ..) => return Err(refusal()),
                (_, "", "") => Expression::Exists(key),
                (_, "!=", _) => Expression::NotEqual(key, value),
                (_, _, "in") => Expression::In(key, values),
                (_, _, "notin") => Expression::NotIn(key, values),
                _ => Expression::Equal(key, value),
            });
            rest = &rest[term.get_match().end()..];
        }
        Ok(Self(terms.into_iter().collect()))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Some pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pods {
    /// A label selector.
    pub selector: Selector,
    /// Every namespace by default.
    pub namespace: Option<Name>,
}

impl Pods {
    pub fn labelled(key: &str, value: &str, namespace: &str) -> Self {
        let selector = Selector(Expression::Equal(key.into(), value.into()).into());
        Self { selector, namespace: namespace.parse().ok() }
    }

    pub fn include(&self, namespace: &str, labels: &BTreeMap<String, String>) -> bool {
        self.namespace.as_deref().is_none_or(|wanted| wanted == namespace) && self.selector.0.matches(labels)
    }
}

impl fmt::Display for Pods {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.selector)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_match_as_kubernetes_does() {
        let labels = BTreeMap::from([("app".into(), "web".into()), ("a.io/b".into(), "1".into())]);
        for (text, matches) in [
            ("app=web", true),
            ("app == web, a.io/b", true),
            ("app=web,!a.io/b", false),
            ("app in (db, web),tier notin (x)", true),
            ("app!=web", false),
            ("tier!=x", true),
        ] {
            let selector: Selector = text.parse().unwrap();
            assert_eq!(selector.0.matches(&labels), matches, "{text}");
            assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector), "{text}");
        }
        for text in ["", "app: web", "!app=web", "a=b;c", "app in web"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
