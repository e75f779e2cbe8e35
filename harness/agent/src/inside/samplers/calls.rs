//! The new calls in the log of the API's proxies.

use std::path::PathBuf;

use unkind_core::history::{Cadence, Sample, SeenCall};
use unkind_core::vocabulary::{Calls, Verb};

use crate::inside::logs::Tail;
use crate::protocol::api_proxy::{LoggedCall, ProxyFile};
use crate::sampling::schedule::{self, Samples};

struct Counter {
    wanted: Calls,
    is_first: bool,
    /// Whether the client has made any call, and whether it has made a wanted one.
    has_called: bool,
    has_matched: bool,
}

impl Counter {
    /// The first lines are from the set-up. Of those only the watches matter, since they last.
    fn count(&mut self, lines: &[String]) -> Sample {
        let mut sample = Sample::default();
        let logged = lines.iter().filter_map(|line| serde_json::from_str::<LoggedCall>(line).ok());
        for LoggedCall { seen, .. } in logged.filter(|logged| logged.clients.contains(&self.wanted.client)) {
            self.has_called = true;
            if !self.wanted.include(&seen.call) {
                continue;
            }
            self.has_matched = true;
            let seen = SeenCall { is_old: seen.is_old || self.is_first, ..seen };
            for (tally, counts) in [("seen", !seen.is_old), ("hit", !seen.hits.is_empty())] {
                if counts {
                    sample.count(tally, &seen.to_string());
                }
            }
            sample.calls.extend((!seen.is_old || seen.call.verb == Verb::Watch).then_some(seen));
        }
        self.is_first = false;
        Sample { vacuous: !self.has_called, unmatched: !self.has_matched, ..sample }
    }
}

pub fn samples(wanted: Calls, cadence: Cadence) -> Samples {
    let (files, mut tail) = ([PathBuf::from(ProxyFile::Log.path())], Tail::from_the_end_of(&[]));
    let mut counter = Counter { wanted, is_first: true, has_called: false, has_matched: false };
    schedule::sequential(cadence, move || Ok(counter.count(&tail.new_lines(&files))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unkind_core::vocabulary::{Client, Component};

    use super::*;

    #[test]
    fn a_watch_is_seen_once_and_may_be_hit_later() {
        let wanted = Calls::all_of(Client::Component(Component::Kubelet));
        let mut counter = Counter { wanted, is_first: true, has_called: false, has_matched: false };
        let line = |client: &str, seen| json!({"clients": [{"component": client}], "seen": seen}).to_string();
        let tallies = |sample: Sample| Vec::from_iter(sample.seen.into_iter().map(|(tally, _)| tally));
        let (watch, get) =
            (line("kubelet", json!({"verb": "watch"})), line("kubelet", json!({"verb": "get"})));

        let first = counter.count(&[watch.clone(), get]);
        assert_eq!((first.calls.len(), first.vacuous, first.seen.len()), (1, false, 0));
        let hit = line("kubelet", json!({"verb": "watch", "is_old": true, "hits": ["stalled"]}));
        let strangers = line("kube-proxy", json!({"verb": "get"}));
        assert_eq!(tallies(counter.count(&[watch, strangers, hit])), ["seen", "hit"]);
    }
}
