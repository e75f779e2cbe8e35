//! What a request learns on its way, which is kept even if it then times out.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use anyhow::Result;
use unkind_core::history::{Cadence, Sample};

use crate::protocol::{BREAKS, PEER};
use crate::sampling::schedule::{self, Samples};

pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Sample>>);

impl Notes {
    pub fn leads_to(&self, peer: IpAddr) {
        locked(&self.0).set(PEER, peer.to_string());
    }

    pub fn broke(&self, why: &str) {
        locked(&self.0).count(BREAKS, why);
    }

    pub fn explain(&self, why: &str) {
        locked(&self.0).explain(why);
    }
}

/// One request per tick, with its notes in its sample.
pub fn noting<T, F>(
    cadence: Cadence,
    mut send: impl FnMut(Notes) -> F + Send + 'static,
    mut finish: impl FnMut(&mut Sample, Result<T>, Duration) + Send + 'static,
) -> Samples
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let (begun, unfinished) = mpsc::channel::<Notes>();
    let begin = move || {
        let notes = Notes::default();
        begun.send(notes.clone()).ok();
        Ok((Sample::default(), send(notes)))
    };
    schedule::staged(cadence, begin, move |sample, result, took| {
        let noted = std::mem::take(&mut *locked(&unfinished.try_recv().unwrap_or_default().0));
        *sample = Sample { lag: sample.lag, ..noted };
        finish(sample, result, took);
    })
}
