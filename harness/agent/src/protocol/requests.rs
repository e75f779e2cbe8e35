//! The requests that an agent sends over HTTP.

use std::net::SocketAddrV4;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use unkind_core::vocabulary::values::Pattern;

/// The gauge of the address that a kept connection really leads to, and the tally of its ends.
pub const PEER: &str = "peer";
pub const BREAKS: &str = "breaks";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub address: SocketAddrV4,
    /// For the `Host` header, and for TLS.
    pub host: String,
    pub tls: Option<Tls>,
}

/// The server's certificate is not checked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tls {
    pub client: Option<ClientKey>,
}

/// A certificate and its key, in PEM.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ClientKey {
    Text(String),
    /// For a task, whose command line others can read.
    File(PathBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpRequest {
    pub endpoint: Endpoint,
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub matching: Option<Pattern>,
    /// Whether a sample may quote an answer that does not match.
    pub may_quote: bool,
    pub keep_alive: bool,
    /// The answer is left unread, and its connection open.
    pub is_unread: bool,
}

impl HttpRequest {
    pub fn get(endpoint: Endpoint, path: String) -> Self {
        Self {
            endpoint,
            method: "GET".to_owned(),
            path,
            headers: Vec::new(),
            body: String::new(),
            matching: None,
            may_quote: false,
            keep_alive: false,
            is_unread: false,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HealthCheck {
    pub endpoint: Endpoint,
    /// Empty for the server as a whole.
    pub service: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scrape {
    pub request: HttpRequest,
    /// The lines that start with one of these are wanted. With none, the first line of every metric is.
    pub names: Vec<String>,
    pub limit: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Scraped {
    Lines(Vec<String>),
    /// Nothing listens there.
    Refused,
}
