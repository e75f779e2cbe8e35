//! What an API server says. No I/O.

use anyhow::{Context, Result};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

pub struct Answer {
    pub status: u16,
    pub body: Bytes,
}

impl Answer {
    /// The body, or the server's `Refusal`.
    pub fn json(&self) -> Result<Value> {
        let value: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        if self.status >= 300 {
            let text = String::from_utf8_lossy(&self.body);
            let message = value["message"].as_str().unwrap_or(&text).to_owned();
            return Err(Refusal { status: self.status, message }.into());
        }
        Ok(value)
    }
}

#[derive(Debug, Deserialize, thiserror::Error)]
#[error("status {status}: {message}")]
pub struct Refusal {
    #[serde(rename = "code")]
    pub status: u16,
    pub message: String,
}

/// The refusals that have a cure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The server no longer has the history from which a watch would resume.
    Expired,
    /// A new namespace has no service account yet.
    NoServiceAccount,
    /// A server-side apply is stricter about lists than kubectl is.
    UntypedPatch,
}

impl Cause {
    /// The API gives the last two no code or reason of their own.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        // kubectl passes this one on too.
        if format!("{error:#}").contains("error looking up service account") {
            return Some(Self::NoServiceAccount);
        }
        match error.downcast_ref()? {
            Refusal { status: 410, .. } => Some(Self::Expired),
            Refusal { message, .. } if message.contains("typed patch object") => Some(Self::UntypedPatch),
            Refusal { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct WatchEvent<T = Value> {
    pub is_deletion: bool,
    pub object: T,
}

impl WatchEvent {
    /// One line of a watch. An error in it becomes a `Refusal`.
    pub fn parse(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
        enum Line {
            Added(Value),
            Modified(Value),
            Deleted(Value),
            Error(Refusal),
        }
        match serde_json::from_str(line)? {
            Line::Added(object) | Line::Modified(object) => Ok(Self { is_deletion: false, object }),
            Line::Deleted(object) => Ok(Self { is_deletion: true, object }),
            Line::Error(refusal) => Err(refusal.into()),
        }
    }
}

/// Of a list of any kind.
pub fn items(list: &Value) -> &[Value] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}

pub fn name_of(object: &Value) -> Result<&str> {
    object["metadata"]["name"].as_str().context("an object has no name")
}

/// Of an object or a list.
pub fn version_of(object: &Value) -> Result<&str> {
    object["metadata"]["resourceVersion"].as_str().context("an object has no resource version")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_account_is_known_from_the_server_and_from_kubectl() {
        let message = r#"pods "a" is forbidden: error looking up service account shop/default"#;
        let direct = Refusal { status: 403, message: message.into() }.into();
        let relayed = anyhow::anyhow!("`kubectl apply` failed\nError from server (Forbidden): {message}");
        assert_eq!([direct, relayed].map(|error| Cause::of(&error)), [Some(Cause::NoServiceAccount); 2]);
    }

    #[test]
    fn an_expired_watch_is_known_by_its_code() {
        let cause = |code: u16| {
            let line = serde_json::json!({"type": "ERROR", "object": {"code": code, "message": "too old"}});
            Cause::of(&WatchEvent::parse(&line.to_string()).unwrap_err().context("watching"))
        };
        assert_eq!([cause(410), cause(500)], [Some(Cause::Expired), None]);
        assert!(WatchEvent::parse(r#"{"type": "DELETED", "object": {}}"#).unwrap().is_deletion);
    }
}
