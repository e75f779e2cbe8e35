//! Outages of a model service, judged through the real step loop.

use std::sync::Arc;

use proptest::prelude::*;
use unkind_core::judge::Verdict;

use crate::loading::tests::plan;
use crate::run::model::{MODEL_HEAD, Outage, run_on_model};

/// The verdict of the saved run.
fn verdict(outage: &Outage, rest: &str) -> Verdict {
    let plan = Arc::new(plan(&format!("{MODEL_HEAD}{rest}")));
    run_on_model(&plan, outage, tempfile::tempdir().unwrap().path()).verdict
}

fn outages() -> impl Strategy<Value = Outage> {
    let parts = (0..30u32, 0..100u32, 1..120u32, any::<bool>());
    parts.prop_map(|(confirmed, start, length, hangs)| Outage {
        confirmed,
        down: start..start + length,
        hangs,
    })
}

fn passes_unless(is_violated: bool) -> Verdict {
    if is_violated { Verdict::Fail } else { Verdict::Pass }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::seeded() })]

    #[test]
    fn within_fails_just_when_the_outage_spans_its_end(outage in outages()) {
        let step = |expect| format!("steps: [{{do: {{kill: etcd}}, within: 6s, for: 2s, expect: {{{expect}}}}}]");
        let deadline = outage.confirmed + 60;
        let spans = outage.down.start < deadline && outage.down.end > deadline;
        prop_assert_eq!(verdict(&outage, &step("site.errors: 0")), passes_unless(spans));
        prop_assert_eq!(verdict(&outage, &step("site.errors: 20%..45%")), Verdict::Fail);
    }

    #[test]
    fn a_plain_window_fails_just_when_the_outage_starts_in_it(outage in outages()) {
        let step = "steps: [{do: {kill: etcd}, for: 3s, expect: {site.errors: 0}}]";
        let end = (outage.confirmed + 10).max(30);
        prop_assert_eq!(verdict(&outage, step), passes_unless(outage.down.start < end));
    }

    #[test]
    fn always_sees_five_seconds_after_the_last_action(outage in outages()) {
        let rest = "always: {site.errors: 0}\nsteps: [{do: {kill: etcd}}]";
        prop_assert_eq!(verdict(&outage, rest), passes_unless(outage.down.start < outage.confirmed + 50));
    }
}
