//! A supply for tests, on a model of an engine. Every program in it fails.

use std::path::Path;
use std::sync::Arc;

use super::handle::Supply;
use super::parts::{Image, Parts};
use super::source::Source;
use crate::engine::ScriptedEngine;
use crate::local::{Home, Progress};

impl Supply {
    pub fn scripted(engine: Arc<ScriptedEngine>, state: &Path) -> Arc<Self> {
        let (home, agent) = (Home::at(state).unwrap(), state.to_owned());
        Arc::new(Self {
            home,
            engine,
            source: Source::Packages,
            progress: Progress::new(),
            agent,
            registry_mirror: None,
            taken: Default::default(),
        })
    }
}

impl Parts {
    pub fn scripted() -> Self {
        let image = || Image { name: "unkind.local/any:1".to_owned(), archive: None };
        Self {
            kind: "false".into(),
            kubectl: "false".into(),
            node_image: image().name,
            etcd_programs: "/nowhere".into(),
            etcd_image: image(),
            coredns: None,
            traefik: image(),
            tools: image(),
            haproxy: None,
        }
    }
}
