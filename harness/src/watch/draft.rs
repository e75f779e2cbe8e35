//! One saved state of a scenario and its files, and how far another differs from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use unkind_core::vocabulary::{Build, Step};

use super::stamps::Stamps;
use crate::loading::Plan;

/// The earliest part of a run that an edit changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// The cluster or its set-up.
    Start,
    /// The probes, or what the steps do and when.
    Conduct,
    Bounds,
    Nothing,
}

#[derive(Clone)]
pub struct Draft {
    pub plan: Arc<Plan>,
    /// All that it is made of or names.
    pub files: Vec<PathBuf>,
    start: (String, Stamps),
    conduct: (String, Stamps),
    bounds: String,
}

impl Draft {
    /// `out` is the output folder, which may lie in a folder that the plan names.
    pub fn new(plan: Plan, file: &Path, out: &Path) -> Self {
        let texts = Vec::from_iter(plan.drawn_from.iter().cloned().chain([file.to_owned()]));
        let ignored = [&texts[..], &[out.to_owned()]].concat();
        let programs = plan.shape.components.values().filter_map(|build| match build {
            Build::Binary(path) => Some(path.clone()),
            Build::Image(_) | Build::Version(_) => None,
        });
        let early = Vec::from_iter(
            plan.placed_setup().flat_map(|(action, folder)| action.files(folder)).chain(programs),
        );
        let late =
            Vec::from_iter(plan.step_actions.iter().flatten().flat_map(|action| action.files(&plan.folder)));

        let Plan { shape, egress, setup, setup_folders, settings, folder, criteria, .. } = &plan;
        // The steps and the probes decide these, but they are built into the cluster.
        let fittings = (plan.api_clients(), plan.unwatched_clients(), plan.shuts_down());
        let start = format!("{:?}", (shape, egress, setup, setup_folders, settings, fittings));
        let doing = |(index, step): (usize, &Step)| {
            (plan.doing(index, step), step.title.clone(), step.within, step.length)
        };
        let steps = Vec::from_iter(criteria.steps.iter().enumerate().map(doing));
        let expected = Vec::from_iter(criteria.steps.iter().map(|step| (&step.expect, &step.broken)));
        Self {
            start: (start, Stamps::of(&early, &ignored)),
            conduct: (format!("{:?}", (plan.samplings(), steps, folder)), Stamps::of(&late, &ignored)),
            bounds: format!("{:?}", (&criteria.always, expected)),
            files: [texts, early, late].concat(),
            plan: plan.into(),
        }
    }

    pub fn edit_of(&self, earlier: &Self) -> Edit {
        if self.start != earlier.start {
            Edit::Start
        } else if self.conduct != earlier.conduct {
            Edit::Conduct
        } else if self.bounds != earlier.bounds {
            Edit::Bounds
        } else {
            Edit::Nothing
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::loading::{Overrides, Scenario};

    const TEXT: &str = "version: 1
cluster: {base: shape.yaml}
setup: [{apply: .}]
probes: {web: {pods: app=web}, put: {api: {write: true}}}
steps:
  - {do: [{stop: etcd}, {write: {node: control-plane, path: /a, file: ../a}}], for: 5s, expect: {web.ready: 2}}
";
    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    fn edit(name: &str, text: &str) -> Edit {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir_all(path("own")).unwrap();
        let draft = || {
            let file = path("own/test.yaml");
            let plan = Scenario::read(&file, "test").unwrap().plans(&Overrides::default()).unwrap().remove(0);
            Draft::new(plan, &file, &path("out"))
        };
        for (name, text) in
            [("own/test.yaml", TEXT), ("own/shape.yaml", "workers: 1"), ("own/map.yaml", MAP), ("a", "")]
        {
            fs::write(path(name), text).unwrap();
        }
        let before = draft();
        fs::write(path(name), text).unwrap();
        draft().edit_of(&before)
    }

    #[test]
    fn an_edit_counts_by_the_earliest_part_that_it_changes() {
        for (old, new, expected) in [
            ("version: 1", "version: 1 # a remark\nabout: other words", Edit::Nothing),
            ("stop: etcd", "stop: {component: etcd}", Edit::Nothing),
            ("web.ready: 2", "web.killed: 0", Edit::Bounds),
            ("steps:", "always: {put.errors: 0}\nsteps:", Edit::Bounds),
            ("steps:", "always: {put.linearizable: true}\nsteps:", Edit::Conduct),
            ("for: 5s", "for: 6s", Edit::Conduct),
            ("app=web", "app=db", Edit::Conduct),
            ("stop: etcd", "pause: etcd", Edit::Conduct),
            ("stop: etcd", "shutdown: worker", Edit::Start),
            ("{apply: .}", "{apply: .}, {addon: ingress}", Edit::Start),
        ] {
            assert_eq!(edit("own/test.yaml", &TEXT.replace(old, new)), expected, "{new}");
        }
    }

    #[test]
    fn so_does_a_change_to_a_file_that_it_names() {
        assert_eq!(edit("a", "other"), Edit::Conduct);
        assert_eq!(edit("own/map.yaml", &format!("{MAP}data: {{}}")), Edit::Start);
        assert_eq!(edit("own/new.yaml", &MAP.replace(": a}", ": b}")), Edit::Start);
        assert_eq!(edit("own/shape.yaml", "workers: 2"), Edit::Start);
        assert_eq!(edit("own/shape.yaml", "workers: 1 # a remark"), Edit::Nothing);
    }
}
