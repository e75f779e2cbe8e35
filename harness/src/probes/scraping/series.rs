//! From the lines of a page of metrics to a probe's samples. No I/O.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use prometheus_scraper::borrowed::MetricValue;
use prometheus_scraper::owned::Number;
use prometheus_scraper::{TextFormat, text_parse_family};
use unkind_core::history::{Rise, Sample};
use unkind_core::vocabulary::values::Text;
use unkind_core::vocabulary::{Value, rounded};

pub const VALUE: &str = "value";

/// Most programs tell when they started, which shows a restart even if a counter has overtaken its old value.
pub const STARTED: &str = "process_start_time_seconds";

/// That time is worked out from the machine's uptime, and so wobbles.
const WOBBLE: f64 = 2.0;

type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub name: String,
    labels: Labels,
    value: f64,
}

impl Point {
    /// A line alone has no type, so a histogram's lines stay apart, each under its own name.
    pub fn parse(line: &str) -> Result<Self> {
        let text = format!("{line}\n");
        let family = text_parse_family(&text, TextFormat::Prometheus);
        let read = family.as_ref().ok().and_then(|family| Some((family, family.metric.first()?)));
        let Some((family, metric)) = read else {
            bail!("`{}` is no line of a metric", line.chars().take(80).collect::<String>())
        };
        let value = match metric.value {
            MetricValue::Untyped(Number::Float(number)) => number,
            MetricValue::Untyped(Number::Int(number)) => number as f64,
            _ => f64::NAN,
        };
        let labels =
            metric.label.iter().map(|pair| (pair.name.to_string(), pair.value.to_string())).collect();
        Ok(Self { name: family.name.to_string(), labels, value })
    }
}

pub struct Page {
    pub instance: String,
    /// It came after the probe, so all that it has counted is news.
    pub is_new: bool,
    pub points: Vec<Point>,
}

#[derive(Default)]
pub struct Round {
    pub pages: Vec<Page>,
    /// Why these are not all the pages.
    pub trouble: Option<String>,
}

pub struct Query {
    pub name: String,
    pub labels: BTreeMap<String, Vec<Text>>,
    pub may_be_empty: bool,
}

impl Query {
    fn admits(&self, point: &Point) -> bool {
        let has = |(name, wanted): (&String, &Vec<Text>)| {
            wanted.iter().any(|value| **value == *point.labels.get(name).map_or("", String::as_str))
        };
        point.value.is_finite() && self.labels.iter().all(has)
    }
}

/// What one instance last said.
#[derive(Default)]
struct Memory {
    started: Option<f64>,
    values: HashMap<(String, Labels), f64>,
}

impl Memory {
    fn rise(&mut self, points: &[&Point], buckets: &str, started: Option<f64>) -> Rise {
        let key = |point: &Point| (point.name.clone(), point.labels.clone());
        let has_restarted = match self.started.zip(started) {
            Some((before, now)) => (now - before).abs() > WOBBLE,
            None => {
                points.iter().any(|point| self.values.get(&key(point)).is_some_and(|old| *old > point.value))
            }
        };
        if has_restarted {
            self.values.clear();
        }
        self.started = started;
        let mut rise = Rise::default();
        for point in points {
            let old = self.values.insert(key(point), point.value).filter(|old| *old <= point.value);
            let amount = point.value - old.unwrap_or(0.0);
            match point.labels.get("le").filter(|_| point.name == buckets).map(|bound| bound.parse::<f64>()) {
                None => rise.amount += amount,
                Some(Ok(bound)) if bound.is_finite() => rise.add_bucket(bound, amount),
                Some(_) => {}
            }
        }
        rise
    }
}

pub struct Tracker {
    query: Query,
    instances: HashMap<String, Memory>,
    has_met_name: bool,
    has_matched: bool,
    /// A scrape reads a little after its tick, when a step may have begun. Its rise so goes with the next tick.
    pending: Rise,
}

impl Tracker {
    pub fn new(query: Query) -> Self {
        Self {
            query,
            instances: HashMap::new(),
            has_met_name: false,
            has_matched: false,
            pending: Rise::default(),
        }
    }

    /// Adds to the pending rise, and returns the page's sum.
    fn take_in(&mut self, Page { instance, is_new, points }: &Page) -> f64 {
        let name = &self.query.name;
        let own = if points.iter().any(|point| point.name == *name) {
            name.clone()
        } else {
            format!("{name}_count")
        };
        let buckets = format!("{name}_bucket");
        let mut ours: Vec<_> =
            points.iter().filter(|point| point.name == own || point.name == buckets).collect();
        self.has_met_name |= !ours.is_empty();
        ours.retain(|point| self.query.admits(point));
        self.has_matched |= !ours.is_empty();
        let started = points.iter().find(|point| point.name == STARTED).map(|point| point.value);
        let is_news = *is_new || self.instances.contains_key(instance);
        let rise = self.instances.entry(instance.clone()).or_default().rise(&ours, &buckets, started);
        if is_news {
            self.pending.add(&rise);
        }
        ours.iter().filter(|point| point.name == own).map(|point| point.value).sum()
    }

