//! Which lanes a run's probes get, and in what order.

use std::collections::BTreeSet;

use unkind_core::history::{PULSE, Sample};
use unkind_core::judge::{Record, Series};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::metric::{Conclusion, Measure};

use super::wishes::Wish;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind<'a> {
    Answers,
    Latency,
    Gauge(&'a str),
    Tally(&'a str),
    Calls,
    Proofs,
    /// The probe has nothing else to show.
    Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// By the position of the first expectation that uses it.
    Used(usize),
    Moving,
    Constant,
}

pub struct Track<'a> {
    pub probe: &'a str,
    pub series: &'a Series,
    pub kind: Kind<'a>,
    pub rank: Rank,
    /// Those that use it.
    pub wishes: Vec<&'a Wish<'a>>,
}

type Samples<'a> = &'a [(Moment, Sample)];

impl Kind<'_> {
    fn shows(self, measure: Measure) -> bool {
        match (self, measure) {
            (Self::Presence, _) | (Self::Proofs, Measure::Conclusion(_)) => true,
            (Self::Answers, measure) => measure.is_about_requests(),
            (Self::Latency, Measure::Latency(_)) | (Self::Calls, Measure::Tally(_)) => true,
            (Self::Gauge(name), Measure::Gauge(asked, _)) | (Self::Tally(name), Measure::Tally(asked)) => {
                name == asked
            }
            (Self::Gauge(name), Measure::Conclusion(conclusion)) => name == conclusion.name(),
            (Self::Gauge(_), Measure::Increase | Measure::Rate | Measure::Quantile(_)) => true,
            _ => false,
        }
    }

    fn moves(self, samples: Samples) -> bool {
        let samples = || samples.iter().map(|(_, sample)| sample);
        match self {
            // A latency always wavers, and is of interest when the answers are.
            Self::Answers | Self::Latency => {
                varies(samples().map(|sample| sample.reply.map(|reply| reply.outcome)))
            }
            Self::Gauge(name) => {
                varies(samples().map(|sample| sample.gauges.get(name)))
                    || samples().any(|sample| sample.passed(name).next().is_some())
            }
            Self::Tally(_) | Self::Calls | Self::Proofs => true,
            Self::Presence => false,
        }
    }
}

fn varies<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_some_and(|first| values.any(|value| value != first))
}

fn kinds<'a>(
    series: &'a Series,
    samples: Samples<'a>,
    asked: impl Iterator<Item = Measure>,
    to: Moment,
) -> Vec<Kind<'a>> {
    let (samples, mut kinds) = (|| samples.iter().map(|(_, sample)| sample), Vec::new());
    if samples().any(|sample| sample.reply.is_some()) {
        kinds.extend([Kind::Answers, Kind::Latency]);
    }
    let gauges = BTreeSet::from_iter(series.samples.iter().flat_map(|(_, sample)| sample.gauges.keys()));
    kinds.extend(gauges.into_iter().map(|name| Kind::Gauge(name)));
    if samples().any(|sample| !sample.calls.is_empty()) {
        kinds.push(Kind::Calls);
    } else {
        // That a tally saw nothing may be just what was asked.
        let asked =
            asked.filter_map(|measure| if let Measure::Tally(name) = measure { Some(name) } else { None });
        let mut tallies =
            BTreeSet::from_iter(samples().flat_map(|sample| &sample.seen).map(|(name, _)| &**name));
        asked.for_each(|name| _ = tallies.insert(name));
        kinds.extend(tallies.into_iter().map(Kind::Tally));
    }
    let has_proof = |conclusion| series.review.proof(conclusion, to).is_some();
    kinds.extend(
        [Conclusion::Linearizable, Conclusion::Lost].into_iter().any(has_proof).then_some(Kind::Proofs),
    );
    if kinds.is_empty() { vec![Kind::Presence] } else { kinds }
}

/// Those that expectations use come first, and those that never change last.
pub fn tracks<'a>(record: &'a Record, wishes: &'a [Wish<'a>], from: Moment, to: Moment) -> Vec<Track<'a>> {
    let mut tracks = Vec::new();
    for (probe, series) in record.series.iter().filter(|(probe, _)| *probe != PULSE) {
        let samples = series.between(from, to);
        let own = || wishes.iter().enumerate().filter(|(_, wish)| wish.expectation.probe == *probe);
        for kind in kinds(series, samples, own().map(|(_, wish)| wish.expectation.measure), to) {
            let (positions, wishes): (Vec<usize>, _) =
                own().filter(|(_, wish)| kind.shows(wish.expectation.measure)).unzip();
            let unused = || if kind.moves(samples) { Rank::Moving } else { Rank::Constant };
            let rank = positions.first().copied().map_or_else(unused, Rank::Used);
            tracks.push(Track { probe: probe.trim_start_matches('.'), series, kind, rank, wishes });
        }
    }
    tracks.sort_by_key(|track| track.rank);
    tracks
}
