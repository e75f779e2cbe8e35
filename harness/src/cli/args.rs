//! The commands and their flags. The comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use unkind_core::vocabulary::VersionRequest;
use unkind_core::vocabulary::values::Span;

use crate::report::{AuditCheck, Shard};
use crate::run::Sourcing;
use crate::supply::Source;

const EPILOGUE: &str = "\
Start with:
  unkind list              the built-in scenarios
  unkind run etcd-split    see one outage for yourself
  unkind audit ./chart     find what takes your own application down

Exit status:
  0 pass or reproduced, 1 fail, 2 a bad file or flag, 3 inconclusive, 130 interrupted";

/// Breaks a throwaway kind cluster on purpose and says what survived
#[derive(Parser)]
#[command(name = "unkind", version, after_help = EPILOGUE)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Show each outside command and call, with its time, on standard error
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios, each on a cluster of its own
    Run(RunArgs),
    /// Run a scenario each time that it is saved, on a cluster that was made ready meanwhile
    Watch(WatchArgs),
    /// Find what takes an application down, with no scenario written
    Audit(AuditArgs),
    /// Validate scenarios, with no engine and no cluster
    Check {
        /// Files, folders or built-in names; `catalogue` means all that are built in
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Refuse versions that this source lacks [default: those that no source has]
        #[arg(long, env = "UNKIND_SOURCE")]
        source: Option<Source>,
        /// Exit with 2 on a warning
        #[arg(long)]
        strict: bool,
    },
    /// Judge a saved run again
    Judge {
        /// A run's folder, or an output folder
        dir: PathBuf,
        /// A scenario whose expectations replace the saved ones
        file: Option<PathBuf>,
    },
    /// Merge output folders into one report
    Report {
        /// Output folders, such as one from each shard
        #[arg(required = true, value_name = "DIR")]
        dirs: Vec<PathBuf>,
        /// Where the merged report goes
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// An earlier output folder to compare verdicts and recovery times with
        #[arg(long, value_name = "DIR")]
        baseline: Option<PathBuf>,
    },
    /// Find the version at which a scenario's result changes
    Bisect(BisectArgs),
    /// Run random schedules of faults, and shrink each that fails to a scenario
    Explore(ExploreArgs),
    /// List scenarios
    List {
        /// Files, folders or built-in names [default: all that are built in]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        tags: Tags,
    },
    /// Write a commented scenario to start from
    New {
        /// The file to write; `.yaml` is added
        name: PathBuf,
    },
    /// Print the JSON Schema of scenario files
    Schema,
    /// Print the reference of the scenario language
    #[command(hide = true)]
    Reference,
    /// Write this Linux build as the agent for a harness on another platform
    #[command(hide = true)]
    PackAgent {
        /// An empty folder, or an earlier agent's
        dir: PathBuf,
    },
    /// Print a completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Fetch and build ahead of a run
    Prepare(PrepareArgs),
    /// Say what this machine lacks, and the cure
    Doctor,
    /// List the containers, networks and volumes that unkind owns
    Ps,
    /// Remove what killed runs left behind, and never a live run's
    Clean {
        /// Also remove the clusters that `--keep` kept
        #[arg(long)]
        kept: bool,
        /// Also remove kept clusters, and all that was fetched or built: images, checkpoints, parts, the private engine's data
        #[arg(long)]
        all: bool,
    },
}

#[derive(Args)]
pub struct RunArgs {
    /// Files, folders or built-in names; `catalogue` means all that are built in
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where the report and the runs go [default: reports/TIMESTAMP]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many clusters may run at once [default: as many as the idle cores and the memory allow]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub tags: Tags,
    #[command(flatten)]
    pub versions: Versions,
    /// Run each scenario this many times, and report the pass rate
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    pub repeat: u16,
    /// Run one of N parts of about equal length; `unkind report` merges them
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Change a parameter; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Also run each scenario's controls
    #[arg(long)]
    pub controls: bool,
    /// Leave out every fault, to show that the symptoms need them
    #[arg(long)]
    pub without_faults: bool,
    /// Call a run with a warning inconclusive, if it would be green
    #[arg(long)]
    pub strict: bool,
    /// Leave the cluster running, and print how to reach it
    #[arg(long)]
    pub keep: bool,
    /// Create the cluster from nothing, and neither use nor store a checkpoint
    #[arg(long)]
    pub cold: bool,
    #[command(flatten)]
    pub sourcing: Sourcing,
    /// The longest that one run may take [default: 30m, or twice its estimate if that is more]
    #[arg(long, value_name = "DURATION")]
    pub time_limit: Option<Span>,
}

