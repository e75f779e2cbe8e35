//! What each etcd member says of itself, and what that adds up to.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use unkind_agent::clock::Monotonic;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::{Hostname, Unit};

use super::etcd_clients::Clients;
use crate::cluster::{cluster_id, leads, main_cluster};

pub const METRICS: [Metric; 11] = [
    Metric::gauge("up", Unit::Number, "members that answer within half the time-out"),
    Metric::gauge("clusters", Unit::Number, "distinct cluster ids among them"),
    Metric::gauge("cluster-ids", Unit::Text, "those ids in hexadecimal, sorted and joined by commas"),
    Metric::gauge("members", Unit::Number, "the size of the largest cluster's membership"),
    Metric::gauge("leaders", Unit::Number, "members that say they lead"),
    Metric::gauge("leader", Unit::Text, "the machine that leads the largest cluster, or `none`"),
    Metric::gauge("alarms", Unit::Number, "distinct alarms, such as NOSPACE"),
    Metric::gauge(
        "hashes",
        Unit::Number,
        "distinct hashes of the keys, at the latest revision that all have; inconclusive if a member that is up gives none, or one of several is alone",
    ),
    Metric::gauge("revision", Unit::Number, "the highest revision"),
    Metric::gauge("size", Unit::Number, "the largest database, in bytes"),
    Metric::tally("elections", "rises of a cluster's highest raft term"),
];

const COMPARISON_LASTS: Duration = Duration::from_secs(1);

struct Report {
    host: Hostname,
    cluster: u64,
    leads: bool,
    term: u64,
    revision: i64,
    size: i64,
    errors: Vec<String>,
}

struct Hash {
    cluster: u64,
    compacted: i64,
    value: u32,
}

#[derive(Default)]
struct Survey {
    reports: Vec<Report>,
    hashes: Vec<Hash>,
    membership: Option<usize>,
}

/// Each member's cluster and term, when it last answered.
#[derive(Default)]
struct Terms(BTreeMap<Hostname, (u64, u64)>);

