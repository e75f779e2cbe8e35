//! Connecting to an engine's socket.

use std::path::Path;

use anyhow::{Context, Result};
use testcontainers::bollard::errors::Error;
use testcontainers::bollard::{API_DEFAULT_VERSION, Docker};
use unkind_agent::wait::{limited, seconds};

/// How long the engine may take to begin any answer.
const REQUEST_SECONDS: u64 = 300;

pub async fn connect(socket: &Path) -> Result<Docker> {
    let path = socket.to_string_lossy();
    let connected = limited(seconds(30), "the engine's answer", async {
        let docker = Docker::connect_with_unix(&path, REQUEST_SECONDS, API_DEFAULT_VERSION)?;
        Ok(docker.negotiate_version().await?)
    });
    connected.await.with_context(|| format!("cannot reach the engine at {path}"))
}

pub fn is_missing(error: &Error) -> bool {
    matches!(error, Error::DockerResponseServerError { status_code: 404, .. })
}
