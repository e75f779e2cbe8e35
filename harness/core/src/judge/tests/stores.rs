//! Conclusions about a store, over the window from 1000 to 3000. Its one key is written at 500.

use super::{Run, START, good, millis};
use crate::history::{Access, Ending, Event, Found, Key, Operation, Sample};
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass};

/// The step acts at its start. The key is read at these times.
fn reading(reads: &[(u64, Found)]) -> Run {
    let sample = |at| {
        let read = reads.iter().find(|(when, _)| *when == at).map(|(_, found)| Access::Read(found.clone()));
        let access = read.or((at == 500).then_some(Access::Write(1)));
        let done = |access| Operation {
            key: Key::Once(1),
            access,
            ending: Ending::Done,
            ago: millis(0),
            took: millis(10),
        };
        Some(Sample { operations: access.map(done).into_iter().collect(), ..good() })
    };
    let acted = Event::Acted { step: 0, action: "kill".into(), detail: String::new(), lasting: false };
    Run::sampled(sample).with(START, acted)
}

#[test]
fn a_read_from_before_the_fault_does_not_show_that_nothing_was_lost() {
    assert_eq!(reading(&[(900, Found::Value(1))]).verdict("get.lost: 0"), Inconclusive);
    assert_eq!(reading(&[(2900, Found::Value(1))]).verdict("get.lost: 0"), Pass);
    assert_eq!(reading(&[(3000, Found::Value(1))]).verdict("get.lost: 0"), Inconclusive);
}

#[test]
fn a_write_that_turns_up_is_not_lost_but_the_store_was_not_linearizable() {
    let run = reading(&[(1500, Found::Nothing), (2000, Found::Value(1))]);
    assert_eq!(run.verdict("get.lost: 0, get.linearizable: false"), Pass);
    assert_eq!(run.verdict("get.linearizable: true"), Fail);
    assert_eq!(reading(&[(1500, Found::Nothing)]).verdict("get.lost: 0"), Fail);
}

#[test]
fn a_store_that_was_never_read_is_not_called_linearizable() {
    assert_eq!(reading(&[]).verdict("get.linearizable: true"), Inconclusive);
    assert_eq!(Run::healthy().verdict("get.lost: 0"), Inconclusive);
}
