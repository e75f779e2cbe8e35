//! The longest unbroken row of requests of one kind, in a form that adds up.

use std::time::Duration;

use crate::moment::Moment;

#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: Moment,
    pub last: Moment,
    pub count: usize,
}

/// What makes one stretch longer than another.
#[derive(Clone, Copy)]
pub enum Length {
    Requests,
    /// Samples are due at this pace. Nothing is known of a time without them, so it ends a stretch.
    Time(Duration),
}

#[derive(Clone, Copy, Default)]
pub struct Stretches {
    /// The earliest, if several are as long.
    pub longest: Option<Stretch>,
    /// Those that reach the first request and the last one.
    head: Option<Stretch>,
    tail: Option<Stretch>,
    has_requests: bool,
    is_unbroken: bool,
}

impl Stretches {
    pub fn of(at: Moment, is_of_the_kind: bool) -> Self {
        let only = is_of_the_kind.then_some(Stretch { first: at, last: at, count: 1 });
        Self { longest: only, head: only, tail: only, has_requests: true, is_unbroken: is_of_the_kind }
    }

    pub fn append(&mut self, later: &Self, length: Length) {
        if !self.has_requests {
            *self = *later;
            return;
        }
        if !later.has_requests {
            return;
        }
        let joined = self.tail.zip(later.head).and_then(|(tail, head)| match length {
            Length::Time(every) if head.first - tail.last >= every * 2 => None,
            _ => Some(Stretch { first: tail.first, last: head.last, count: tail.count + head.count }),
        });
        let is_longer = |new: &Stretch, old: Stretch| match length {
            Length::Requests => new.count > old.count,
            Length::Time(_) => new.last - new.first > old.last - old.first,
        };
        for rival in [joined, later.longest] {
            self.longest =
                rival.filter(|new| self.longest.is_none_or(|old| is_longer(new, old))).or(self.longest);
        }
        self.head = joined.filter(|_| self.is_unbroken).or(self.head);
        self.tail = joined.filter(|_| later.is_unbroken).or(later.tail);
        self.is_unbroken &= later.is_unbroken && joined.is_some();
    }
}
