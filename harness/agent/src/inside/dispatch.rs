//! From a task to the code that does it.

use std::net::SocketAddrV4;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::output::{announce, print, relay};
use super::{
    api_proxy, cilium_model, clocks, containers, cri, csi, disks, dns_diversion, filing, filter, images,
    leader_label, logs, pod_filter, pressure, processes, routing, sample_controller, samplers, scrape,
    standing, supervisor, tools, vitals, webhook,
};
use crate::files::Files;
use crate::kernel::survey::Survey;
use crate::protocol::{FIRST_BOOT_DONE, Numbered, Reading, Task};

async fn knock(address: SocketAddrV4, sandbox: Option<i32>) -> Result<()> {
    sandbox.into_iter().try_for_each(processes::enter_network)?;
    // Errors are expected: these packets exist to be caught by a fault.
    tokio::net::UdpSocket::bind("0.0.0.0:0").await?.send_to(&[0], address).await.ok();
    let connect = tokio::net::TcpStream::connect(address);
    let _ = tokio::time::timeout(Duration::from_millis(50), connect).await;
    Ok(())
}

async fn answer_many<Q: DeserializeOwned, A: Serialize>(work: impl AsyncFn(Q) -> Result<A>) -> Result<()> {
    let work = &work;
    let lines = FramedRead::new(tokio::io::stdin(), LinesCodec::new()).err_into();
    let answer = |line: String| async move {
        let Numbered(number, question) = serde_json::from_str(&line)?;
        print(&Numbered(number, work(question).await.map_err(|error| format!("{error:#}"))))
    };
    lines.try_for_each_concurrent(None, answer).await
}

async fn perform(task: Task) -> Result<()> {
    match task {
        Task::Boot(command) => standing::boot(&command),
        Task::Install { name, standing } => print(&standing::install(&name, &standing)?),
        Task::Remove { name } => print(&standing::remove(&name)?),
        Task::Verify { name } => print(&standing::verify(&name)?),
        Task::Counted { table } => print(&filter::counted(&table)?),
        Task::CountedInPods { table } => print(&pod_filter::counted(&table).await?),
        Task::RemoveFromPods { table } => pod_filter::remove(&table).await,
        Task::Routing => print(&routing::read()?),
        Task::Trace(trace) => print(&routing::trace(&trace)?),
        Task::Become(launch) => launch.take_over(),
        Task::Read(paths) => print(&Files::read(&paths)?),
        Task::Write => serde_json::from_reader::<_, Files>(std::io::stdin().lock())?.write(),
        Task::Inventory => print(&containers::inventory().await?),
        Task::WatchInventory => relay(containers::changes()).await,
        Task::WatchVitals => relay(vitals::casualties()).await,
        Task::Survey => print(&Survey::take("/proc/1".as_ref(), "/".as_ref())?),
        Task::Exec(command) => print(&cri::exec(command).await?),
        Task::ExecMany => answer_many(cri::exec).await,
        Task::ScrapeMany => answer_many(scrape::scrape).await,
        Task::SignalContainer { container, signal } => {
            print(&containers::signal_container(&container, signal)?)
        }
        Task::SignalProcess { pid, signal } => print(&processes::send_unless_gone(pid, signal)?),
        Task::Children { name } => print(&processes::children(&name)?),
        Task::IsPaused { pid } => print(&processes::is_paused(pid)?),
        Task::CommandLine { pid } => print(&processes::command_line(pid)?),
        Task::Systemctl(arguments) => tools::systemctl(arguments),
        Task::Upgrade(arguments) => tools::upgrade(arguments),
        Task::RestoreEtcd(flags) => tools::restore_etcd(flags),
        Task::Receive { path, is_program } => filing::receive(&path, std::io::stdin().lock(), is_program),
        Task::Move { from, to } => {
            processes::await_file(FIRST_BOOT_DONE)?;
            print(&filing::relocate(&from, &to)?)
        }
        Task::ReplaceProgram { name, with } => {
            ensure!(filing::relocate(&with, &processes::program(&name)?)?, "there is no {}", with.display());
            print(&())
        }
        Task::Exists(path) => print(&path.exists()),
        Task::Discard(path) => print(&filing::discard(&path)?),
        Task::Room(path) => print(&filing::room(&path)?),
        Task::Grow { file, bytes } => print(&filing::grow(&file, bytes)?),
        Task::Shrink { file, bytes } => print(&filing::shrink(&file, bytes)?),
        Task::Sample { probe, cadence, sandbox } => {
            relay(samplers::samples(probe, sandbox, cadence).await?.map_ok(Reading::Sample)).await
        }
        Task::Knock { address, sandbox } => print(&knock(address, sandbox).await?),
        Task::Logs => logs::print_all(),
        Task::Supervise => supervisor::supervise().await,
        Task::Hold { containers, signal } => containers.hold(signal).await,
        Task::Shape(shaping) => shaping.run(announce, || true),
        Task::FollowPods(wanted, inside) => pod_filter::follow(wanted, inside.as_deref()).await,
        Task::ServeImages => images::serve().await,
        Task::ProxyApi(address) => api_proxy::serve(address).await,
        Task::CutApiConnections => print(&api_proxy::cut_connections().await?),
        Task::Dns(relay) => relay.serve().await,
        Task::BurnCpu { cores } => pressure::burn(cores),
        Task::TakeMemory { bytes } => pressure::take_memory(bytes),
        Task::ServeDisks => {
            let (store, provisioning) = disks::server::start()?;
            announce()?;
            csi::controller::run(store, provisioning.await?).await
        }
        Task::AskDisks(request) => print(&disks::line::ask(&request, None)?),
        Task::DiskPlugin { node, zone } => csi::plugin::serve(node, zone),
        Task::MountEtcdDisk(host) => disks::mounting::mount_for_etcd(host),
        Task::LackForDisks => print(&disks::mounting::lack()),
        Task::FindDisks(wanted) => print(&disks::seen::find(&wanted, &containers::inventory().await?)?),
        Task::TrySync(folder) => disks::seen::try_sync(&folder),
        Task::ShiftClocks(shifts) => clocks::keep_shifted(shifts).await,
        Task::ResetClocks => print(&clocks::reset().await?),
        Task::CountClocks(shift) => print(&clocks::count(shift).await?),
        Task::Webhook => webhook::serve().await,
        Task::DivertDns => dns_diversion::run().await,
        Task::LabelLeader => leader_label::run().await,
        Task::CiliumModel => cilium_model::run().await,
        Task::SampleController => sample_controller::run().await,
    }
}

pub fn main(task: &str) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(perform(serde_json::from_str(task)?));
    // Waiting would mean waiting for the read of standard input.
    runtime.shutdown_background();
    result
}
