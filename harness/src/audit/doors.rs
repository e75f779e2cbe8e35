//! The ways in which a workload may be asked whether it serves. A survey tries them all, and keeps the best.

use k8s_openapi::api::core::v1::{Container, PodSpec, ServicePort};
use k8s_openapi::api::networking::v1::Ingress;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};
use unkind_core::vocabulary::values::{Name, UrlPath};

use super::objects::Object;

#[derive(Clone, Debug, PartialEq)]
pub enum Protocol {
    Ingress { host: Option<String>, path: String },
    Http { path: String, tls: bool },
    Tcp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Door {
    pub service: String,
    pub port: i32,
    pub container: String,
    /// The container's port.
    pub target: i32,
    pub protocol: Protocol,
}

impl Door {
    pub fn is_http(&self) -> bool {
        self.protocol != Protocol::Tcp
    }

    pub fn is_ingress(&self) -> bool {
        matches!(self.protocol, Protocol::Ingress { .. })
    }

    /// Requests start on the control plane, which no check takes down.
    pub fn probe(&self, namespace: &str) -> Value {
        let mut options = json!({"service": self.service, "port": self.port, "from": "control-plane"});
        if namespace != "default" {
            options["namespace"] = namespace.into();
        }
        match &self.protocol {
            Protocol::Ingress { host: None, path } => options = json!({"ingress": path}),
            Protocol::Ingress { host, path } => options = json!({"ingress": path, "host": host}),
            Protocol::Http { path, tls } => {
                options["path"] = path.as_str().into();
                if *tls {
                    options["tls"] = true.into();
                }
            }
            Protocol::Tcp => {}
        }
        json!({if self.is_http() { "http" } else { "tcp" }: options, "every": "50ms", "timeout": "2s"})
    }
}

fn number(port: &IntOrString, container: &Container) -> Option<i32> {
    match port {
        IntOrString::Int(number) => Some(*number),
        IntOrString::String(name) => {
            let mut ports = container.ports.iter().flatten();
            ports.find(|port| port.name.as_ref() == Some(name)).map(|port| port.container_port)
        }
    }
}

/// The container that declares a Service's port, or else the first.
fn behind<'a>(port: &ServicePort, pod: &'a PodSpec) -> Option<(&'a Container, i32)> {
    let target = port.target_port.clone().unwrap_or(IntOrString::Int(port.port));
    let mut possible =
        pod.containers.iter().filter_map(|container| Some((container, number(&target, container)?)));
    let declares = |(container, target): &(&Container, i32)| {
        container.ports.iter().flatten().any(|port| port.container_port == *target)
    };
    possible.clone().find(declares).or(possible.next())
}

/// What comes before the first sign of a pattern.
fn literal(path: &str) -> String {
    let start = path.split(['(', '*', '[', '$', '?', '{']).next().unwrap_or_default().trim_end_matches('.');
    format!("/{}", start.trim_start_matches(['^', '/']))
}

/// Each host and path that an Ingress sends to this port.
fn routes(service: &str, port: &ServicePort, ingress: &Ingress) -> Vec<(Option<String>, String)> {
    let rules = ingress.spec.iter().flat_map(|spec| spec.rules.iter().flatten());
    let ruled = rules.flat_map(|rule| {
        let paths = rule.http.iter().flat_map(|http| &http.paths);
        paths.map(|path| (rule.host.as_deref(), path.path.as_deref().unwrap_or("/"), &path.backend))
    });
    let fallback =
        ingress.spec.iter().flat_map(|spec| &spec.default_backend).map(|backend| (None, "/", backend));
    let mut found = Vec::new();
    for (host, path, backend) in ruled.chain(fallback) {
        let wanted = backend
            .service
            .as_ref()
            .filter(|wanted| wanted.name == service)
            .and_then(|wanted| wanted.port.as_ref());
        if wanted.is_some_and(|wanted| {
            wanted.number == Some(port.port) || (wanted.name.is_some() && wanted.name == port.name)
        }) {
            let host = host.map(|host| host.replace('*', "any")).filter(|host| host.parse::<Name>().is_ok());
            found.push((host, literal(path)));
        }
    }
    found
}

/// A readiness path comes last, since a server that is shutting down well fails it while it still serves.
fn protocols(
    service: &str,
    port: &ServicePort,
    (container, target): (&Container, i32),
    ingresses: &[&Object<Ingress>],
) -> Vec<Protocol> {
    let checks = [&container.liveness_probe, &container.startup_probe, &container.readiness_probe];
    let checks = checks.into_iter().flatten().flat_map(|probe| &probe.http_get);
    let checks = Vec::from_iter(checks.filter(|check| number(&check.port, container) == Some(target)));
    let says_https =
        |text: &Option<String>| text.as_ref().is_some_and(|text| text.to_lowercase().contains("https"));
    let tls = port.port == 443
        || says_https(&port.name)
        || says_https(&port.app_protocol)
        || checks.iter().any(|check| says_https(&check.scheme));
    let route = ingresses.iter().flat_map(|ingress| routes(service, port, &ingress.body)).next();
    let paths = ["/"].into_iter().chain(checks.iter().flat_map(|check| check.path.as_deref()));
    let paths = paths.map(|path| format!("/{}", path.trim_start_matches('/')));
    let routed =
        route.iter().map(|(host, path)| Protocol::Ingress { host: host.clone(), path: path.clone() });
    let direct =
        route.iter().map(|(_, path)| path.clone()).chain(paths).map(|path| Protocol::Http { path, tls });
    let is_usable = |protocol: &Protocol| match protocol {
        Protocol::Ingress { path, .. } | Protocol::Http { path, .. } => path.parse::<UrlPath>().is_ok(),
        Protocol::Tcp => true,
    };
    routed.chain(direct).chain([Protocol::Tcp]).filter(is_usable).collect()
}

/// Every way through one Service, best first. A port for metrics is not what its clients use.
pub fn candidates(
    service: &str,
    ports: &[ServicePort],
    pod: &PodSpec,
    ingresses: &[&Object<Ingress>],
) -> Vec<Door> {
    let serves = |port: &&ServicePort| {
        port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP")
            && !port.name.as_ref().is_some_and(|name| name.contains("metrics"))
    };
    let mut doors = Vec::new();
    for (port, server) in ports.iter().filter(serves).filter_map(|port| Some((port, behind(port, pod)?))) {
        for protocol in protocols(service, port, server, ingresses) {
            let door = Door {
                service: service.to_owned(),
                port: port.port,
                container: server.0.name.clone(),
                target: server.1,
                protocol,
            };
            if !doors.contains(&door) {
                doors.push(door);
            }
        }
    }
    // Within each of these the Service's own order stands.
    doors.sort_by_key(|door| !door.is_ingress());
    doors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_cut_to_a_path() {
        let paths = ["/api(/|$)(.*)", "/*", "^/shop/.*", "", "/v1.0"].map(literal);
        assert_eq!(paths, ["/api", "/", "/shop/", "/", "/v1.0"]);
    }
}
