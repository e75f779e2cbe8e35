//! Where every event of a run goes: to the file, to the live record and to the terminal.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use unkind_agent::clock::Monotonic;
use unkind_agent::wait::seconds;
use unkind_core::history::{Event, Sample, Secrets, Stamped};
use unkind_core::judge::Record;
use unkind_core::moment::{Moment, brief};
use unkind_core::vocabulary::Expectation;

use super::trouble::{caught, cause};
use crate::loading::Plan;
use crate::report::{HistoryWriter, Live};

const POLL: Duration = Duration::from_millis(100);

/// How long past its own time-out a probe may be silent.
const SILENCE: Duration = seconds(30);

pub struct Recorder {
    pub live: Live,
    pub secrets: Secrets,
    /// The wall clock at moment 0, in microseconds.
    pub unix_origin: i64,
    origin: Moment,
    /// The same moment on the runtime's clock, which a test can hold still.
    started: tokio::time::Instant,
    /// Under `watch`, an edited one takes its place before the baseline.
    plan: watch::Sender<Arc<Plan>>,
    /// Under one lock, so that the file and the record have one order.
    books: Mutex<Books>,
    changes: watch::Sender<()>,
    troubled: CancellationToken,
}

struct Books {
    /// `None` after a failed write: a line after half a line would make the file unreadable.
    writer: Option<HistoryWriter>,
    record: Record,
}

impl Recorder {
    pub fn create(folder: &Path, plan: Arc<Plan>, live: Live) -> Result<Self> {
        Ok(Self {
            live,
            secrets: Secrets::default(),
            unix_origin: jiff::Timestamp::now().as_microsecond(),
            origin: Moment::now(),
            started: tokio::time::Instant::now(),
            plan: watch::Sender::new(plan),
            books: Mutex::new(Books {
                writer: Some(HistoryWriter::create(folder)?),
                record: Record::default(),
            }),
            changes: watch::Sender::new(()),
            troubled: CancellationToken::new(),
        })
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.plan.borrow().clone()
    }

    pub fn adopt(&self, plan: Arc<Plan>) {
        self.plan.send_replace(plan);
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counted from the run's start, as is every moment that goes in or comes out.
    pub fn now(&self) -> Moment {
        Moment(0) + self.started.elapsed()
    }

    /// Returns the event's stamp.
    pub fn record(&self, event: Event) -> Moment {
        let at = self.now();
        self.record_at(at, event);
        at
    }

    pub fn record_at(&self, at: Moment, mut item: Event) {
        let plan = self.plan();
        self.secrets.redact_event(&mut item, |probe, gauge| plan.criteria.bounds_on(probe, gauge));
        let event = Stamped { at, item };
        let written = {
            let mut books = self.books();
            let written = books.writer.as_mut().map_or(Ok(()), |writer| writer.append(&event));
            if written.is_err() {
                books.writer = None;
            }
            books.record.absorb(event.clone());
            written
        };
        self.live.event(&plan, &event);
        self.changes.send_replace(());
        if let Err(error) = written {
            self.trouble(&error);
        }
    }

    /// Records why the run cannot go on, and stops it.
    pub fn trouble(&self, error: &anyhow::Error) {
        self.record(Event::Trouble { reason: cause(error) });
        self.troubled.cancel();
    }

    pub async fn troubled(&self) {
        self.troubled.cancelled().await;
    }

    pub fn read<T>(&self, look: impl FnOnce(&Record) -> T) -> T {
        look(&self.books().record)
    }

    /// Keeps in memory only what these need from now on, and returns that moment.
    pub fn focus<'a>(&self, expectations: impl Iterator<Item = &'a Expectation>) -> Moment {
        let mut books = self.books();
        let now = self.now();
        books.record.focus(now, expectations.map(|expectation| expectation.probe.clone()).collect());
        now
    }

    /// Waits until `holds`, which is asked after every event. The caller sets the limit.
    pub async fn wake_when(&self, holds: impl Fn(&Record) -> bool) -> Result<()> {
        let mut changes = self.changes.subscribe();
        while !self.read(&holds) {
            changes.changed().await?;
        }
        Ok(())
    }

    /// Asks at intervals until there is an answer, or a probe has fallen silent.
    pub async fn poll<T>(&self, mut ask: impl FnMut(&Record, Moment) -> Option<T>) -> Result<T> {
        let start = self.now();
        loop {
            let now = self.now();
            if let Some(answer) = self.read(|record| ask(record, now)) {
                return Ok(answer);
            }
            self.read(|record| check_probes(record, start, now))?;
            tokio::time::sleep(POLL).await;
        }
    }

    /// Records a stream that should outlast the run.
    pub async fn follow_events(self: Arc<Self>, mut events: BoxStream<'static, Result<Event>>) {
        let relayed = caught(async {
            while let Some(event) = events.try_next().await? {
                self.record(event);
            }
            Ok(())
        });
        self.stream_ended(relayed.await, "the cluster can no longer be observed".to_owned());
    }

    pub async fn follow_probe(
        self: Arc<Self>,
        probe: String,
        mut samples: BoxStream<'static, Result<Stamped<Sample>>>,
    ) {
        let relayed = caught(async {
            while let Some(Stamped { at, item: sample }) = samples.try_next().await? {
                self.record_at(at.counted_from(self.origin), Event::Sample { probe: probe.clone(), sample });
            }
            Ok(())
        });
        self.stream_ended(relayed.await, format!("the probe `{probe}` stopped"));
    }

    fn stream_ended(&self, outcome: Result<()>, what: String) {
        self.trouble(&match outcome {
            Ok(()) => anyhow::Error::msg(what),
            Err(error) => error.context(what),
        });
    }
}

/// A probe with no sample yet counts as silent from `start`.
fn check_probes(record: &Record, start: Moment, now: Moment) -> Result<()> {
    for (probe, series) in &record.series {
        let silence = now - series.heard.unwrap_or(start);
        if silence > series.cadence.every + series.cadence.timeout + SILENCE {
            bail!("the probe `{probe}` has delivered nothing for {}", brief(silence));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use unkind_core::history::Cadence;

    use super::*;

    #[test]
    fn a_probe_may_be_silent_for_its_time_out_and_the_allowance() {
        let mut record = Record::default();
        let cadence = Cadence { every: seconds(1), timeout: seconds(9) };
        record.absorb(Stamped { at: Moment(0), item: Event::Probing { probe: "web".into(), cadence } });
        let after = |count| Moment(0) + seconds(count);
        assert!(check_probes(&record, after(0), after(40)).is_ok());
        assert!(check_probes(&record, after(0), after(41)).is_err());

        let item = Event::Sample { probe: "web".into(), sample: Sample::default() };
        record.absorb(Stamped { at: after(5), item });
        assert!(check_probes(&record, after(0), after(41)).is_ok());
    }
}
