//! Times are in microseconds.

use proptest::prelude::*;

use super::proof::Timed;
use super::register::Register;
use super::review::Review;
use crate::history::{Access, Ending, Found, Key, Operation, Sample};
use crate::moment::Moment;
use crate::seeded;
use crate::vocabulary::Value;
use crate::vocabulary::metric::Conclusion;

fn write(value: u64, start: u64, end: u64) -> Timed {
    Timed { access: Access::Write(value), ending: Ending::Done, start: Moment(start), end: Moment(end) }
}

/// A value of 0 stands for nothing.
fn read(value: u64, start: u64, end: u64) -> Timed {
    let found = if value == 0 { Found::Nothing } else { Found::Value(value) };
    Timed { access: Access::Read(found), ..write(0, start, end) }
}

fn ending(ending: Ending, operation: Timed) -> Timed {
    Timed { ending, ..operation }
}

fn violation(history: &[Timed]) -> Option<Vec<Timed>> {
    let (mut register, mut by_end) = (Register::default(), history.to_vec());
    by_end.sort_by_key(|operation| operation.end);
    by_end.into_iter().find_map(|operation| register.add(operation))
}

/// The definition itself, by trying every order.
fn has_an_order(left: &[Timed], state: &Found) -> bool {
    let is_due = |operation: &&Timed| operation.ending == Ending::Done;
    let can_be_next = |(index, next): (usize, &Timed)| {
        let rest = [&left[..index], &left[index + 1..]].concat();
        rest.iter().filter(is_due).all(|other| other.end >= next.start)
            && match (&next.access, next.ending) {
                (Access::Write(value), Ending::Done | Ending::Unknown) => {
                    has_an_order(&rest, &Found::Value(*value))
                }
                (Access::Read(found), Ending::Done) => found == state && has_an_order(&rest, state),
                _ => false,
            }
    };
    left.iter().find(is_due).is_none() || left.iter().enumerate().any(can_be_next)
}

fn histories() -> impl Strategy<Value = Vec<Timed>> {
    let endings =
        || prop_oneof![6 => Just(Ending::Done), 2 => Just(Ending::Unknown), 1 => Just(Ending::Failed)];
    let writes = prop::collection::vec((0..20u64, 0..8u64, endings()), 3);
    let reads = prop::collection::vec((0..4u64, 4..28u64, 0..8u64, endings()), 0..5);
    (writes, reads).prop_map(|(writes, reads)| {
        let writes =
            (1..).zip(writes).map(|(value, (at, took, how))| ending(how, write(value, at, at + took)));
        let reads = reads.into_iter().map(|(value, at, took, how)| ending(how, read(value, at, at + took)));
        writes.chain(reads).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..seeded() })]

    #[test]
    fn the_checker_agrees_with_trying_every_order(history in histories()) {
        prop_assert_eq!(violation(&history).is_none(), has_an_order(&history, &Found::Nothing));
    }

    #[test]
    fn a_proof_is_short_and_has_no_order_even_with_the_writes_that_it_reads(history in histories()) {
        let Some(mut proof) = violation(&history) else { return Ok(()) };
        prop_assert!(proof.len() <= 4);
        let is_read = |value| proof.iter().any(|shown| shown.access == Access::Read(Found::Value(value)));
        let is_missing = |write: &&Timed| matches!(write.access, Access::Write(value) if is_read(value) && !proof.contains(write));
        proof.extend(Vec::from_iter(history.iter().filter(is_missing).cloned()));
        prop_assert!(!has_an_order(&proof, &Found::Nothing));
    }
}

#[test]
fn a_write_of_unknown_outcome_may_land_much_later_but_only_once() {
    let mut history = vec![ending(Ending::Unknown, write(1, 0, 1)), write(2, 10, 11), read(1, 20, 21)];
    assert_eq!(violation(&history), None);
    history.push(read(2, 30, 31));
    assert!(violation(&history).is_some());
}

/// One sample, at the end of the last operation.
fn sampled(review: &mut Review, key: Key, operations: &[Timed], changed: u64) -> Sample {
    let at = operations.last().unwrap().end;
    let saved = |Timed { access, ending, start, end }: &Timed| Operation {
        key,
        access: access.clone(),
        ending: *ending,
        ago: at - *end,
        took: *end - *start,
    };
    let mut sample = Sample { operations: operations.iter().map(saved).collect(), ..Sample::default() };
    review.conclude(at, &mut sample, Moment(changed));
    sample
}

/// The count, unless it is in doubt.
fn lost(sample: &Sample) -> Option<Value> {
    sample.gauges.get("lost").cloned().filter(|_| !sample.stale.contains_key("lost"))
}

#[test]
fn a_stale_read_is_shown_in_three_operations_and_never_forgiven() {
    let (mut review, second) = (Review::default(), 1_000_000);
    let history = [write(1, 0, second), write(2, 2 * second, 3 * second), read(1, 4 * second, 5 * second)];
    sampled(&mut review, Key::Shared(1), &history, 0);
    let later = sampled(&mut review, Key::Shared(1), &[read(2, 6 * second, 7 * second)], 0);
    assert_eq!(later.gauges, [("linearizable".to_owned(), "false".to_owned().into())].into());
    assert_eq!(
        review.proof(Conclusion::Linearizable, Moment(5 * second)).unwrap().to_string(),
        "shared-1: wrote 1 (0.000s to 1.000s); wrote 2 (2.000s to 3.000s); read 1 (4.000s to 5.000s)"
    );
    assert_eq!(review.proof(Conclusion::Linearizable, Moment(4 * second)), None);
}

#[test]
fn none_lost_is_vouched_for_only_once_every_write_is_read_back_after_an_action_or_an_error() {
    let (mut review, none) = (Review::default(), Some(Value::Number(0)));
    let mut after =
        |value, operation, changed| lost(&sampled(&mut review, Key::Once(value), &[operation], changed));
    assert_eq!(after(1, ending(Ending::Unknown, write(1, 0, 1)), 0), None);
    assert_eq!(after(2, write(2, 2, 3), 0), none);
    assert_eq!(after(3, write(3, 11, 12), 10), None);
    assert_eq!(after(2, read(2, 13, 14), 10), none);
    assert_eq!(after(3, ending(Ending::Failed, read(0, 15, 16)), 10), None);
    assert_eq!(after(2, read(2, 17, 18), 10), None);
    assert_eq!(after(3, read(3, 19, 20), 10), none);
}

#[test]
fn a_write_is_lost_while_reads_that_began_after_it_miss_it() {
    let mut review = Review::default();
    let mut after = |operation| lost(&sampled(&mut review, Key::Once(1), &[operation], 0));
    assert_eq!(after(write(1, 1, 5)), Some(Value::Number(0)));
    assert_eq!(after(read(0, 4, 6)), Some(Value::Number(0)));
    assert_eq!(after(read(0, 7, 8)), Some(Value::Number(1)));
    assert_eq!(after(read(1, 9, 10)), Some(Value::Number(0)));
    assert_eq!(
        review.proof(Conclusion::Lost, Moment(8)).unwrap().operations,
        [write(1, 1, 5), read(0, 7, 8)]
    );
}
