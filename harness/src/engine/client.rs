//! An engine's command-line client.

use std::path::Path;

use crate::local::Program;

/// A program, such as `docker`, that talks to this socket, whatever the environment says.
pub fn client(cli: &Path, socket: &Path) -> Program {
    Program::new(cli)
        .env("DOCKER_HOST", format!("unix://{}", socket.display()))
        .without_env("DOCKER_CONTEXT")
        .without_env("DOCKER_TLS_VERIFY")
}
