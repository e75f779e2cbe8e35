//! A model of an engine, for tests. It keeps the state of containers, and a script answers for their agents.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::StreamExt;
use serde_json::Value;
use unkind_agent::kernel::survey::Survey;
use unkind_agent::protocol::Task;

use super::endpoint::Endpoint;
use super::interface::{
    Attached, ContainerState, Engine, ImageFacts, NewContainer, NewNetwork, Printed, Switch,
};
use super::owned::Owned;
use crate::local::Progress;

type Script = Box<dyn FnMut(Task) -> Result<Value> + Send>;

pub struct ScriptedEngine {
    endpoint: Endpoint,
    script: Mutex<Script>,
    /// Any other container runs.
    states: Mutex<BTreeMap<String, ContainerState>>,
    pub networks_created: Mutex<usize>,
}

impl ScriptedEngine {
    pub fn new(script: impl FnMut(Task) -> Result<Value> + Send + 'static) -> Arc<Self> {
        let (states, networks_created) = Default::default();
        Arc::new(Self {
            endpoint: Endpoint::nowhere(),
            script: Mutex::new(Box::new(script)),
            states,
            networks_created,
        })
    }
}

#[async_trait]
impl Engine for ScriptedEngine {
    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn cli_path(&self) -> &Path {
        Path::new("false")
    }

    async fn ping(&self) -> Result<()> {
        Ok(())
    }

    async fn revive(&self, _: &Progress) -> Result<()> {
        Ok(())
    }

    async fn close(&self, _: bool) -> Result<()> {
        Ok(())
    }

    async fn survey(&self) -> Result<Survey> {
        Ok(Survey::unknown())
    }

    async fn share(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    async fn image(&self, name: &str) -> Result<Option<ImageFacts>> {
        Ok(Some(ImageFacts { id: name.to_owned(), entrypoint: Some(vec!["init".to_owned()]) }))
    }

    async fn remove_caches(&self) -> Result<()> {
        Ok(())
    }

    async fn create_network(&self, _: NewNetwork) -> Result<bool> {
        *self.networks_created.lock().unwrap() += 1;
        Ok(true)
    }

    async fn create_volume(&self, _: String, _: HashMap<String, String>) -> Result<()> {
        Ok(())
    }

    async fn start(&self, _: NewContainer) -> Result<()> {
        Ok(())
    }

    async fn switch(&self, container: &str, switch: Switch) -> Result<()> {
        const KILLED: ContainerState = ContainerState::Exited(137);
        let (needed, next) = match switch {
            Switch::Kill => (ContainerState::Running, KILLED),
            Switch::Start => (KILLED, ContainerState::Running),
            Switch::Pause => (ContainerState::Running, ContainerState::Paused),
            Switch::Unpause => (ContainerState::Paused, ContainerState::Running),
        };
        ensure!(self.state(container).await? == needed, "{switch:?} needs a container that is {needed}");
        self.states.lock().unwrap().insert(container.to_owned(), next);
        Ok(())
    }

    async fn state(&self, container: &str) -> Result<ContainerState> {
        Ok(self.states.lock().unwrap().get(container).copied().unwrap_or(ContainerState::Running))
    }

    async fn set_cpu_shares(&self, _: &str, _: u16) -> Result<()> {
        Ok(())
    }

    async fn console(&self, _: &str, _: bool) -> Result<String> {
        Ok(String::new())
    }

    async fn attach(&self, container: &str, words: Vec<String>) -> Result<Attached> {
        ensure!(self.state(container).await? == ContainerState::Running, "{container} does not run");
        let answer = self.script.lock().unwrap()(serde_json::from_str(words.last().unwrap())?)?;
        let output = futures::stream::iter([Ok(Printed::Stdout(format!("{answer}\n").into()))]).boxed();
        Ok(Attached { id: String::new(), input: Box::pin(tokio::io::sink()), output })
    }

    async fn exit_status(&self, _: &str) -> Result<Option<i64>> {
        Ok(Some(0))
    }

    async fn owned(&self) -> Result<Vec<Owned>> {
        Ok(Vec::new())
    }

    async fn remove(&self, _: &[Owned]) -> Result<()> {
        Ok(())
    }
}