#[derive(Args)]
pub struct WatchArgs {
    /// A scenario file. Of a matrix, the first run is used
    pub file: PathBuf,
    /// Round N goes to DIR/N [default: reports/TIMESTAMP]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Change a parameter; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub sourcing: Sourcing,
}

#[derive(Args)]
pub struct AuditArgs {
    /// A manifest, a folder of them, a kustomize folder or a chart
    pub path: PathBuf,
    /// Where the scenarios, the cures, the report and the runs go [default: reports/TIMESTAMP]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A file of values for the chart; may be repeated
    #[arg(long, short = 'f', value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// An image or an archive to load, beside those that the objects name; may be repeated
    #[arg(long, value_name = "NAME|FILE")]
    pub image: Vec<String>,
    /// Only these checks
    #[arg(long, value_name = "CHECK,...", value_delimiter = ',')]
    pub only: Vec<AuditCheck>,
    /// How many clusters may run at once [default: as many as the idle cores and the memory allow]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// An earlier output folder to compare verdicts and recovery times with
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub sourcing: Sourcing,
}

#[derive(Args)]
pub struct BisectArgs {
    /// A file or a built-in name. Only `expect` counts, not `broken`; of a matrix, the first run is used
    pub file: PathBuf,
    /// A version on which it passes: of Kubernetes, or of etcd if it starts with 3
    #[arg(long, value_name = "VERSION")]
    pub good: VersionRequest,
    /// A version on which it fails, older or newer
    #[arg(long, value_name = "VERSION")]
    pub bad: VersionRequest,
    /// Runs for each version, which is bad if any fails [default: the scenario's `attempts`]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub repeat: Option<u32>,
    /// Change a parameter; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Where the runs go [default: reports/TIMESTAMP]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub sourcing: Sourcing,
}

#[derive(Args)]
pub struct ExploreArgs {
    /// A file with an `explore` section, or a built-in name
    pub file: PathBuf,
    /// The same seed gives the same schedules, or the same order of places
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// No run starts that would likely end later than this
    #[arg(long, value_name = "DURATION", default_value = "30m")]
    pub budget: Span,
    /// How many clusters may run at once [default: as many as the idle cores and the memory allow]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Change a parameter; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Where the findings, the report and the runs go [default: reports/TIMESTAMP]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub sourcing: Sourcing,
}

#[derive(Args)]
pub struct PrepareArgs {
    /// The scenarios to prepare for [default: a cluster of the default shape]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub versions: Versions,
    #[command(flatten)]
    pub sourcing: Sourcing,
    /// For `guest/run`: writes each image that machines run, with its archive in the state folder
    #[arg(long, hide = true, value_name = "FILE")]
    pub list_images: Option<PathBuf>,
}

#[derive(Args)]
pub struct Tags {
    /// Only scenarios with any of these tags; may be repeated
    #[arg(long = "tag", value_name = "TAG,...", value_delimiter = ',')]
    pub any: Vec<String>,
}

#[derive(Args)]
pub struct Versions {
    /// Kubernetes versions in place of the scenario's; `1.34` means its newest patch
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',')]
    pub kubernetes: Vec<VersionRequest>,
    /// etcd versions in place of the scenario's
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',')]
    pub etcd: Vec<VersionRequest>,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_commands_are_well_formed() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_value_may_hold_an_equals_sign() {
        assert_eq!(assignment("pods=app=web"), Ok(("pods".into(), "app=web".into())));
        assert!(assignment("pods").is_err());
    }
}
