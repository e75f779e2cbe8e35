//! One call to the API server, as it was seen on its way. Neither its headers nor its bodies are kept.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::vocabulary::ApiCall;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenCall {
    #[serde(flatten)]
    pub call: ApiCall,
    /// The server's, or a fault's. There is none if the call broke off before it was answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// What faults did to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hits: Vec<String>,
    /// It is a watch that was opened earlier, and is no new call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_old: bool,
}

impl SeenCall {
    pub fn new(call: ApiCall) -> Self {
        Self { call, status: None, hits: Vec::new(), is_old: false }
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status < 300)
    }
}

impl fmt::Display for SeenCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "{}: {status}", self.call)?,
            None => write!(f, "{}: no answer", self.call)?,
        }
        self.hits.iter().try_for_each(|hit| write!(f, ", {hit}"))
    }
}
