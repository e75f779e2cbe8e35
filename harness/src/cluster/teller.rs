//! How work on a cluster tells its run of something before it has ended.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use unkind_agent::protocol::Executed;
use unkind_core::history::Event;

/// Of a longer output, only the end is kept.
const MOST_OUTPUT: usize = 64 << 10;

#[derive(Clone)]
pub struct Teller {
    record: Arc<dyn Fn(Event) + Send + Sync>,
    told: Arc<Mutex<HashSet<String>>>,
}

impl Teller {
    pub fn new(record: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { record: Arc::new(record), told: Arc::default() }
    }

    fn once(&self, text: String, event: impl FnOnce(String) -> Event) {
        if self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            (self.record)(event(text));
        }
    }

    pub fn note(&self, text: String) {
        self.once(text, |text| Event::Noted { text });
    }

    pub fn warn(&self, text: String) {
        self.once(text, |text| Event::Warned { text });
    }

    pub fn printed(&self, command: String, Executed { stdout, stderr, .. }: &Executed) {
        let parts = [stdout, stderr].map(|text| end_of(text.trim_end()));
        let text = parts.join("\n").trim_matches('\n').to_owned();
        if !text.is_empty() {
            (self.record)(Event::Printed { command, text });
        }
    }
}

/// Cut between lines, since half of a secret would not be recognised.
fn end_of(text: &str) -> String {
    match text.len().checked_sub(MOST_OUTPUT) {
        None => text.to_owned(),
        Some(extra) => {
            let rest = text[text.ceil_char_boundary(extra)..].split_once('\n').map_or("", |(_, rest)| rest);
            format!("[{} bytes are left out]\n{rest}", text.len() - rest.len())
        }
    }
}
