//! A kept connection to one agent, which works on many questions at once.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use unkind_agent::protocol::{ContainerCommand, Executed, Numbered, Scrape, Scraped, Task};

use super::exec::Commands;

type Order<Q, A> = (Q, oneshot::Sender<Result<A, String>>);

pub type ExecLine = Line<ContainerCommand, Executed>;
pub type ScrapeLine = Line<Scrape, Scraped>;

/// The agent ends when the last clone is dropped.
#[derive(Clone)]
pub struct Line<Q, A>(mpsc::UnboundedSender<Order<Q, A>>);

impl<Q: Serialize + Send + 'static, A: DeserializeOwned + Send + 'static> Line<Q, A> {
    pub(super) fn open(commands: Commands, task: Task) -> Self {
        let (sender, orders) = mpsc::unbounded_channel();
        tokio::spawn(carry(commands, task, orders));
        Self(sender)
    }

    /// As it is once its machine has stopped.
    pub fn is_broken(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn run(&self, question: Q) -> Result<A> {
        let (sender, answer) = oneshot::channel();
        self.0.send((question, sender)).ok();
        answer.await.context("the node's agent has gone")?.map_err(|why| anyhow!(why))
    }
}

/// In a task of its own, so that a caller who gives up cannot leave half a line.
async fn carry<Q: Serialize, A: DeserializeOwned>(
    commands: Commands,
    task: Task,
    mut orders: mpsc::UnboundedReceiver<Order<Q, A>>,
) -> Result<()> {
    let (mut input, answers) = commands.converse::<Numbered<Result<A, String>>>(task.command()?).await?;
    let (mut answers, mut waiting, mut number) = (std::pin::pin!(answers), HashMap::new(), 0);
    loop {
        tokio::select! {
            order = orders.recv() => {
                let Some((question, caller)) = order else { return Ok(()) };
                number += 1;
                waiting.insert(number, caller);
                let line = serde_json::to_string(&Numbered(number, question))? + "\n";
                input.write_all(line.as_bytes()).await?;
                input.flush().await?;
            }
            answer = answers.try_next() => {
                let Some(Numbered(number, answer)) = answer? else { return Ok(()) };
                if let Some(caller) = waiting.remove(&number) {
                    caller.send(answer).ok();
                }
            }
        }
    }
}
