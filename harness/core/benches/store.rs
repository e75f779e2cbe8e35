//! How the time to judge a store grows with its history: `cargo bench -p unkind-core`.

use std::time::{Duration, Instant};

use unkind_core::history::{Access, Cadence, Ending, Event, Found, Key, Operation, Sample, Stamped};
use unkind_core::judge::Record;
use unkind_core::moment::Moment;

const EVERY: Duration = Duration::from_millis(250);
const ROUNDS: usize = 5;

/// Four operations of a store that is right, so that the check cannot stop early.
fn tick(number: u64) -> Stamped<Event> {
    let (shared, once, old) = (Key::Shared((number % 3) as u8), 2 * number + 1, number | 1);
    let accesses = [
        (shared, Access::Write(2 * number)),
        (shared, Access::Read(Found::Value(2 * number))),
        (Key::Once(once), Access::Write(once)),
        (Key::Once(old), Access::Read(Found::Value(old))),
    ];
    let operation =
        |(key, access)| Operation { key, access, ending: Ending::Done, ago: Duration::ZERO, took: EVERY / 2 };
    let sample = Sample { operations: accesses.map(operation).into(), ..Sample::default() };
    Stamped { at: Moment((number + 1) * 250_000), item: Event::Sample { probe: "db".into(), sample } }
}

fn judging(ticks: u64) -> Duration {
    let (events, mut record) = (Vec::from_iter((0..ticks).map(tick)), Record::default());
    let cadence = Cadence { every: EVERY, timeout: EVERY };
    record.absorb(Stamped { at: Moment(0), item: Event::Probing { probe: "db".into(), cadence } });
    let start = Instant::now();
    events.into_iter().for_each(|event| record.absorb(event));
    let took = start.elapsed();
    let (_, last) = record.series["db"].samples.last().expect("there are samples");
    assert_eq!(last.gauges["linearizable"].to_string(), "true");
    took
}

fn main() {
    for ticks in [2_500, 25_000, 250_000] {
        let mut times = [(); ROUNDS].map(|()| judging(ticks));
        times.sort();
        println!("{:>9} operations: {:.1?}", 4 * ticks, times[ROUNDS / 2]);
    }
}
