//! A kept connection to one agent, over which many commands run in its node's containers at once.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use unkind_agent::protocol::{ContainerCommand, Executed, Numbered, Task};

use super::exec::Commands;

type Answer = Result<Executed, String>;
type Order = (ContainerCommand, oneshot::Sender<Answer>);

/// The agent ends when the last clone is dropped.
#[derive(Clone)]
pub struct ExecLine(mpsc::UnboundedSender<Order>);

impl ExecLine {
    pub(super) fn open(commands: Commands) -> Self {
        let (sender, orders) = mpsc::unbounded_channel();
        tokio::spawn(carry(commands, orders));
        Self(sender)
    }

    /// As it is once its machine has stopped.
    pub fn is_broken(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn run(&self, command: ContainerCommand) -> Result<Executed> {
        let (sender, answer) = oneshot::channel();
        self.0.send((command, sender)).ok();
        answer.await.context("the node's agent has gone")?.map_err(|why| anyhow!(why))
    }
}

/// In a task of its own, so that a caller who gives up cannot leave half a line.
async fn carry(commands: Commands, mut orders: mpsc::UnboundedReceiver<Order>) -> Result<()> {
    let (mut input, answers) = commands.converse::<Numbered<Answer>>(Task::ExecMany.command()?).await?;
    let (mut answers, mut waiting, mut number) = (std::pin::pin!(answers), HashMap::new(), 0);
    loop {
        tokio::select! {
            order = orders.recv() => {
                let Some((command, caller)) = order else { return Ok(()) };
                number += 1;
                waiting.insert(number, caller);
                let line = serde_json::to_string(&Numbered(number, command))? + "\n";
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
