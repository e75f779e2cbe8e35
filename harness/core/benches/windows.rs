//! How the time to find that no window fits grows with the windows' length: `cargo bench -p unkind-core`.

use std::time::{Duration, Instant};

use unkind_core::history::{Cadence, Event, PULSE, PULSE_CADENCE, Sample, Stamped};
use unkind_core::judge::{Record, Status, Window, WindowSearch};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::metric::Measure;
use unkind_core::vocabulary::{Bound, Expectation, Outcome, Unit};

const CADENCE: Cadence = Cadence { every: Duration::from_millis(50), timeout: Duration::from_secs(1) };
const ROUNDS: usize = 5;

/// One request in fifty is slow, so that each window fails only narrowly.
fn record(length: Duration) -> Record {
    let mut record = Record::default();
    for (probe, cadence) in [("web", CADENCE), (PULSE, PULSE_CADENCE)] {
        record.absorb(Stamped { at: Moment(0), item: Event::Probing { probe: probe.into(), cadence } });
        for tick in 0..=length.div_duration_f64(cadence.every) as u32 {
            let sample = Sample::replied(
                Outcome::Status(200),
                Duration::from_millis(if tick % 50 == 0 { 300 } else { 5 }),
            );
            record.absorb(Stamped {
                at: Moment(0) + cadence.every * tick,
                item: Event::Sample { probe: probe.into(), sample },
            });
        }
    }
    record
}

fn searching(within: Duration, length: Duration) -> Duration {
    let (record, bound) = (record(within + length), Bound::parse("..100ms", Unit::Time).expect("a bound"));
    let expectations = [Expectation {
        name: "web.p99".into(),
        probe: "web".into(),
        measure: Measure::Latency(99),
        bound,
        may_be_empty: false,
    }];
    let (first, start) =
        (Window { since: Moment(0), from: Moment(0), to: Moment(0) + length }, Instant::now());
    let last = WindowSearch::new(first, within, &expectations).advance(&record, record.last);
    assert_eq!(last.map(|last| last.status()), Some(Status::Failed));
    start.elapsed()
}

fn main() {
    for minutes in [5, 50, 500] {
        let length = Duration::from_secs(60 * minutes);
        let mut times = [(); ROUNDS].map(|()| searching(2 * length, length));
        times.sort();
        println!("within: {}m, for: {minutes}m: {:.1?}", 2 * minutes, times[ROUNDS / 2]);
    }
}
