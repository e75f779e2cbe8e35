//! The table of scenarios by version.

use std::collections::{BTreeMap, BTreeSet};

use unkind_core::vocabulary::listed;

use crate::report::run::{RunReport, assignments, models_note};

pub struct Overview {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub struct Column {
    pub kubernetes: String,
    pub etcd: String,
}

pub struct Row {
    pub scenario: String,
    pub variant: String,
    pub models: Option<String>,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub links: Vec<Link>,
    /// Empty unless the run was repeated.
    pub rate: String,
}

pub struct Link {
    pub anchor: String,
    pub verdict: String,
    pub reason: String,
}

impl Overview {
    pub fn of(runs: &[RunReport]) -> Self {
        let versions = |run: &RunReport| run.release().map(|r| (r.kubernetes.clone(), r.etcd.clone()));
        let columns: BTreeSet<_> = runs.iter().map(versions).collect();
        let mut groups: BTreeMap<_, Vec<(usize, &RunReport)>> = BTreeMap::new();
        for (index, run) in runs.iter().enumerate() {
            let control = run.without_faults.then(|| "without faults".to_owned());
            let variant = listed(assignments(&run.params).chain(control));
            groups.entry((run.scenario.clone(), variant)).or_default().push((index, run));
        }
        let mut rows = Vec::new();
        for ((scenario, variant), runs) in groups {
            let cells = columns.iter().map(|column| {
                Cell::of(
                    &runs.iter().copied().filter(|(_, run)| versions(run) == *column).collect::<Vec<_>>(),
                )
            });
            let models = runs.iter().find_map(|(_, run)| models_note(&run.models));
            rows.push(Row { scenario, variant, models, cells: cells.collect() });
        }
        let columns = columns.into_iter().map(|versions| match versions {
            Some((kubernetes, etcd)) => {
                Column { kubernetes: kubernetes.to_string(), etcd: format!("etcd {etcd}") }
            }
            None => Column { kubernetes: "unknown".to_owned(), etcd: String::new() },
        });
        Self { columns: columns.collect(), rows }
    }
}

impl Cell {
    fn of(runs: &[(usize, &RunReport)]) -> Self {
        let link = |(index, run): &(usize, &RunReport)| Link {
            anchor: anchor(*index),
            verdict: run.verdict.to_string(),
            reason: run.reason.clone().unwrap_or_default(),
        };
        let green = runs.iter().filter(|(_, run)| run.verdict.is_green()).count();
        let rate = if runs.len() > 1 { format!("passed {green}/{}", runs.len()) } else { String::new() };
        Self { links: runs.iter().map(link).collect(), rate }
    }
}

pub fn anchor(index: usize) -> String {
    format!("run-{}", index + 1)
}
