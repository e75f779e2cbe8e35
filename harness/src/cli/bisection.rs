//! The search behind `bisect`, over positions in a line from the good version to the bad one.

use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trial {
    Good,
    Bad,
    Untestable,
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug)]
pub struct Bisection {
    /// The last position known to be good.
    pub good: usize,
    /// The first position known to be bad.
    pub bad: usize,
    untestable: BTreeSet<usize>,
}

impl Bisection {
    /// The first of `count` positions is good and the last is bad.
    pub fn new(count: usize) -> Self {
        Self { good: 0, bad: count.saturating_sub(1), untestable: BTreeSet::new() }
    }

    /// What to try next. With `None`, all that lies between `good` and `bad` is untestable.
    pub fn candidate(&self) -> Option<usize> {
        let middle = self.good.midpoint(self.bad);
        let open = (self.good + 1..self.bad).filter(|position| !self.untestable.contains(position));
        open.min_by_key(|position| position.abs_diff(middle))
    }

    pub fn learn(&mut self, position: usize, trial: Trial) {
        match trial {
            Trial::Good => self.good = position,
            Trial::Bad => self.bad = position,
            Trial::Untestable => _ = self.untestable.insert(position),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_ends_on_the_testable_neighbours_of_the_change(
            good in 1..20usize,
            bad in 1..20usize,
            untestable in prop::collection::btree_set(1..40usize, 0..10),
        ) {
            let count = good + bad;
            let truth = |position: usize| match position {
                _ if position < count - 1 && untestable.contains(&position) => Trial::Untestable,
                _ if position < good => Trial::Good,
                _ => Trial::Bad,
            };
            let (mut search, mut tried) = (Bisection::new(count), BTreeSet::new());
            while let Some(position) = search.candidate() {
                prop_assert!(tried.insert(position));
                search.learn(position, truth(position));
            }
            prop_assert_eq!((truth(search.good), truth(search.bad)), (Trial::Good, Trial::Bad));
            prop_assert!((search.good + 1..search.bad).all(|position| truth(position) == Trial::Untestable));
            prop_assert!(!untestable.is_empty() || tried.len() <= count.ilog2() as usize + 1);
        }
    }
}
