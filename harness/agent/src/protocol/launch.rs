//! How a program is started, and how it ended.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// How a program is started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Launch {
    pub fn flag(&self, name: &str) -> Option<&str> {
        let prefix = format!("--{name}=");
        self.words.iter().rev().find_map(|word| word.strip_prefix(&prefix))
    }

    /// Sets `--name=value`, or removes the flag.
    pub fn set_flag(&mut self, name: &str, value: Option<&str>) {
        let flag = format!("--{name}");
        self.words.retain(|word| word.split('=').next() != Some(&flag));
        self.words.extend(value.map(|value| format!("{flag}={value}")));
    }
}

/// A command for a container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContainerCommand {
    pub container: String,
    pub command: Vec<String>,
    pub limit: Duration,
}

/// One of many requests that are under way on one connection, or its answer.
#[derive(Serialize, Deserialize)]
pub struct Numbered<T>(pub u64, pub T);

/// How a command ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executed {
    pub status: i64,
    pub stdout: String,
    pub stderr: String,
}

impl Executed {
    /// Its standard output, if it succeeded.
    pub fn checked(self, what: &str) -> Result<String> {
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let lines: Vec<_> = said.trim().lines().collect();
        let end = lines[lines.len().saturating_sub(6)..].join("\n");
        ensure!(self.status == 0, "{what} ended with status {}: {end}", self.status);
        Ok(self.stdout)
    }
}
