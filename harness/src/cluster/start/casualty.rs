//! Noticing that a start can no longer succeed.

use anyhow::anyhow;
use futures::future::select_all;
use futures::{FutureExt, StreamExt};
use tokio::time::sleep;
use unkind_agent::last_words::last_words;
use unkind_agent::protocol::{Casualty, Task};
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Hostname;

use crate::cluster::machine::Machine;
use crate::cluster::machines::Machines;
use crate::engine::ContainerState;

/// Ends only if a machine exits, or if something vital on it keeps dying.
pub async fn casualty(machines: &Machines) -> anyhow::Error {
    let hosts = machines.shape.hosts().into_iter().filter(|host| *host != Hostname::Client);
    select_all(hosts.map(|host| casualty_on(machines.get(host)).boxed())).await.0
}

async fn casualty_on(machine: Machine) -> anyhow::Error {
    let host = machine.host;
    loop {
        sleep(seconds(2)).await;
        // Each of these fails for as long as the machine is yet to come.
        if let Some(Ok(casualty)) = machine.stream::<Casualty>(Task::WatchVitals).next().await {
            return anyhow!("on {host}, {casualty}");
        }
        if let Ok(ContainerState::Exited(status)) = machine.state().await {
            let words = last_words(&machine.console(false).await.unwrap_or_default());
            return anyhow!(
                "{host} exited with status {status}: {}",
                words.as_deref().unwrap_or("it said nothing")
            );
        }
    }
}
