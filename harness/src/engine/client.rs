//! An engine's command-line client.

use std::path::Path;

use super::brand::Brand;
use crate::local::Program;

/// A program, such as `docker` or `podman`, that talks to this socket, whatever the environment says.
pub fn client(cli: &Path, socket: &Path) -> Program {
    let address = format!("unix://{}", socket.display());
    Program::new(cli)
        .env(Brand::Docker.host_variable(), &address)
        .env(Brand::Podman.host_variable(), &address)
        .without_env("DOCKER_CONTEXT")
        .without_env("DOCKER_TLS_VERIFY")
        .without_env("CONTAINER_CONNECTION")
}
