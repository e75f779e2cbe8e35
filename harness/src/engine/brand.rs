//! Where Docker and Podman differ. Both serve Docker's API, and each is driven with its own client.

use std::fmt;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Brand {
    Docker,
    Podman,
}

impl Brand {
    pub fn client_name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }

    /// The variable that tells its client where the engine listens.
    pub fn host_variable(self) -> &'static str {
        match self {
            Self::Docker => "DOCKER_HOST",
            Self::Podman => "CONTAINER_HOST",
        }
    }

    /// The option for a volume that goes with its container. Podman cannot label one, and by default forbids
    /// the devices and set-user-id programs that pods' layers may hold.
    pub fn anonymous_volume(self, path: &str, labels: &[String]) -> String {
        let options = match self {
            Self::Docker => labels.iter().map(|label| format!(",volume-label={label}")).collect(),
            Self::Podman => ",suid,dev,exec".to_owned(),
        };
        format!("--mount=type=volume,dst={path}{options}")
    }

    /// Podman allows a container 2048 threads, and a node holds all its pods' too.
    pub fn node_options(self) -> &'static [&'static str] {
        match self {
            Self::Docker => &[],
            Self::Podman => &["--pids-limit=-1"],
        }
    }

    /// Whether the engine answers for machines' names. Podman's resolver would forward other questions from
    /// the host, which no seal covers, so our networks there have none.
    pub fn has_resolver(self) -> bool {
        self == Self::Docker
    }

    /// A template for `inspect` that was written for Docker.
    pub fn template(self, dockers: &str) -> String {
        match self {
            Self::Docker => dockers.to_owned(),
            Self::Podman => dockers.replace(".HostIp", ".HostIP"),
        }
    }

    /// The words that copy a file out of a container, and not a link to it.
    pub fn copy_out(self) -> &'static [&'static str] {
        match self {
            Self::Docker => &["cp", "--follow-link"],
            Self::Podman => &["cp"],
        }
    }

    /// The words that pull an image as Docker would. Podman has no default registry, and wants TLS even on loopback.
    pub fn pull(self, image: &str) -> Vec<String> {
        let mut words = vec!["pull".to_owned(), "--quiet".to_owned()];
        match (self, registry_of(image)) {
            (Self::Podman, None) => words.push(format!("docker.io/{image}")),
            (Self::Podman, Some(registry)) if is_loopback(registry) => {
                words.extend(["--tls-verify=false".to_owned(), image.to_owned()]);
            }
            _ => words.push(image.to_owned()),
        }
        words
    }

    /// Whether an archive bears the name by which its image was saved. Podman puts `localhost/` before a short one.
    pub fn saves_under(self, image: &str) -> bool {
        self == Self::Docker || registry_of(image).is_some()
    }
}

/// `None` if the name leaves it out.
pub fn registry_of(image: &str) -> Option<&str> {
    let (first, _) = image.split_once('/')?;
    (first.contains(['.', ':']) || first == "localhost").then_some(first)
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.split(':').next().unwrap_or_default();
    host == "localhost" || host.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
}

impl fmt::Display for Brand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn podman_gives_up_tls_on_loopback_and_nowhere_else() {
        let is_plain = |image| Brand::Podman.pull(image).contains(&"--tls-verify=false".to_owned());
        assert!(is_plain("127.0.0.1:5000/a:1") && is_plain("localhost/a:1"));
        assert!(!is_plain("127.0.0.1.invalid/a:1") && !is_plain("localhost.invalid/a") && !is_plain("a/b:1"));
    }

    #[test]
    fn only_podman_needs_a_short_name_completed() {
        let pulled = |brand: Brand, image| brand.pull(image).pop().unwrap();
        assert_eq!(pulled(Brand::Docker, "a/b:1"), "a/b:1");
        assert_eq!(pulled(Brand::Podman, "r.invalid/b:1"), "r.invalid/b:1");
        assert!(registry_of(&pulled(Brand::Podman, "a/b:1")).is_some());
    }
}