impl Terms {
    fn highest(&self) -> BTreeMap<u64, u64> {
        // Sorted, so that each cluster's last entry is its highest.
        self.0.values().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn rises(&mut self, reports: &[Report]) -> Vec<(u64, u64)> {
        let before = self.highest();
        // A restore starts the terms again, and what silent members last said no longer holds.
        let fell = |report: &Report| self.0.get(&report.host).is_some_and(|(_, term)| report.term < *term);
        if !reports.is_empty() && reports.iter().all(fell) {
            self.0.clear();
        }
        self.0.extend(reports.iter().map(|report| (report.host, (report.cluster, report.term))));
        let both =
            self.highest().into_iter().filter_map(|(cluster, now)| Some((*before.get(&cluster)?, now)));
        both.filter(|(before, now)| now > before).collect()
    }
}

pub fn samples(clients: Clients, cadence: Cadence) -> Samples {
    let begin = move || Ok((Sample::default(), survey(clients.clone(), cadence.timeout)));
    let (mut terms, mut compared) = (Terms::default(), None);
    schedule::staged(cadence, begin, move |sample, survey: Result<Survey>, _| match survey {
        Ok(survey) => {
            survey.describe(sample);
            // Members compact at slightly different moments, so the last comparison stands briefly.
            let up = survey.reports.len();
            match (sample.gauges.get("hashes").cloned(), compared.clone()) {
                (Some(hashes), _) => compared = Some((Moment::now(), up, hashes)),
                (None, Some((at, were_up, hashes))) if were_up == up && at.elapsed() < COMPARISON_LASTS => {
                    sample.stale.clear();
                    sample.set("hashes", hashes);
                }
                (None, _) => {}
            }
            for (before, now) in terms.rises(&survey.reports) {
                sample.count("elections", &format!("from term {before} to {now}"));
            }
        }
        Err(error) => sample.blind = Some(format!("{error:#}")),
    })
}

async fn report(clients: &Clients, host: Hostname, limit: Duration) -> Option<Report> {
    let status = clients.call(host, limit, |mut client| async move { client.status().await }).await.ok()?;
    Some(Report {
        host,
        cluster: cluster_id(&status),
        leads: leads(&status),
        term: status.raft_term(),
        revision: status.header()?.revision(),
        size: status.db_size(),
        errors: status.errors().to_vec(),
    })
}

async fn hash(clients: &Clients, report: &Report, revision: i64, limit: Duration) -> Option<Hash> {
    let answer = clients
        .call(report.host, limit, move |mut client| async move { client.hash_kv(revision).await })
        .await
        .ok()?;
    Some(Hash { cluster: report.cluster, compacted: answer.compact_version(), value: answer.hash() })
}

async fn membership(clients: &Clients, host: Option<Hostname>, limit: Duration) -> Option<usize> {
    let list =
        clients.call(host?, limit, |mut client| async move { client.member_list().await }).await.ok()?;
    Some(list.members().len())
}

async fn survey(clients: Clients, timeout: Duration) -> Result<Survey> {
    let asked: Vec<_> = clients.hosts().into_iter().map(|host| report(&clients, host, timeout / 2)).collect();
    let reports: Vec<_> = join_all(asked).await.into_iter().flatten().collect();
    // The second round must also end within the time-out.
    let limit = timeout * 2 / 5;
    let common = reports.iter().map(|report| report.revision).min().unwrap_or_default();
    let asked: Vec<_> = reports.iter().map(|report| hash(&clients, report, common, limit)).collect();
    let witness = spokesman(&reports).map(|report| report.host);
    let (hashes, membership) = tokio::join!(join_all(asked), membership(&clients, witness, limit));
    Ok(Survey { reports, hashes: hashes.into_iter().flatten().collect(), membership })
}

/// The best informed member of the largest cluster: its newest leader, if it has one.
fn spokesman(reports: &[Report]) -> Option<&Report> {
    let members: Vec<_> = reports.iter().map(|report| (report.cluster, report.revision)).collect();
    let main = main_cluster(&members)?;
    reports
        .iter()
        .rev()
        .filter(|report| report.cluster == main)
        .max_by_key(|report| (report.leads, report.term))
}

impl Survey {
    fn describe(&self, sample: &mut Sample) {
        let reports = &self.reports;
        sample.set("up", reports.len());
        let Some(spokesman) = spokesman(reports) else {
            sample.blind = Some("no member answers".to_owned());
            return;
        };
        let ids: BTreeSet<_> = reports.iter().map(|report| format!("{:x}", report.cluster)).collect();
        sample.set("clusters", ids.len());
        sample.set("cluster-ids", Vec::from_iter(ids).join(","));
        sample.set("leaders", reports.iter().filter(|report| report.leads).count());
        sample.set("leader", if spokesman.leads { spokesman.host.to_string() } else { "none".to_owned() });
        let errors = reports.iter().flat_map(|report| &report.errors);
        let alarms: BTreeSet<_> =
            errors.filter_map(|error| error.split_once("alarm:")?.1.split_whitespace().next()).collect();
        sample.set("alarms", alarms.len());
        sample.set("revision", reports.iter().map(|report| report.revision).max().unwrap_or_default());
        sample.set("size", reports.iter().map(|report| report.size).max().unwrap_or_default());
        match self.membership {
            Some(members) => sample.set("members", members),
            None => sample.explain(&format!("{} did not list the members", spokesman.host)),
        }
        // A member that has yet to apply a compaction hashes more history than its peers.
        let lags = |hash: &Hash| {
            self.hashes.iter().any(|peer| peer.cluster == hash.cluster && peer.compacted > hash.compacted)
        };
        let current: Vec<_> = self.hashes.iter().filter(|hash| !lags(hash)).map(|hash| hash.value).collect();
        let distinct = BTreeSet::from_iter(&current).len();
        let is_alone = reports.len() == 1 && self.membership != Some(1);
        if distinct > 1 || (current.len() == reports.len() && !is_alone) {
            sample.set("hashes", distinct);
        } else {
            let why = format!("only {} of the members gave a hash to compare", current.len());
            sample.stale.insert("hashes".to_owned(), why);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(survey: &Survey) -> Sample {
        let mut sample = Sample::default();
        survey.describe(&mut sample);
        sample
    }

    #[test]
    fn a_split_has_two_leaders_and_the_larger_side_is_named() {
        let report = |number, cluster, leads| {
            let errors =
                vec![format!("memberID:{number} alarm:NOSPACE "), "etcdserver: no leader".to_owned()];
            Report { host: Hostname::Etcd(number), cluster, leads, term: 2, revision: 9, size: 1, errors }
        };
        let hashes = [(10, 5, 1), (10, 0, 2), (11, 0, 3)].map(|(cluster, compacted, value)| Hash {
            cluster,
            compacted,
            value,
        });
        let reports = vec![report(1, 11, true), report(2, 10, true), report(3, 10, false)];
        let sample = described(&Survey { reports, hashes: hashes.into(), membership: Some(3) });
        let gauges = ["cluster-ids", "leaders", "leader", "alarms", "hashes"]
            .map(|name| sample.gauges[name].to_string());
        assert_eq!(gauges, ["a,b", "2", "etcd-2", "1", "2"]);
    }

    fn member(number: u8, term: u64) -> Report {
        Report {
            host: Hostname::Etcd(number),
            cluster: 1,
            leads: false,
            term,
            revision: 9,
            size: 1,
            errors: vec![],
        }
    }

    #[test]
    fn one_hash_shows_agreement_only_in_a_cluster_of_one() {
        let known = |up, hashed, membership| {
            let hashes = (0..hashed).map(|_| Hash { cluster: 1, compacted: 0, value: 7 }).collect();
            let reports = (1..=up).map(|number| member(number, 2)).collect();
            described(&Survey { reports, hashes, membership: Some(membership) }).gauges.contains_key("hashes")
        };
        assert!(known(3, 3, 3) && known(2, 2, 3) && known(1, 1, 1));
        assert!(!known(3, 1, 3) && !known(3, 2, 3) && !known(1, 1, 3));
    }

    #[test]
    fn elections_count_again_after_a_restore() {
        let mut terms = Terms::default();
        let mut rises =
            |all: &[u64]| terms.rises(&(1..).zip(all).map(|(n, term)| member(n, *term)).collect::<Vec<_>>());
        assert_eq!(
            [rises(&[9, 9, 9]), rises(&[]), rises(&[9, 1, 9]), rises(&[9, 9, 9]), rises(&[2, 2])],
            [[]; 5]
        );
        assert_eq!(rises(&[3, 3]), [(2, 3)]);
    }

    #[test]
    fn only_up_is_known_when_none_answers() {
        assert_eq!(Vec::from_iter(described(&Survey::default()).gauges.into_keys()), ["up"]);
    }
}
