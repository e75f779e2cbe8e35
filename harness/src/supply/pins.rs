//! The versions and names that both sources share.

use semver::Version;

pub const KIND_VERSION: &str = "0.31.0";
pub const HELM_VERSION: &str = "3.19.0";
pub const COREDNS_IMAGE: &str = "unkind.local/coredns:1.8.4";
pub const TRAEFIK_IMAGE: &str = "unkind.local/traefik:3.7.1";
pub const VALKEY_IMAGE: &str = "unkind.local/valkey:8.1";
pub const NGINX_IMAGE: &str = "unkind.local/nginx:1.26";
pub const TOOLS_IMAGE: &str = "unkind.local/tools:1";

pub fn etcd_program_names(version: &Version) -> &'static [&'static str] {
    if version.minor < 5 { &["etcd", "etcdctl"] } else { &["etcd", "etcdctl", "etcdutl"] }
}
