//! Running commands in one container of a cluster, through the engine's API alone.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use unkind_agent::protocol::Executed;
use unkind_agent::wait::{limited, seconds, until};
use unkind_core::vocabulary::Hostname;

use crate::engine::{Attached, Engine, Input, Printed};
use crate::local::traced;

pub const COMMAND_LIMIT: Duration = seconds(60);

/// The most that is kept of a command's output.
const MOST_OUTPUT: usize = 32 << 20;

#[derive(Clone)]
pub struct Commands {
    pub host: Hostname,
    pub container: String,
    pub engine: Arc<dyn Engine>,
}

impl Commands {
    async fn attach(&self, words: Vec<String>) -> Result<Attached> {
        self.engine.attach(&self.container, words).await.with_context(|| format!("reaching {}", self.host))
    }

    /// The input of a long-lived command of the agent, and the lines that it prints. Dropping the input ends it.
    pub async fn converse<T: DeserializeOwned>(
        &self,
        words: Vec<String>,
    ) -> Result<(Input, impl Stream<Item = Result<T>> + use<T>)> {
        let Attached { input, output, .. } =
            limited(COMMAND_LIMIT, "starting the agent", self.attach(words)).await?;
        let bytes = output.map(|chunk| match chunk.map_err(std::io::Error::other)? {
            Printed::Stderr(message) => Err(std::io::Error::other(String::from_utf8_lossy(&message))),
            Printed::Stdout(bytes) => Ok(bytes),
        });
        let lines = FramedRead::new(StreamReader::new(bytes), LinesCodec::new()).map(|line| {
            let line = line?;
            serde_json::from_str(&line).with_context(|| line.chars().take(200).collect::<String>())
        });
        Ok((input, lines))
    }

    /// Runs a command to its end, whatever its status.
    pub async fn execute(
        &self,
        words: Vec<String>,
        mut feed: impl AsyncRead + Unpin,
        limit: Duration,
    ) -> Result<Executed> {
        let what = format!("`{}` on {}", words.first().map_or("", String::as_str), self.host);
        let shown = format!("{}: {}", self.host, shell_words::join(&words));
        let run = limited(limit, &what, async {
            let Attached { id, mut input, mut output } = self.attach(words).await?;
            let send = async {
                tokio::io::copy(&mut feed, &mut input).await?;
                input.shutdown().await
            };
            let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
            let receive = async {
                while let Some(chunk) = output.try_next().await? {
                    let (to, bytes) = match chunk {
                        Printed::Stdout(bytes) => (&mut stdout, bytes),
                        Printed::Stderr(bytes) => (&mut stderr, bytes),
                    };
                    if to.len() < MOST_OUTPUT {
                        to.extend_from_slice(&bytes);
                    }
                }
                anyhow::Ok(())
            };
            // A command may end without reading its input; its status tells whether that matters.
            tokio::join!(send, receive).1?;
            let status = until(seconds(10), "an exit status", || async {
                self.engine.exit_status(&id).await?.context("still running")
            });
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            Ok(Executed { status: status.await?, stdout: text(&stdout), stderr: text(&stderr) })
        });
        traced(shown, run).await
    }
}
