//! The new writes in an API server's audit log.

use serde::Deserialize;
use unkind_core::history::{Cadence, Sample};

use super::logs;
use crate::protocol::{AUDIT_LOG, Subject};
use crate::sampling::schedule::Samples;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    stage: String,
    verb: String,
    user: User,
    impersonated_user: Option<User>,
    object_ref: Reference,
    response_status: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_group: String,
    resource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    code: u16,
}

impl Subject {
    fn is_written_by(&self, Entry { stage, verb, object_ref: object, .. }: &Entry) -> bool {
        stage == "ResponseComplete"
            && !matches!(verb.as_str(), "get" | "list" | "watch")
            && object.api_group == self.group
            && object.resource == self.resource
            && (self.namespace.is_empty() || object.namespace == self.namespace)
            && self.name.as_ref().is_none_or(|name| object.name == *name)
    }

    pub fn samples(self, cadence: Cadence) -> Samples {
        logs::tail(AUDIT_LOG, cadence, move |lines| self.count(lines))
    }

    /// Each write is described by its user's name.
    fn count(&self, lines: &[String]) -> Sample {
        let mut sample = Sample::default();
        let entries = lines.iter().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
        for entry in entries.filter(|entry| self.is_written_by(entry)) {
            let user = &entry.impersonated_user.unwrap_or(entry.user).username;
            match entry.response_status.code {
                200..300 => sample.count("writes", user),
                409 => sample.count("conflicts", user),
                _ => {}
            }
        }
        sample
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_write_belongs_to_the_impersonated_user() {
        let subject = Subject {
            group: String::new(),
            resource: "services".into(),
            namespace: "a".into(),
            name: Some("web".into()),
        };
        let line = |name, code| {
            let object = json!({"resource": "services", "namespace": "a", "name": name});
            json!({"stage": "ResponseComplete", "verb": "update", "objectRef": object, "responseStatus": {"code": code},
                   "user": {"username": "admin"}, "impersonatedUser": {"username": "ann"}})
            .to_string()
        };
        let sample = subject.count(&[line("web", 200), line("db", 200), line("web", 409), line("web", 403)]);
        assert_eq!(
            sample.seen,
            [("writes".to_owned(), "ann".to_owned()), ("conflicts".to_owned(), "ann".to_owned())]
        );
    }
}
