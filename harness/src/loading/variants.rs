//! The runs that one file stands for: its matrix, times its controls.

use unkind_core::vocabulary::{Mistake, Settings, VersionRequest, limits};

use super::decode::decode;
use super::params::{Params, as_setting, map_under};
use super::tree::Node;

/// What the command line changes about every scenario.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub settings: Settings,
    pub kubernetes: Vec<VersionRequest>,
    pub etcd: Vec<VersionRequest>,
    pub controls: bool,
}

/// One run's versions and parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub kubernetes: Option<VersionRequest>,
    pub etcd: Option<VersionRequest>,
    pub settings: Settings,
}

/// Each variant so far, once with each of `values`.
fn times<T>(
    variants: Vec<Variant>,
    values: &[T],
    set: impl Fn(&mut Variant, &T),
) -> Result<Vec<Variant>, Mistake> {
    if values.is_empty() {
        return Ok(variants);
    }
    if variants.len() * values.len() > limits::MATRIX_RUNS {
        return Err(Mistake::new(format!("more runs than the limit of {}", limits::MATRIX_RUNS)));
    }
    let mut product = Vec::new();
    for variant in &variants {
        for value in values {
            let mut variant = variant.clone();
            set(&mut variant, value);
            if !product.contains(&variant) {
                product.push(variant);
            }
        }
    }
    Ok(product)
}

pub fn variants(root: &Node, overrides: &Overrides) -> Result<Vec<Variant>, Mistake> {
    let params = Params::of(root, &Settings::new())?;
    let declared = |(name, _): &(String, String)| params.declares(name);
    let settings: Settings = overrides.settings.clone().into_iter().filter(declared).collect();
    let mut all = vec![Variant { settings: settings.clone(), ..Variant::default() }];
    let (mut kubernetes, mut etcd) = (overrides.kubernetes.clone(), overrides.etcd.clone());

    for (key, values) in map_under(root, "matrix")? {
        let here = |mistake: Mistake| mistake.at(key.place);
        if values.items().is_empty() {
            return Err(here(Mistake::new("this list of the matrix is empty")));
        }
        match key.text().unwrap_or_default() {
            "kubernetes" if kubernetes.is_empty() => kubernetes = decode(values)?,
            "etcd" if etcd.is_empty() => etcd = decode(values)?,
            name if ["kubernetes", "etcd"].contains(&name) || settings.contains_key(name) => {}
            name => {
                params.get(name).map_err(here)?;
                let set = |variant: &mut Variant, value: &Node| {
                    variant.settings.insert(name.to_owned(), as_setting(value));
                };
                all = times(all, values.items(), set).map_err(here)?;
            }
        }
    }

    let mut controls = vec![Settings::new()];
    for control in root.get("controls").map(Node::items).unwrap_or_default() {
        let mut changes = Settings::new();
        for (key, value) in control.entries() {
            let name = key.text().unwrap_or_default();
            params.get(name).map_err(|mistake| mistake.at(key.place))?;
            changes.insert(name.to_owned(), as_setting(value));
        }
        if changes.is_empty() {
            return Err(Mistake::new("a control is a map of parameter values").at(control.place));
        }
        controls.extend(overrides.controls.then_some(changes));
    }

    times(all, &kubernetes, |variant, version| variant.kubernetes = Some(*version))
        .and_then(|all| times(all, &etcd, |variant, version| variant.etcd = Some(*version)))
        .and_then(|all| times(all, &controls, |variant, set| variant.settings.extend(set.clone())))
        .map_err(|mistake| mistake.at(root.place_of("matrix")))
}
