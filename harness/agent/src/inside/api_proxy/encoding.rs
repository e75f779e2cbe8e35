//! The little that the proxy reads and writes of bodies, in JSON and in Kubernetes' protobuf. No I/O.

use http::HeaderValue;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};

/// What an object in protobuf starts with.
const MAGIC: &[u8] = b"k8s\0";

const TOO_OLD: u16 = 410;
const MESSAGE: &str = "an api-fault of unkind's gave this answer";

#[derive(Message)]
struct Envelope {
    #[prost(message, required, tag = 1)]
    kind: Kind,
    #[prost(bytes = "vec", tag = 2)]
    object: Vec<u8>,
}

#[derive(Message)]
struct Kind {
    #[prost(string, tag = 1)]
    version: String,
    #[prost(string, tag = 2)]
    name: String,
}

#[derive(Deserialize, Message)]
struct Object {
    #[prost(message, required, tag = 1)]
    metadata: Metadata,
}

#[derive(Deserialize, Message)]
struct Metadata {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = 2)]
    status: String,
    #[prost(string, tag = 3)]
    message: String,
    #[prost(string, tag = 4)]
    reason: String,
    #[prost(int32, tag = 6)]
    code: i32,
}

#[derive(Message)]
struct Event {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(message, required, tag = 2)]
    object: Raw,
}

#[derive(Message)]
struct Raw {
    #[prost(bytes = "vec", tag = 1)]
    bytes: Vec<u8>,
}

/// Of an object that is to be created. One whose name the server is to generate has none.
pub fn name_in(body: &[u8]) -> Option<String> {
    let object = match body.strip_prefix(MAGIC) {
        Some(rest) => Object::decode(&Envelope::decode(rest).ok()?.object[..]).ok()?,
        None => serde_json::from_slice(body).ok()?,
    };
    Some(object.metadata.name).filter(|name| !name.is_empty())
}

/// Clients tell errors apart by these words.
fn reason(code: u16) -> &'static str {
    match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        TOO_OLD => "Expired",
        422 => "Invalid",
        429 => "TooManyRequests",
        500 => "InternalError",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "",
    }
}

fn status(code: u16) -> Value {
    json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {},
        "status": "Failure", "message": MESSAGE, "reason": reason(code), "code": code,
    })
}

pub fn refusal(code: u16) -> String {
    status(code).to_string()
}

/// Of a watch's events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Json,
    Protobuf,
    Other,
}

impl Encoding {
    pub fn of(content_type: Option<&HeaderValue>) -> Self {
        match content_type.and_then(|value| value.to_str().ok()?.split(';').next()) {
            Some("application/json") => Self::Json,
            Some("application/vnd.kubernetes.protobuf") => Self::Protobuf,
            _ => Self::Other,
        }
    }

    /// How many of these bytes make whole events.
    pub fn whole_events(self, bytes: &[u8]) -> usize {
        match self {
            Self::Json => bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1),
            Self::Protobuf => {
                let next = |start: &usize| {
                    let length = u32::from_be_bytes(*bytes.get(*start..)?.first_chunk()?);
                    Some(start + 4 + length as usize).filter(|end| *end <= bytes.len())
                };
                std::iter::successors(Some(0), next).last().unwrap_or(0)
            }
            Self::Other => bytes.len(),
        }
    }

    /// The event with which a server ends a watch that it can no longer serve.
    pub fn too_old(self) -> Vec<u8> {
        match self {
            Self::Json | Self::Other => {
                format!("{}\n", json!({"type": "ERROR", "object": status(TOO_OLD)})).into()
            }
            Self::Protobuf => {
                let (message, reason) = (MESSAGE.into(), reason(TOO_OLD).into());
                let object = Status { status: "Failure".into(), message, reason, code: TOO_OLD.into() }
                    .encode_to_vec();
                let envelope =
                    Envelope { kind: Kind { version: "v1".into(), name: "Status".into() }, object };
                let object = Raw { bytes: [MAGIC, &envelope.encode_to_vec()].concat() };
                let event = Event { kind: "ERROR".into(), object }.encode_to_vec();
                [&(event.len() as u32).to_be_bytes()[..], &event].concat()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_event_is_cut_in_two() {
        for encoding in [Encoding::Json, Encoding::Protobuf] {
            let (one, two) = (encoding.too_old().len(), encoding.too_old().repeat(2));
            for length in 0..=two.len() {
                assert_eq!(encoding.whole_events(&two[..length]), length / one * one, "{encoding:?}");
            }
        }
    }

    #[test]
    fn a_name_is_read_from_either_encoding() {
        assert_eq!(name_in(b"k8s\0\x0a\x00\x12\x07\x0a\x05\x0a\x03web").as_deref(), Some("web"));
        assert_eq!(name_in(br#"{"metadata": {"name": "web"}, "spec": {}}"#).as_deref(), Some("web"));
        for nameless in [&br#"{"metadata": {"generateName": "web-"}}"#[..], b"k8s\0\xff", b"k8s\0", b""] {
            assert_eq!(name_in(nameless), None);
        }
    }
}
