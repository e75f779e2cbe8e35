//! Kubernetes label selectors, which must also be evaluated where no API server answers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::component::Component;
use super::values::{Name, scalar};

#[derive(Clone, Debug, PartialEq)]
pub struct Selector(Vec<Expression>);
scalar!(Selector, "selector");

#[derive(Clone, Debug, PartialEq)]
enum Expression {
    Equal(String, String),
    NotEqual(String, String),
    In(String, BTreeSet<String>),
    NotIn(String, BTreeSet<String>),
    Exists(String),
    DoesNotExist(String),
}

impl Selector {
    /// What a Service's or a workload's map of labels selects. An empty one is no selector.
    pub fn of_labels(labels: &BTreeMap<String, String>) -> Option<Self> {
        let terms = labels.iter().map(|(key, value)| Expression::Equal(key.clone(), value.clone()));
        (!labels.is_empty()).then(|| Self(terms.collect()))
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|expression| match expression {
            Expression::Equal(key, value) => labels.get(key) == Some(value),
            Expression::NotEqual(key, value) => labels.get(key) != Some(value),
            Expression::In(key, values) => labels.get(key).is_some_and(|value| values.contains(value)),
            Expression::NotIn(key, values) => labels.get(key).is_none_or(|value| !values.contains(value)),
            Expression::Exists(key) => labels.contains_key(key),
            Expression::DoesNotExist(key) => !labels.contains_key(key),
        })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined = |values: &BTreeSet<String>| Vec::from_iter(values.iter().cloned()).join(",");
        match self {
            Self::Equal(key, value) => write!(f, "{key}={value}"),
            Self::NotEqual(key, value) => write!(f, "{key}!={value}"),
            Self::In(key, values) => write!(f, "{key} in ({})", joined(values)),
            Self::NotIn(key, values) => write!(f, "{key} notin ({})", joined(values)),
            Self::Exists(key) => f.write_str(key),
            Self::DoesNotExist(key) => write!(f, "!{key}"),
        }
    }
}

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
        Ok(Self(terms))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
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

/// The label under which a container runtime keeps a pod's name.
const POD_NAME: &str = "io.kubernetes.pod.name";

impl Pods {
    /// Those of them that have one of these names. Only a runtime's labels can meet this.
    pub fn named(mut self, names: BTreeSet<String>) -> Self {
        self.selector.0.push(Expression::In(POD_NAME.to_owned(), names));
        self
    }

    /// Those of a component that runs as a pod.
    pub fn of(component: Component) -> Self {
        let label = if component == Component::KubeProxy { "k8s-app" } else { "component" };
        Self::labelled(label, component.name(), "kube-system")
    }

    pub fn labelled(key: &str, value: &str, namespace: &str) -> Self {
        let selector = Selector(vec![Expression::Equal(key.into(), value.into())]);
        Self { selector, namespace: namespace.parse().ok() }
    }

    pub fn include(&self, namespace: &str, labels: &BTreeMap<String, String>) -> bool {
        self.namespace.as_deref().is_none_or(|wanted| wanted == namespace) && self.selector.matches(labels)
    }
}

impl fmt::Display for Pods {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.selector.0.last() {
            Some(Expression::In(key, names)) if key == POD_NAME => {
                f.write_str(&Vec::from_iter(names.iter().cloned()).join(", "))?;
            }
            _ => write!(f, "{}", self.selector)?,
        }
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
            assert_eq!(selector.matches(&labels), matches, "{text}");
            assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector), "{text}");
        }
        for text in ["", "app: web", "!app=web", "a=b;c", "app in web"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
