//! What this machine and its engine lack, and the cure. It downloads nothing.

use anyhow::{Context, Result, anyhow, ensure};
use unkind_agent::kernel::cgroups::{self, Cgroups};
use unkind_agent::kernel::inotify::Instances;
use unkind_agent::kernel::survey::Survey;
use unkind_core::vocabulary::Shape;

use crate::engine::Endpoint;
use crate::local::Home;
use crate::local::resources::{self, GIB};
use crate::supply::Source;

pub struct Diagnosis {
    pub ok: bool,
    pub text: String,
}

impl Diagnosis {
    fn of(subject: &str, finding: Result<String>) -> Self {
        let ok = finding.is_ok();
        Self { ok, text: format!("{subject}: {}", finding.unwrap_or_else(|error| format!("{error:#}"))) }
    }
}

pub async fn doctor(home: &Home) -> Vec<Diagnosis> {
    let (endpoint, engine) = match engine(home).await {
        Ok((endpoint, description)) => (Some(endpoint), Ok(description)),
        Err(error) => (None, Err(error)),
    };
    let source = endpoint.as_ref().map_or(Source::Upstream, Source::default_for);
    let private = endpoint.as_ref().is_some_and(Endpoint::is_private);
    let native = endpoint.as_ref().map_or(cfg!(target_os = "linux"), Endpoint::is_native);
    let survey = match &endpoint {
        Some(endpoint) => endpoint.survey(home).await.context("cannot survey the engine's machine"),
        None => Survey::here(home.path()),
    };
    let surveyed =
        |check: fn(&Survey) -> Result<String>| check(survey.as_ref().map_err(|error| anyhow!("{error:#}"))?);

    let disk = resources::check_disk(home);
    let disk = disk.map(|free| format!("{} GiB free in {}", free / GIB, home.path().display()));
    vec![
        Diagnosis::of("engine", engine),
        Diagnosis::of("tools", tools(source, private, native)),
        Diagnosis::of("disk", disk),
        Diagnosis::of("memory", surveyed(memory)),
        Diagnosis::of(
            "inotify",
            surveyed(|survey| survey.check_watches().and_then(|()| room_for_nodes(survey.inotify))),
        ),
        Diagnosis::of("cgroups", surveyed(cgroups)),
        Diagnosis::of("prepared", Ok(prepared(home))),
    ]
}

/// The engine that a run would try first, and its description.
async fn engine(home: &Home) -> Result<(Endpoint, String)> {
    let (endpoint, remark) = match Endpoint::users(home).await {
        Ok(endpoint) => (endpoint, String::new()),
        Err(first) => {
            let private = Endpoint::private(home).map_err(|second| {
                anyhow!(
                    "none (your own: {first:#}; a private engine: {second:#}); \
                     start Docker and join the `docker` group, or run unkind as root on Debian"
                )
            });
            (private?, format!(" (not your own: {first:#})"))
        }
    };
    let description = format!("{endpoint}, at {}{remark}", endpoint.socket().display());
    Ok((endpoint, description))
}

fn tools(source: Source, private: bool, native: bool) -> Result<String> {
    let mut needed = Vec::from_iter(native.then_some(("ldd", "libc-bin")));
    if source == Source::Packages {
        needed.extend([("apt-get", "apt"), ("dpkg-deb", "dpkg"), ("micromamba", "micromamba")]);
    }
    needed.extend(private.then_some(("unshare", "util-linux")));
    let missing = needed.iter().filter(|(program, _)| resources::on_path(program).is_none());
    let cures: Vec<_> =
        missing.map(|(program, package)| format!("`{program}` (install {package})")).collect();
    ensure!(cures.is_empty(), "the `{source}` source needs {}", cures.join(", "));
    Ok(format!("all that the `{source}` source needs"))
}

fn memory(survey: &Survey) -> Result<String> {
    let bytes = survey.free_memory.context("cannot read /proc/meminfo; mount /proc")?;
    let found = format!("{:.1} GiB available", bytes as f64 / GIB as f64);
    ensure!(bytes >= 2 * GIB, "{found}, and a cluster needs about 2; close other programs");
    Ok(found)
}

/// The catalogue's largest clusters must fit, or a nightly suite would be refused in part.
fn room_for_nodes(instances: Instances) -> Result<String> {
    let found = format!("{} of {} instances are free", instances.free(), instances.limit);
    let large = Shape { control_planes: 3, workers: 1, ..Shape::default() };
    let needed = instances.needed(&large);
    ensure!(
        needed <= instances.free(),
        "{found}, and three control planes with a worker need about {needed}; {}",
        instances.cure()
    );
    Ok(found)
}

fn cgroups(survey: &Survey) -> Result<String> {
    let version = survey.cgroups.with_context(|| format!("none at {}; mount them there", cgroups::ROOT))?;
    Ok(if version == Cgroups::V2 { "version 2" } else { "version 1" }.to_owned())
}

fn prepared(home: &Home) -> String {
    let entries = std::fs::read_dir(home.path().join("parts")).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    // The rest are named by digest, which tells a reader nothing.
    let mut versioned: Vec<_> = names.filter(|name| name.contains('.')).collect();
    versioned.sort();
    match versioned.is_empty() {
        true => "nothing yet; the first run, or `unkind prepare`, fetches what is needed".to_owned(),
        false => versioned.join(", "),
    }
}
