//! From the runs of one check to its cures, and to its part of the report.

use std::collections::{BTreeMap, BTreeSet};

use unkind_core::vocabulary::listed;

use super::app::App;
use super::cure::Cure;
use super::inquiry::Inquiry;
use super::remedies::{fitting, likely_cause};
use super::symptoms::{Complaint, Reading};
use super::workload::Workload;
use crate::report::{AuditCheck, Audited, Checked, Figure, Finding, Outcome};

/// The patches by their workloads' ids, and what the check showed with them.
pub struct Tried {
    pub patches: BTreeMap<String, String>,
    pub reading: Reading,
}

pub fn cures<'a>(check: AuditCheck, app: &'a App, inquiry: &Inquiry) -> Vec<Cure<'a>> {
    let confirmed = inquiry.confirmed();
    let cure = |workload: &'a Workload| {
        let own = confirmed.iter().filter(|((id, _), _)| *id == workload.id);
        let remedies =
            BTreeSet::from_iter(own.flat_map(|((_, symptom), _)| fitting(check, *symptom, workload, app)));
        (!remedies.is_empty()).then_some(Cure { workload, remedies })
    };
    app.workloads.iter().filter_map(cure).collect()
}

fn rounded(seconds: f64) -> f64 {
    (seconds * 100.0).round() / 100.0
}

/// A cure that trades one symptom for another has not worked.
fn has_worked(complaint: &Complaint, inquiry: &Inquiry, after: &Reading) -> Option<bool> {
    let is_old =
        |other: &Complaint| other != complaint && inquiry.confirmed().iter().any(|(old, _)| *old == other);
    match after.sightings.keys().any(|other| other.0 == complaint.0 && !is_old(other)) {
        true => Some(false),
        false => after.doubt.is_none().then_some(true),
    }
}

pub fn conclude(
    check: AuditCheck,
    file: &str,
    app: &App,
    inquiry: &Inquiry,
    cures: &[Cure],
    tried: Option<&Tried>,
) -> Audited {
    let mut part = Audited::default();
    for (complaint @ (id, symptom), seen) in inquiry.confirmed() {
        let Some((workload, first)) = app.get(id).zip(seen.first()) else { continue };
        let remedies = fitting(check, *symptom, workload, app);
        let cure = cures.iter().find(|cure| cure.workload.id == *id && !remedies.is_empty());
        let tried = tried.filter(|_| cure.is_some());
        let cured = tried.and_then(|tried| has_worked(complaint, inquiry, &tried.reading));
        part.findings.push(Finding {
            check,
            workload: workload.title(),
            scenario: file.to_owned(),
            what: first.what.clone(),
            seconds: first.seconds.map(rounded),
            ongoing: symptom.is_ongoing(),
            shown: seen.len(),
            runs: inquiry.readings.len(),
            cause: likely_cause(*symptom, workload, &remedies),
            cure: cure.map(|cure| listed(cure.remedies.iter().map(|remedy| remedy.name()))),
            patch: tried.and_then(|tried| tried.patches.get(id).cloned()),
            cured,
            seconds_with_cure: tried
                .filter(|_| cured.is_some())
                .and_then(|tried| tried.reading.longest.get(id).copied().map(rounded)),
        });
    }
    let calm = inquiry.sure().min_by_key(|reading| reading.sightings.len());
    for (id, seconds) in
        calm.iter().flat_map(|reading| &reading.longest).filter(|(_, seconds)| **seconds > 0.0)
    {
        let is_blameless =
            calm.is_some_and(|reading| reading.sightings.keys().all(|(blamed, _)| blamed != id));
        let figure =
            |workload: &Workload| Figure { check, workload: workload.title(), seconds: rounded(*seconds) };
        part.figures.extend(app.get(id).filter(|_| is_blameless).map(figure));
    }
    let once = inquiry.unconfirmed().into_iter().filter_map(|((id, _), seen)| {
        Some(format!(
            "in only one run of {}, {}: {}",
            inquiry.readings.len(),
            app.get(id)?.title(),
            seen.first()?.what
        ))
    });
    let remarks = Vec::from_iter(inquiry.doubt().map(str::to_owned).into_iter().chain(once));
    let outcome = match (part.findings.is_empty(), inquiry.doubt()) {
        (false, _) => Outcome::Found,
        (true, Some(_)) => Outcome::Inconclusive,
        (true, None) => Outcome::Clean,
    };
    part.checks.push(Checked { check, outcome, remark: (!remarks.is_empty()).then(|| remarks.join("; ")) });
    part
}
