//! What every action can do, and what it hands back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::future::{BoxFuture, try_join_all};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::values::{Count, Span, Words};
use unkind_core::vocabulary::{Component, Group, Pods, Scope, Target, VersionRequest};

use super::overlaps::Overlaps;
use super::proof::Proof;
use crate::cluster::Cluster;
use crate::input::manifest::Shelf;
use crate::supply::Supply;

/// What a file gives cause to say.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Note(String),
    Warning(String),
}

#[async_trait]
pub trait Act: Send + Sync {
    fn validate(&self, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    /// Refuses the mistakes in its manifests, and gives what else there is to say of them.
    fn examine(&self, _folder: &Path, _shelf: &mut Shelf) -> Result<Vec<Remark>> {
        Ok(Vec::new())
    }

    /// The files and folders that it reads, which `watch` follows.
    fn files(&self, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the scenario makes a fault of what is otherwise a plain action.
    fn is_declared_fault(&self) -> bool {
        false
    }

    /// The command lines that the scenario gives it.
    fn commands(&self) -> Vec<&Words> {
        Vec::new()
    }

    /// The images that its files name, as far as that can be told without a cluster.
    fn images(&self, _folder: &Path) -> Vec<String> {
        Vec::new()
    }

    /// The versions that it needs beside the cluster's own.
    fn versions(&self) -> Vec<(Component, VersionRequest)> {
        Vec::new()
    }

    /// Fetches what it needs, so that no download falls into a measurement.
    async fn prepare(&self, _supply: &Supply) -> Result<()> {
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done>;
}

/// Where an action is performed.
pub struct Stage<'a> {
    pub cluster: &'a Arc<Cluster>,
    pub supply: &'a Supply,
    /// What paths are relative to.
    pub folder: &'a Path,
    /// The step's title; `None` in the set-up.
    pub step: Option<&'a str>,
    pub overlaps: &'a Overlaps,
}

impl Stage<'_> {
    /// The first `count` by name of those that run on these targets, or with no `count` all of the pods.
    pub async fn pick(&self, pods: &Pods, count: Option<Count>, on: &[Target]) -> Result<Pods> {
        let Some(Count(count)) = count else { return Ok(pods.clone()) };
        let nodes = if on.is_empty() { self.cluster.shape.nodes() } else { self.cluster.resolve(on).await? };
        // We hear of a new pod a moment after it has started.
        let names = until(seconds(2), "the pods", || async {
            let names = self.cluster.pods.names(pods, &nodes);
            ensure!(
                names.len() >= count,
                "`count` is {count}, and {} running pods match {pods}",
                names.len()
            );
            Ok(names.into_iter().take(count).collect())
        });
        let picked = pods.clone().named(names.await?);
        self.cluster
            .teller
            .note(format!("{}: of {pods}, `count` picked {picked}", self.step.unwrap_or("the set-up")));
        Ok(picked)
    }
}

pub fn goes_with_pods(count: Option<Count>, pods: Option<&Pods>) -> Result<()> {
    ensure!(count.is_none() || pods.is_some(), "`count` goes with `pods`");
    Ok(())
}

/// A confirmed action.
#[derive(Default)]
pub struct Done {
    /// What was done, to which machines, and the proof.
    pub detail: String,
    pub heal: Option<BoxFuture<'static, Result<String>>>,
    /// Checked at the end of each step, until the heal.
    pub proofs: Vec<Proof>,
    /// Objects that must be ready by the end of the set-up.
    pub awaited: Vec<String>,
}

impl Done {
    pub fn new(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::default() }
    }

    pub fn shown_by(mut self, proofs: impl IntoIterator<Item = Proof>) -> Self {
        self.proofs.extend(proofs);
        self
    }

    pub fn healed_by(self, heal: impl Future<Output = Result<String>> + Send + 'static) -> Self {
        Self { heal: Some(Box::pin(heal)), ..self }
    }
}

/// Hits each victim: together, or one by one with `every` from one start to the next.
/// They heal together.
pub async fn each<T, F>(victims: Vec<T>, every: Option<Span>, hit: impl Fn(T) -> F) -> Result<Done>
where
    F: Future<Output = Result<Done>>,
{
    let mut results = Vec::new();
    match every {
        None => results = try_join_all(victims.into_iter().map(hit)).await?,
        Some(Span(every)) => {
            let mut next = tokio::time::Instant::now();
            for victim in victims {
                tokio::time::sleep_until(next).await;
                next = tokio::time::Instant::now() + every;
                results.push(hit(victim).await?);
            }
        }
    }
    Ok(together(results))
}

/// Several confirmed actions as one.
pub fn together(mut results: Vec<Done>) -> Done {
    let proofs: Vec<_> = results.iter_mut().flat_map(|done| std::mem::take(&mut done.proofs)).collect();
    let (details, heals): (Vec<_>, Vec<_>) = results.into_iter().map(|done| (done.detail, done.heal)).unzip();
    let (done, heals) =
        (Done::new(details.join("; ")).shown_by(proofs), heals.into_iter().flatten().collect::<Vec<_>>());
    if heals.is_empty() { done } else { done.healed_by(async { Ok(try_join_all(heals).await?.join("; ")) }) }
}

pub fn all() -> Vec<Target> {
    vec![Target::Group(Group::All)]
}

pub fn yes() -> bool {
    true
}

/// The start of a command's output, on one line.
pub fn gist(output: &str) -> String {
    output.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect()
}
