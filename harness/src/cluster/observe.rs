//! What a run keeps hearing from the API, beside its probes.

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1 as core;
use unkind_core::history::{Event, Secrets};

use super::answer::WatchEvent;
use super::api::Api;
use super::changes::Change;
use super::location::Location;

/// The object of a Kubernetes event, as `Kind/name`.
pub fn object_of(event: &core::Event) -> String {
    let object = &event.involved_object;
    [&object.kind, &object.name].map(|part| part.as_deref().unwrap_or_default()).join("/")
}

/// The Kubernetes events of type Warning.
pub fn warnings(api: &Api) -> BoxStream<'static, Result<Event>> {
    let warning = |change: Change<core::Event>| {
        let Change::Event(WatchEvent { object: event, is_deletion: false }) = change else { return None };
        (event.type_.as_deref() == Some("Warning")).then(|| Event::Warning {
            object: object_of(&event),
            reason: event.reason.unwrap_or_default(),
            message: event.message.unwrap_or_default(),
        })
    };
    let changes = api.changes_of(Location::at("/api/v1/events"));
    changes.try_filter_map(move |change| std::future::ready(Ok(warning(change)))).boxed()
}

/// Learns every Secret's values, so that they can be kept out of what is saved.
pub fn learn_secrets(api: &Api, secrets: Secrets) -> BoxStream<'static, Result<Event>> {
    let learn = move |change| {
        match change {
            Change::Listed(all) => all.iter().for_each(|secret| secrets.learn(secret)),
            Change::Event(event) => secrets.learn(&event.object),
            Change::Broken(_) => {}
        }
        std::future::ready(Ok(None))
    };
    api.changes(Location::at("/api/v1/secrets")).try_filter_map(learn).boxed()
}
