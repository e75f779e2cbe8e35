//! What a scraped counter, histogram or gauge shows, over the window from 1000 to 3000.

use super::{Run, good};
use crate::history::{Rise, Sample};
use crate::judge::verdict::Verdict::{Fail, Inconclusive, Pass};
use crate::vocabulary::Value;

fn rising(amount: f64, buckets: &[(f64, f64)]) -> Sample {
    Sample { rise: Some(Rise { amount, buckets: buckets.to_vec() }), ..good() }
}

#[test]
fn an_increase_is_of_the_step_and_a_rate_is_for_each_second() {
    let run = Run::showing(rising(0.1, &[]), 800..1300);
    assert_eq!(run.verdict("get.increase: 0.3, get.rate: 0.15"), Pass);
    assert_eq!(run.verdict("get.increase: ..0.29"), Fail);
    assert_eq!(run.verdict("get.rate: 0.16.."), Fail);
}

#[test]
fn a_quantile_lies_within_its_bucket() {
    let run = Run::showing(rising(10.0, &[(0.1, 5.0), (0.6, 10.0)]), 2000..2100);
    assert_eq!(run.verdict("get.q90: 500ms"), Pass);
    assert_eq!(run.verdict("get.q90: ..0.49"), Fail);
}

#[test]
fn a_quantile_past_the_last_bucket_is_known_only_to_be_large() {
    let run = Run::showing(rising(10.0, &[(1.0, 5.0)]), 2000..2100);
    let verdicts = ["..1s", "1s..", "..5s"].map(|bound| run.verdict(&format!("get.q90: {bound}")));
    assert_eq!(verdicts, [Fail, Pass, Inconclusive]);
}

#[test]
fn a_quantile_of_nothing_or_of_a_counter_is_no_pass() {
    for run in [Run::healthy(), Run::showing(rising(3.0, &[]), 2000..2100)] {
        assert_eq!(run.verdict("get.q90: ..1s"), Inconclusive);
    }
}

#[test]
fn a_rate_is_in_doubt_after_a_failed_scrape() {
    for at in [900, 2000] {
        let run = Run::showing(Sample::blind("refused"), at..at + 1);
        assert_eq!(run.verdict("get.rate: ..1"), Inconclusive, "{at}");
    }
}

#[test]
fn a_gauge_may_be_a_fraction() {
    let run = Run::sampled(|_| {
        let mut sample = good();
        sample.set("load", Value::Fraction(0.25));
        Some(sample)
    });
    let verdicts = ["0.25", "..250ms", "0.3.."].map(|bound| run.verdict(&format!("get.load: {bound}")));
    assert_eq!(verdicts, [Pass, Pass, Fail]);
}
