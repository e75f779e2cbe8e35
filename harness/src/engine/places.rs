//! Where the private engine keeps its things.

use std::path::PathBuf;

use crate::local::Home;

pub fn private_socket(home: &Home) -> PathBuf {
    home.path().join("engine/docker.sock")
}

pub fn private_data(home: &Home) -> PathBuf {
    home.path().join("engine/data")
}
