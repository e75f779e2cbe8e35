//! From a request's method and URL to the call that RBAC would see in it. No I/O.

use http::{Method, Uri};
use unkind_core::vocabulary::{ApiCall, Verb};

pub fn name_call(method: &Method, uri: &Uri) -> ApiCall {
    let parts: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
    let (group, rest) = match &parts[..] {
        ["api", _, rest @ ..] => (None, rest),
        ["apis", group, _, rest @ ..] => (Some(*group), rest),
        _ => (None, &[][..]),
    };
    let (is_watch_path, rest) = rest.strip_prefix(&["watch"]).map_or((false, rest), |rest| (true, rest));
    let (namespace, rest) = match rest {
        ["namespaces", namespace] | ["namespaces", namespace, "status" | "finalize"] => {
            (Some(*namespace), rest)
        }
        ["namespaces", namespace, inside @ ..] => (Some(*namespace), inside),
        _ => (None, rest),
    };
    let option = |wanted: &str| {
        let mut options = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        options.find(|(key, _)| key == wanted).map(|(_, value)| value)
    };
    let is_collection = rest.len() == 1;
    let is_watch = option("watch").is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
    let verb = match *method {
        Method::POST => Verb::Create,
        Method::PUT => Verb::Update,
        Method::PATCH => Verb::Patch,
        Method::DELETE if is_collection => Verb::DeleteCollection,
        Method::DELETE => Verb::Delete,
        _ if is_watch_path || (is_collection && is_watch) => Verb::Watch,
        _ if is_collection => Verb::List,
        _ => Verb::Get,
    };
    let name = match rest {
        [] => Some(uri.path().to_owned()),
        [_] => option("fieldSelector").filter(|_| !verb.writes()).and_then(|terms| {
            let name = terms.split(',').find_map(|term| term.strip_prefix("metadata.name="))?;
            Some(name.trim_start_matches('=').to_owned())
        }),
        [_, name, ..] => Some(name.replace("%3A", ":")),
    };
    ApiCall {
        verb,
        kind: rest
            .first()
            .map(|plural| group.map_or(plural.to_string(), |group| format!("{plural}.{group}"))),
        subresource: rest.get(2).map(ToString::to_string),
        namespace: namespace.map(str::to_owned),
        name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_named_as_rbac_names_them() {
        for (request, call) in [
            ("POST /api/v1/namespaces/a/pods/web/binding", "create pods/binding web in a"),
            (
                "PUT /apis/apps/v1/namespaces/a/deployments/web/status?x=1",
                "update deployments.apps/status web in a",
            ),
            ("GET /api/v1/pods?watch=true", "watch pods"),
            ("GET /api/v1/pods?watch=false", "list pods"),
            ("GET /api/v1/watch/namespaces/a/pods/web", "watch pods web in a"),
            ("GET /api/v1/nodes?fieldSelector=metadata.name%3Dworker&watch=1", "watch nodes worker"),
            ("GET /api/v1/nodes/worker?watch=1", "get nodes worker"),
            ("DELETE /api/v1/namespaces/a/pods", "deletecollection pods in a"),
            ("DELETE /api/v1/namespaces/a", "delete namespaces a in a"),
            ("PUT /api/v1/namespaces/a/finalize", "update namespaces/finalize a in a"),
            ("GET /api/v1/namespaces", "list namespaces"),
            ("GET /apis/apps/v1", "get /apis/apps/v1"),
            ("GET /version?token=x", "get /version"),
        ] {
            let (method, uri) = request.split_once(' ').unwrap();
            assert_eq!(name_call(&method.parse().unwrap(), &uri.parse().unwrap()).to_string(), call);
        }
    }
}
