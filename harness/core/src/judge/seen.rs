//! One probe's samples in one window.

use super::finding::Window;
use super::record::Series;
use super::summary::Summary;
use crate::history::Sample;
use crate::moment::Moment;
use crate::vocabulary::Expectation;

pub type Samples<'a> = &'a [(Moment, Sample)];

#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub series: &'a Series,
    pub window: Window,
    /// A finding's status and moment rest on this, and on the samples at the window's ends.
    pub summary: &'a Summary,
    pub is_worded: bool,
}

impl<'a> Seen<'a> {
    pub fn last(&self, expectation: &Expectation) -> Option<&'a (Moment, Sample)> {
        self.series.between(self.window.start_for(expectation), self.window.to).last()
    }

    /// The samples to take a finding's words from. There are none if only its status is wanted.
    pub fn told(&self, expectation: &Expectation) -> Samples<'a> {
        if self.is_worded {
            self.series.between(self.window.start_for(expectation), self.window.to)
        } else {
            &[]
        }
    }
}
