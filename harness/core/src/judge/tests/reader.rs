//! Criteria from text in the form of a scenario. The harness has the real loader; this knows just what
//! the judge's tests use.

use std::time::Duration;

use serde_yaml::Value;

use crate::vocabulary::metric::{self, Conclusion, Measure, Metric, REQUESTS, STATUSES};
use crate::vocabulary::values::Span;
use crate::vocabulary::{Bound, Broken, Condition, Criteria, Expectation, Nature, Probed, Step, Unit};

const METRICS: [Metric; 11] = [
    STATUSES,
    Metric::gauge("load", Unit::Fraction, ""),
    Metric::new("increase", Measure::Increase, ""),
    Metric::new("rate", Measure::Rate, ""),
    Metric::new("q90", Measure::Quantile(90), ""),
    Metric::gauge("ready", Unit::Number, ""),
    Metric::gauge("value", Unit::Text, ""),
    Metric::conclusion(Conclusion::Lost, ""),
    Metric::conclusion(Conclusion::Linearizable, ""),
    Metric::tally("killed", ""),
    Metric::tally("restarted", ""),
];

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_yaml::to_string(value).unwrap().trim().to_owned(), str::to_owned)
}

fn entries(map: &Value) -> impl Iterator<Item = (String, &Value)> {
    map.as_mapping().into_iter().flatten().map(|(key, value)| (text(key), value))
}

fn length(value: &Value) -> Option<Duration> {
    Some(value.as_str()?.parse::<Span>().unwrap().0)
}

fn condition(map: &Value) -> Condition {
    let versions = |key: &str| {
        let listed = map.get(key).map(|value| value.as_sequence().cloned().unwrap_or(vec![value.clone()]));
        // YAML reads 1.30 as the number 1.3.
        let typed =
            |value: Value| value.as_f64().map_or_else(|| text(&value), |number| format!("{number:.2}"));
        listed.into_iter().flatten().map(|value| typed(value).parse().unwrap()).collect()
    };
    Condition {
        parameters_hold: true,
        kubernetes: versions("kubernetes"),
        etcd: versions("etcd"),
        containerd: versions("containerd"),
    }
}

pub fn criteria(scenario: &str) -> Criteria {
    let file: Value = serde_yaml::from_str(scenario).unwrap();
    let may_be_empty = |probe: &str| file["probes"][probe]["may-be-empty"] == true;
    let expectation = |(name, bound): (String, &Value)| {
        let (probe, metric) = name.split_once('.').unwrap();
        let measure = metric::find(metric, &[&REQUESTS[..], &METRICS].concat()).unwrap();
        let bound = Bound::parse(&text(bound), measure.unit()).unwrap();
        Expectation { probe: probe.to_owned(), may_be_empty: may_be_empty(probe), name, measure, bound }
    };
    let expectations = |map| entries(map).map(expectation).collect();
    let steps = file["steps"].as_sequence().unwrap().iter().enumerate().map(|(index, step)| Step {
        title: step.get("name").map_or(format!("step {}", index + 1), text),
        when: condition(&step["when"]),
        after: Vec::new(),
        heal: Vec::new(),
        natures: step.get("do").map(|_| Nature::Fault).into_iter().collect(),
        within: length(&step["within"]),
        length: length(&step["for"]).unwrap_or(Duration::from_secs(5)),
        expect: expectations(&step["expect"]),
        broken: step.get("broken").map(|broken| Broken {
            on: condition(&broken["versions"]),
            expect: expectations(&broken["expect"]),
        }),
    });
    let probed = |(name, probe): (String, &Value)| Probed {
        may_be_empty: may_be_empty(&name),
        asks_ingress: probe["http"].get("ingress").is_some(),
        name,
    };
    Criteria {
        probes: entries(&file["probes"]).map(probed).collect(),
        always: expectations(&file["always"]),
        steps: steps.collect(),
        warnings: Vec::new(),
    }
}
