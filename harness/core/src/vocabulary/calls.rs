//! Calls to the API server, named as RBAC names them, and who makes them.

use std::fmt;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::component::Component;
use super::selector::Pods;
use super::values::{Name, ResourceName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "client")]
pub enum Client {
    Pods(Pods),
    Component(Component),
}

impl Client {
    pub fn validate(&self) -> Result<()> {
        let is_silent = matches!(
            self,
            Self::Component(Component::Containerd | Component::Etcd | Component::KubeApiserver)
        );
        ensure!(!is_silent, "{self} is not a client of the API server");
        Ok(())
    }

    /// `None` for one that runs in no pod.
    pub fn pods(&self) -> Option<Pods> {
        match self {
            Self::Pods(pods) => Some(pods.clone()),
            Self::Component(Component::Kubelet) => None,
            Self::Component(component) => Some(Pods::of(*component)),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pods(pods) => pods.fmt(f),
            Self::Component(component) => component.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "verb")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
}

impl Verb {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What a request asks for. One that is for no resource, such as `/version`, has its path as its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ApiCall {
    pub verb: Verb,
    /// As in `pods` and `deployments.apps`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl ApiCall {
    /// As in `deployments.apps/status`.
    pub fn resource(&self) -> Option<String> {
        let kind = self.kind.as_ref()?;
        Some(self.subresource.as_ref().map_or(kind.clone(), |part| format!("{kind}/{part}")))
    }

    fn is_for(&self, wanted: &ResourceName) -> bool {
        let Some(kind) = &self.kind else { return false };
        let (whole, part) =
            wanted.split_once('/').map_or((&**wanted, None), |(whole, part)| (whole, Some(part)));
        let is_kind = whole == "*" || whole == kind || kind.split('.').next() == Some(whole);
        is_kind
            && (&**wanted == "*"
                || part == self.subresource.as_deref()
                || (part == Some("*") && self.subresource.is_some()))
    }
}

impl fmt::Display for ApiCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = self.namespace.as_ref().map(|namespace| format!("in {namespace}"));
        write!(f, "{}", self.verb)?;
        [self.resource(), self.name.clone(), place].iter().flatten().try_for_each(|word| write!(f, " {word}"))
    }
}

/// Counts one client's calls to the API server, as each is answered or given up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Calls {
    /// `{pods: SELECTOR}`, or a component as in `{component: kube-scheduler}`.
    pub client: Client,
    /// All by default.
    #[serde(default)]
    pub verbs: Vec<Verb>,
    /// As in `pods`, `pods/binding` and `deployments.apps`. All by default.
    #[serde(default)]
    pub resource: Vec<ResourceName>,
    /// The object's name.
    pub name: Option<Name>,
    /// Every namespace by default.
    pub namespace: Option<Name>,
}

impl Calls {
    pub fn all_of(client: Client) -> Self {
        Self { client, verbs: Vec::new(), resource: Vec::new(), name: None, namespace: None }
    }

    /// Whoever makes it.
    pub fn include(&self, call: &ApiCall) -> bool {
        let fits = |wanted: &Option<Name>, actual: &Option<String>| {
            wanted.is_none() || wanted.as_deref() == actual.as_deref()
        };
        (self.verbs.is_empty() || self.verbs.contains(&call.verb))
            && (self.resource.is_empty() || self.resource.iter().any(|wanted| call.is_for(wanted)))
            && fits(&self.name, &call.name)
            && fits(&self.namespace, &call.namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_matches_as_in_rbac() {
        let call = |subresource: Option<&str>| ApiCall {
            verb: Verb::Update,
            kind: Some("deployments.apps".into()),
            subresource: subresource.map(Into::into),
            namespace: None,
            name: None,
        };
        for (wanted, whole, status) in [
            ("deployments", true, false),
            ("deployments.apps", true, false),
            ("deployments.other", false, false),
            ("deployment", false, false),
            ("deployments/status", false, true),
            ("deployments/scale", false, false),
            ("deployments.apps/*", false, true),
            ("*/status", false, true),
            ("*", true, true),
        ] {
            let wanted = wanted.parse().unwrap();
            assert_eq!(
                [None, Some("status")].map(|part| call(part).is_for(&wanted)),
                [whole, status],
                "{wanted}"
            );
        }
        assert!(["Pod", "", "a/b/c", "pods/"].iter().all(|text| text.parse::<ResourceName>().is_err()));
    }
}
