//! The summary of a window that only moves forwards. Each sample is read at most twice, however long the window.

use std::ops::Range;

use super::summary::{Summariser, Summary};
use crate::history::Sample;
use crate::moment::Moment;

#[derive(Default)]
pub struct Slider {
    /// The positions of the samples in `late`. It is absent before the first window.
    taken: Option<Range<usize>>,
    late: Summary,
    /// At index N, the summary of the N + 1 samples just before those.
    early: Vec<Summary>,
}

impl Slider {
    /// Neither end of `window` may lie before that of the last call.
    pub fn over(&mut self, by: Summariser, samples: &[(Moment, Sample)], window: Range<usize>) -> Summary {
        let between = |range: Range<usize>| samples.get(range).unwrap_or_default();
        let taken = self.taken.get_or_insert(window.start..window.start);
        if window.start > taken.start {
            self.early.clear();
            for sample in between(window.clone()).iter().rev() {
                let mut sum = by.one(sample);
                self.early.last().into_iter().for_each(|later| by.append(&mut sum, later));
                self.early.push(sum);
            }
            (*taken, self.late) = (window.end..window.end, Summary::default());
        }
        by.append(&mut self.late, &by.all(between(taken.end..window.end)));
        taken.end = window.end;
        let early = (taken.start - window.start).checked_sub(1).and_then(|index| self.early.get(index));
        let mut sum = early.cloned().unwrap_or_default();
        by.append(&mut sum, &self.late);
        sum
    }
}
