//! `junit.xml`: a suite for each run and a case for each step.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};
use unkind_core::judge::{StepVerdict, Verdict};

use super::run::{Check, RunReport, StepReport, models_note, step_word};
use super::suite::Report;
use super::text::{line, lines};

pub fn render(report: &Report) -> Result<String> {
    let mut xml = quick_junit::Report::new("unkind");
    for repeats in report.repeats() {
        for (index, run) in repeats.runs.iter().enumerate() {
            // Readers of JUnit fold cases of the same name into one.
            let number = if repeats.runs.len() > 1 { format!(" #{}", index + 1) } else { String::new() };
            xml.add_test_suite(suite(run, &line(&format!("{}{number}", run.title()))));
        }
    }
    let (mut gaps, changes) = (report.gaps(), report.changes.as_deref().unwrap_or_default());
    gaps.extend(report.audit.as_ref().and_then(|audit| audit.doubt.clone()));
    if !gaps.is_empty() || !changes.is_empty() {
        let mut whole = TestSuite::new("unkind");
        if !gaps.is_empty() {
            whole.add_test_case(case("unkind", "the suite is complete", error(&gaps.join("; "))));
        }
        if !changes.is_empty() {
            let listed: String = changes.iter().map(|change| line(&change.to_string()) + "\n").collect();
            whole.set_system_out(format!("Changes against the baseline:\n{listed}"));
        }
        xml.add_test_suite(whole);
    }
    Ok(xml.to_string()?)
}

fn suite(run: &RunReport, name: &str) -> TestSuite {
    let mut suite = TestSuite::new(name);
    suite.set_time(Duration::try_from_secs_f64(run.seconds.total).unwrap_or_default());
    let properties = [
        ("verdict", Some(run.verdict.to_string())),
        ("command", Some(run.command.clone())),
        ("folder", Some(run.folder.clone())),
        ("models", models_note(&run.models)),
    ];
    for (key, value) in properties {
        suite.add_properties(value.map(|value| Property::new(key, line(&value))));
    }
    let is_explained = run.steps.iter().any(|step| step.reason == run.reason);
    if let Some(reason) =
        run.reason.as_ref().filter(|_| run.verdict == Verdict::Inconclusive && !is_explained)
    {
        suite.add_test_case(case(name, "the run", error(reason)));
    }
    for (position, step) in run.steps.iter().enumerate() {
        let recovery = step.timing();
        let output = run.checks_of(position).map(describe).chain(recovery).chain(models_note(&run.models));
        let output = lines(&output.collect::<Vec<_>>().join("\n"));
        let mut status = status(run, step);
        status.set_description(format!("{output}\n\n{}", line(&run.command)));
        let mut case = case(name, &step.step, status);
        case.set_system_out(format!("{}\n{output}", step_word(step.verdict)));
        case.time = step.seconds.and_then(|time| Duration::try_from_secs_f64(time).ok());
        suite.add_test_case(case);
    }
    suite
}

fn status(run: &RunReport, step: &StepReport) -> TestCaseStatus {
    let reason = step.reason.as_deref().unwrap_or_default();
    match step.verdict {
        StepVerdict::Pass | StepVerdict::Reproduced => TestCaseStatus::success(),
        StepVerdict::Skipped => with_message(TestCaseStatus::skipped(), "its `when` does not hold"),
        StepVerdict::Fail | StepVerdict::NotReproduced => {
            with_message(TestCaseStatus::non_success(NonSuccessKind::Failure), reason)
        }
        // A step that was never reached is explained by what stopped the run.
        StepVerdict::Inconclusive => match run.reason.as_deref().filter(|cause| *cause != reason) {
            Some(cause) => error(&format!("{reason} ({cause})")),
            None => error(reason),
        },
    }
}

fn describe(check: &Check) -> String {
    let Check { metric, expected, observed, .. } = check;
    let explanation = check.explanation().map(|text| format!(" ({text})")).unwrap_or_default();
    format!("{}: {metric} expected {expected}, observed {observed}{explanation}", check.word())
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(line(name), status);
    case.set_classname(class);
    case
}

fn error(reason: &str) -> TestCaseStatus {
    with_message(TestCaseStatus::non_success(NonSuccessKind::Error), reason)
}

fn with_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(line(message));
    status
}

#[cfg(test)]
mod tests {
    use unkind_core::judge::Record;

    use super::*;

    #[test]
    fn a_run_without_steps_has_a_case_with_its_reason() {
        let run = RunReport::new("split", None, &Record::default());
        let xml = render(&Report::new(vec![run], None, 1)).unwrap();
        assert!(xml.contains("<error") && xml.contains("scenario was not saved"), "{xml}");
    }
}
