//! What every action can do, and what it hands back.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::{BoxFuture, try_join_all};
use unkind_core::vocabulary::values::{Span, Words};
use unkind_core::vocabulary::{Component, Group, Scope, Target, VersionRequest};

use super::overlaps::Overlaps;
use super::proof::Proof;
use crate::cluster::Cluster;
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

    /// What its files give cause to say, once `validate` has passed.
    fn remarks(&self, _folder: &Path) -> Vec<Remark> {
        Vec::new()
    }

    /// Whether the scenario makes a fault of what is otherwise a plain action.
    fn is_declared_fault(&self) -> bool {
        false
    }

    /// The command line that the scenario gives it.
    fn command(&self) -> Option<&Words> {
        None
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
    let proofs: Vec<_> = results.iter_mut().flat_map(|done| std::mem::take(&mut done.proofs)).collect();
    let (details, heals): (Vec<_>, Vec<_>) = results.into_iter().map(|done| (done.detail, done.heal)).unzip();
    let (done, heals) =
        (Done::new(details.join("; ")).shown_by(proofs), heals.into_iter().flatten().collect::<Vec<_>>());
    Ok(if heals.is_empty() {
        done
    } else {
        done.healed_by(async { Ok(try_join_all(heals).await?.join("; ")) })
    })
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
