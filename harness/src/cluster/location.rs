//! The kinds that an API server offers, and where their objects are served. No I/O.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use unkind_core::vocabulary::Selector;

/// Where a collection, or one object of it, is served.
#[derive(Clone, Debug)]
pub struct Location {
    pub collection: String,
    pub name: Option<String>,
    pub selector: Option<Selector>,
}

impl Location {
    pub fn at(collection: impl Into<String>) -> Self {
        Self { collection: collection.into(), name: None, selector: None }
    }

    /// The path for a GET of the object, or a LIST of the collection.
    pub fn path(&self) -> String {
        match &self.name {
            Some(name) => format!("{}/{name}", self.collection),
            None => self.list_path(),
        }
    }

    /// Ends ready for one more parameter.
    pub fn list_path(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.selector.iter().map(|selector| ("labelSelector", selector.to_string())));
        query.extend_pairs(self.name.iter().map(|name| ("fieldSelector", format!("metadata.name={name}"))));
        format!("{}?{}&", self.collection, query.finish())
    }
}

#[derive(Clone)]
pub struct Resource {
    pub api_version: String,
    pub resource: APIResource,
}

impl Resource {
    pub fn answers_to(&self, name: &str) -> bool {
        let (name, group) = name.split_once('.').map_or((name, None), |(name, group)| (name, Some(group)));
        let APIResource { name: plural, kind, short_names, .. } = &self.resource;
        let mut names = short_names.iter().flatten().chain([plural, kind]);
        group.is_none_or(|group| self.api_version.split('/').next() == Some(group))
            && names.any(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn group(&self) -> Option<&str> {
        self.api_version.split_once('/').map(|(group, _)| group)
    }

    /// As in `pods` and `deployments.apps`.
    pub fn full_name(&self) -> String {
        let plural = &self.resource.name;
        self.group().map_or(plural.clone(), |group| format!("{plural}.{group}"))
    }

    /// Of every namespace.
    pub fn everywhere(&self) -> Location {
        Location::at(format!("{}/{}", root(&self.api_version), self.resource.name))
    }

    pub fn collection(&self, namespace: Option<&str>) -> String {
        let scope =
            self.resource.namespaced.then(|| format!("/namespaces/{}", namespace.unwrap_or("default")));
        format!("{}{}/{}", root(&self.api_version), scope.unwrap_or_default(), self.resource.name)
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