    pub fn sample(&mut self, round: &Round) -> Sample {
        let rise = Some(std::mem::take(&mut self.pending))
            .filter(|rise| rise.amount > 0.0 && rise.amount.is_finite());
        let sum: f64 = round.pages.iter().map(|page| self.take_in(page)).sum();
        let mut sample = Sample { rise, blind: round.trouble.clone(), ..Sample::default() };
        (sample.vacuous, sample.unmatched) = (!self.has_met_name, !self.has_matched);
        if round.trouble.is_some() {
            return sample;
        }
        if !self.has_met_name && !self.query.may_be_empty {
            sample.stale.insert(VALUE.to_owned(), format!("there has been no metric `{}`", self.query.name));
        } else if sum.is_finite() {
            // An empty sum is -0.
            sample.set(VALUE, Value::Fraction(rounded(sum) + 0.0));
        }
        sample
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tracker(name: &str, labels: &[(&str, &str)]) -> Tracker {
        let labels =
            labels.iter().map(|(name, value)| (name.to_string(), vec![value.parse().unwrap()])).collect();
        Tracker::new(Query { name: name.to_owned(), labels, may_be_empty: false })
    }

    /// An instance whose name starts with `new` came after the probe.
    fn round(pages: &[(&str, &str)]) -> Round {
        let page = |(instance, text): &(&str, &str)| Page {
            instance: instance.to_string(),
            is_new: instance.starts_with("new"),
            points: text.lines().map(|line| Point::parse(line).unwrap()).collect(),
        };
        Round { pages: pages.iter().map(page).collect(), trouble: None }
    }

    fn rise(mut tracker: Tracker, rounds: &[&[(&str, &str)]]) -> Rise {
        let rounds = rounds.iter().map(|pages| round(pages)).chain([Round::default()]);
        Rise::over(&Vec::from_iter(rounds.map(|round| (Default::default(), tracker.sample(&round)))))
    }

    #[test]
    fn lines_are_read_as_every_exporter_writes_them() {
        let point =
            Point::parse(r#"hits_total{path="/a,b \"c\"}",code="200",} 1.5e3 1700000000000"#).unwrap();
        assert_eq!(
            (&*point.name, &*point.labels["path"], point.value),
            ("hits_total", r#"/a,b "c"}"#, 1500.0)
        );
        assert!(Point::parse("<html>").is_err());
    }

    #[test]
    fn the_value_is_the_sum_of_what_matches() {
        let page = "load{a=\"1\"} 0.1\nload{a=\"1\",b=\"2\"} 0.2\nload{a=\"2\"} 7\nload{a=\"1\",c=\"\"} NaN\nload_max 9";
        let sample = tracker("load", &[("a", "1")]).sample(&round(&[("x", page)]));
        assert_eq!(sample.gauges[VALUE].to_string(), "0.3");
        let other_labels = tracker("load", &[("a", "3")]).sample(&round(&[("x", page)]));
        assert!(other_labels.unmatched && other_labels.gauges[VALUE].to_string() == "0");
        let typo = tracker("laod", &[]).sample(&round(&[("x", page)]));
        assert!(typo.vacuous && typo.gauges.is_empty());
    }

    #[test]
    fn an_increase_is_right_across_restarts_and_new_instances() {
        let amount = |rounds: &[&[(&str, &str)]]| rise(tracker("n", &[]), rounds).amount;
        assert_eq!(amount(&[&[("x", "n 10")], &[("x", "n 12")], &[("x", "n 3")]]), 5.0);
        assert_eq!(amount(&[&[("x", "")], &[("x", "n 2")]]), 2.0);
        assert_eq!(amount(&[&[("x", "n 10")], &[("new", "n 4"), ("y", "n 100")], &[("x", "n 11")]]), 5.0);
        let (before, after) =
            ("n 10\nprocess_start_time_seconds 100", "n 15\nprocess_start_time_seconds 160");
        assert_eq!(amount(&[&[("x", before)], &[("x", after)]]), 15.0);
    }

    #[test]
    fn a_histogram_rises_by_its_count_and_its_buckets() {
        let page = |fast, all| {
            format!("t_bucket{{le=\"0.1\"}} {fast}\nt_bucket{{le=\"+Inf\"}} {all}\nt_sum 9\nt_count {all}")
        };
        let found = rise(tracker("t", &[]), &[&[("x", &page(5, 5))], &[("x", &page(6, 9))]]);
        assert_eq!(found, Rise { amount: 4.0, buckets: vec![(0.1, 1.0)] });
    }
}
