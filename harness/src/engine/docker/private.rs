//! The private engine: unpacked from Debian's packages, and shared by all invocations.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use testcontainers::bollard::Docker;
use tokio::net::UnixStream;
use unkind_agent::wait::{seconds, until};

use crate::engine::places::{private_data, private_socket};
use crate::engine::socket::connect;
use crate::local::apt::{self, Suite};
use crate::local::{Cache, Home, Lock, Program};

/// Held alone by whoever is arriving or leaving, and so by whoever starts or stops the engine.
const DOOR: &str = "engine-door";
/// Shared by everyone inside.
const USERS: &str = "engine-users";

pub const CONTAINERD: &str = "containerd=1.7.24*";
/// Debian 12's Docker asks for every capability, which a host that is a container may lack.
const DOCKER: [&str; 3] = ["docker.io=26.1.5*", "docker-cli=26.1.5*", CONTAINERD];
/// Debian 13's builds of these need a newer libc than the host may have.
const HELPERS: [&str; 9] = [
    "runc",
    "catatonit",
    "iptables",
    "libxtables12",
    "libnftnl11",
    "libmnl0",
    "libseccomp2",
    "libnfnetlink0",
    "libnetfilter-conntrack3",
];

pub async fn parts(cache: Cache<'_>) -> Result<PathBuf> {
    let part = cache.part("docker-26.1.5", "the private Docker engine", 20, |draft| async move {
        tokio::try_join!(
            apt::download(cache.home, Suite::Trixie, &DOCKER, &draft.work),
            apt::download(cache.home, Suite::Bookworm, &HELPERS, &draft.work),
        )?;
        apt::unpack(&draft.work, &draft.out).await
    });
    part.await
}

/// Takes a share in the engine, and starts it if nobody has.
pub async fn join(home: &Home, parts: &Path) -> Result<(Docker, Lock)> {
    let _door = home.lock(DOOR).await?;
    let share = home.try_share(USERS)?.context("the private engine is being stopped; try again")?;
    let socket = private_socket(home);
    let docker = match UnixStream::connect(&socket).await {
        Ok(_) => connect(&socket).await?,
        Err(_) => start(home, parts).await?,
    };
    Ok((docker, share))
}

async fn start(home: &Home, parts: &Path) -> Result<Docker> {
    let (socket, log) = (private_socket(home), home.folder("engine")?.join("engine.log"));
    // Until it is detached, a failure or a cancellation kills it with all that it has started.
    let mut engine = Program::new("unshare")
        .args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh"])
        .arg(home.recipes()?.join("engine.sh"))
        .args([parts, &private_data(home), &socket])
        .in_folder(Path::new("/"))
        .log_to(&log)
        .start()?;
    let outcome = {
        let ended = until(seconds(90), "the engine", || {
            std::future::ready(engine.status().and_then(|status| status.context("no answer")))
        });
        tokio::select! {
            docker = until(seconds(60), "the engine", || connect(&socket)) => docker,
            status = ended => status.and_then(|status| bail!("it ended ({status})")),
        }
    };
    match outcome {
        Ok(docker) => {
            engine.detach();
            Ok(docker)
        }
        Err(error) => {
            let (log, words) = (log.display(), engine.last_words());
            bail!("the private engine did not start: {error:#}; {log} ends:{words}")
        }
    }
}

/// Gives up a share. The last user gets the door, and nobody enters until it drops that.
pub async fn leave(home: &Home, share: Lock) -> Result<Option<Lock>> {
    let door = home.lock(DOOR).await?;
    drop(share);
    Ok(home.try_lock(USERS)?.map(|_| door))
}

pub async fn stop(home: &Home) -> Result<()> {
    let Ok(connection) = UnixStream::connect(private_socket(home)).await else { return Ok(()) };
    // The kernel names the listener, so a stale number can never hit a stranger.
    let pid = connection.peer_cred()?.pid().filter(|pid| *pid > 0);
    let pid = Pid::from_raw(pid.context("the private engine runs in another process namespace")?);
    drop(connection);
    let gone = || async move {
        ensure!(kill(pid, None).is_err(), "process {pid} still runs");
        Ok(())
    };
    kill(pid, Signal::SIGTERM).context("cannot stop the private engine")?;
    if until(seconds(30), "the private engine to stop", gone).await.is_err() {
        let _ = kill(pid, Signal::SIGKILL);
        until(seconds(10), "the private engine to die", gone).await?;
    }
    Ok(())
}
