//! How far an agent's clock is ahead of ours. No I/O.
//!
//! The agent reads its clock at some time between our question and its answer, so each exchange bounds the
//! offset. The bounds close in until a clock drifts or jumps out of them, and then they start again.

use std::time::Duration;

use unkind_core::moment::Moment;

/// In microseconds. A smaller error is left alone, since each correction moves a probe's grid.
const TOLERANCE: i64 = 5000;
/// On a busy machine no exchange may be quick enough to meet the tolerance.
const MOST_HURRIED: u32 = 20;
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct ClockOffset {
    /// The least and the most that it can be.
    bounds: Option<(i64, i64)>,
    /// It stays exactly 0 where both clocks are one.
    chosen: i64,
    /// Since the bounds last started again.
    exchanges: u32,
}

impl ClockOffset {
    pub fn learn(&mut self, asked: Moment, theirs: Moment, answered: Moment) {
        let ahead_of = |ours: Moment| theirs.0.wrapping_sub(ours.0).cast_signed();
        let newest = (ahead_of(answered), ahead_of(asked));
        let narrowed = self.bounds.map(|(least, most)| (least.max(newest.0), most.min(newest.1)));
        let narrowed = narrowed.filter(|(least, most)| least <= most);
        self.exchanges = if narrowed.is_some() { self.exchanges.saturating_add(1) } else { 1 };
        let (least, most) = *self.bounds.insert(narrowed.unwrap_or(newest));
        if self.chosen < least.saturating_sub(TOLERANCE) || self.chosen > most.saturating_add(TOLERANCE) {
            self.chosen = least.midpoint(most);
        }
    }

    fn is_close(&self) -> bool {
        let is_narrow = self.bounds.is_some_and(|(least, most)| most.saturating_sub(least) <= TOLERANCE);
        is_narrow || self.exchanges >= MOST_HURRIED
    }

    /// Whether the agent's stamps can be converted yet. Clocks that seem to be one need no wait.
    pub fn is_settled(&self) -> bool {
        self.is_close() || (self.bounds.is_some() && self.chosen == 0)
    }

    /// How long to wait before the next question.
    pub fn pause(&self) -> Duration {
        if self.is_close() { PAUSE } else { Duration::ZERO }
    }

    pub fn ours(&self, theirs: Moment) -> Moment {
        Moment(theirs.0.saturating_add_signed(self.chosen.saturating_neg()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const HOUR: i64 = 3_600_000_000;
    const NOW: Moment = Moment(100 * HOUR as u64);

    /// The question takes `there` microseconds and the answer `back`.
    fn exchange(offset: &mut ClockOffset, ahead: i64, (there, back): (u64, u64)) {
        offset.learn(NOW, Moment((NOW.0 + there).strict_add_signed(ahead)), Moment(NOW.0 + there + back));
    }

    fn error(offset: &ClockOffset, ahead: i64) -> u64 {
        offset.ours(Moment(NOW.0.strict_add_signed(ahead))).0.abs_diff(NOW.0)
    }

    fn delays() -> impl Strategy<Value = Vec<(u64, u64)>> {
        vec((0..900_000u64, 0..900_000u64), 1..10)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn one_clock_is_never_corrected_however_slow_the_answers(slow in delays()) {
            let mut offset = ClockOffset::default();
            for delays in slow {
                exchange(&mut offset, 0, delays);
                prop_assert!(offset.is_settled());
                prop_assert_eq!(error(&offset, 0), 0);
            }
        }

        #[test]
        fn one_quick_exchange_finds_another_clock_to_10ms_also_after_a_jump(
            aheads in vec(prop_oneof![-9 * HOUR..9 * HOUR, -50_000..50_000i64], 1..4),
            slow in delays(),
            quick in (0..2500u64, 0..2500u64),
        ) {
            let mut offset = ClockOffset::default();
            for ahead in aheads {
                for delays in slow.iter().copied().chain([quick]).chain(slow.iter().copied()) {
                    exchange(&mut offset, ahead, delays);
                }
                prop_assert!(offset.is_settled());
                prop_assert!(error(&offset, ahead) <= 10_000, "{}", error(&offset, ahead));
            }
        }
    }

    #[test]
    fn another_clock_is_asked_in_a_hurry_but_not_for_ever() {
        let mut offset = ClockOffset::default();
        for _ in 0..MOST_HURRIED {
            assert_eq!((offset.is_settled(), offset.pause()), (false, Duration::ZERO));
            exchange(&mut offset, HOUR, (40_000, 40_000));
        }
        assert_eq!((offset.is_settled(), offset.pause()), (true, PAUSE));
    }
}
