//! Keeps keys, tokens and the values of Secrets out of everything that is saved.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::{Captures, Regex};

use super::event::Event;
use super::operation::{Access, Found};
use super::state::State;
use crate::vocabulary::{Bound, Value};

pub const REDACTED: &str = "[redacted]";

/// Shorter values, such as `true` or `80`, would blank out ordinary text.
const SHORTEST: usize = 6;

static CREDENTIALS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)",
        // A private key in base64, a JSON web token, a bootstrap token.
        r"|LS0tLS1CRUdJTi(BSU0EgUFJJVkFU|BFQyBQUklWQVRF|BQUklWQVRF)[A-Za-z0-9+/=]*",
        r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
        // An Event of the node `worker` is named in the token's form, with the time in hexadecimal.
        r"|(?-u:\b)(?:(?<event>worker\.[0-9a-f]{16})|[a-z0-9]{6}\.[a-z0-9]{16})(?-u:\b)",
    ))
    .ok()
});

/// The Secret values known so far. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<BTreeSet<String>>>);

impl Secrets {
    /// Remembers the values of `object`, if it is a Secret.
    pub fn learn(&self, object: &serde_json::Value) {
        let values = |key| {
            let entries = object.get(key).and_then(serde_json::Value::as_object);
            entries.into_iter().flatten().filter_map(|(_, value)| value.as_str())
        };
        // Of a bootstrap token only the token is secret, and the pattern finds that.
        if object["type"] == "bootstrap.kubernetes.io/token" {
            return;
        }
        let decoded = values("data").filter_map(|value| BASE64_STANDARD.decode(value).ok());
        let plain = decoded.map(String::from_utf8_lossy_owned);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for value in plain.chain(values("stringData").map(str::to_owned)) {
            // Logs break a value at its line ends.
            let forms = value.lines().map(|line| line.trim().to_owned());
            let encoded = (value.len() >= SHORTEST).then(|| BASE64_STANDARD.encode(&value));
            known.extend(forms.chain(encoded).filter(|form| form.len() >= SHORTEST));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = match &*CREDENTIALS {
            Some(credentials) => {
                let shown =
                    |found: &Captures| found.name("event").map_or(REDACTED, |name| name.as_str()).to_owned();
                credentials.replace_all(text, shown).into_owned()
            }
            None => text.to_owned(),
        };
        // In reverse order a value comes before any value that it starts with.
        for secret in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().rev() {
            if text.contains(secret) {
                text = text.replace(secret, REDACTED);
            }
        }
        text
    }

    /// Redacts the parts of an event that come from the cluster. The verdict is drawn from what is saved,
    /// so a gauge keeps a value that one of its `bounds` allows.
    pub fn redact_event<'a>(&self, event: &mut Event, bounds: impl Fn(&str, &str) -> Vec<&'a Bound>) {
        let texts: Vec<&mut String> = match event {
            Event::Acted { detail: text, .. }
            | Event::Healed { detail: text, .. }
            | Event::Nearest { name: text, .. }
            | Event::Warning { message: text, .. }
            | Event::Warned { text }
            | Event::Noted { text }
            | Event::Trouble { reason: text } => vec![text],
            Event::Printed { command, text } => vec![command, text],
            Event::Sample { probe, sample } => {
                let between = sample.between.iter_mut().map(|(gauge, value)| (&*gauge, value));
                for (gauge, value) in sample.gauges.iter_mut().chain(between) {
                    self.redact_value(value, || bounds(probe, gauge));
                }
                let strange =
                    sample.operations.iter_mut().filter_map(|operation| match &mut operation.access {
                        Access::Read(Found::Strange(text)) => Some(text),
                        _ => None,
                    });
                let seen = sample.seen.iter_mut().map(|(_, what)| what);
                let seen = seen.chain(sample.state.iter_mut().flat_map(State::texts));
                seen.chain(&mut sample.blind).chain(&mut sample.remark).chain(strange).collect()
            }
            _ => Vec::new(),
        };
        for text in texts {
            *text = self.redact(text);
        }
    }

    fn redact_value<'a>(&self, value: &mut Value, bounds: impl FnOnce() -> Vec<&'a Bound>) {
        let Value::Text(text) = &*value else { return };
        let redacted = self.redact(text);
        // A text bound stands in the saved scenario anyway. A range would give a whole secret away.
        let spares = |bound: &Bound| bound.allows(value) && (bound.is_text() || redacted != REDACTED);
        if redacted != *text && !bounds().into_iter().any(spares) {
            *value = Value::Text(redacted);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::vocabulary::Unit;

    #[test]
    fn secret_values_go_in_plain_and_in_base64() {
        let secrets = Secrets::default();
        secrets.learn(&json!({"stringData": {"a": "hunter22", "b": "80"}, "data": {"c": "c3dvcmRmaXNo"}}));
        assert_eq!(
            secrets.redact("hunter22 aHVudGVyMjI= swordfish c3dvcmRmaXNo :80"),
            "[redacted] [redacted] [redacted] [redacted] :80"
        );
    }

    #[test]
    fn a_gauge_keeps_only_a_value_that_the_scenario_expects() {
        let secrets = Secrets::default();
        secrets.learn(&json!({"stringData": {"user": "postgres", "pin": "123456"}}));
        let saved = |value: &str, bound: &str| {
            let bound = Bound::parse(bound, Unit::Text).unwrap();
            let mut value = Value::Text(value.to_owned());
            secrets.redact_value(&mut value, || vec![&bound]);
            value.to_string()
        };
        assert_eq!(saved("postgres-1", "postgres-1"), "postgres-1");
        assert_eq!(saved("postgres-2", "postgres-1"), "[redacted]-2");
        assert_eq!(saved("1234567", "1.."), "1234567");
        assert_eq!(saved("123456", "1.."), "[redacted]");
    }

    #[test]
    fn an_events_name_is_not_a_token() {
        assert_eq!(Secrets::default().redact("{worker.1884a2c0ffee1234 }"), "{worker.1884a2c0ffee1234 }");
    }

    #[test]
    fn keys_and_tokens_go_without_being_known() {
        let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
        let text = format!(
            "a {} b {} c abcdef.0123456789abcdef d eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2lnbmF0dXJl",
            key.trim(),
            BASE64_STANDARD.encode(&key)
        );
        assert_eq!(Secrets::default().redact(&text), "a [redacted] b [redacted] c [redacted] d [redacted]");
    }
}
