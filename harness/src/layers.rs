//! Imports run one way: between this crate's modules, and between the files of all three crates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Each module may use the two other crates, and the modules before it.
const ORDER: [&str; 14] = [
    "input", "local", "engine", "supply", "cluster", "probes", "actions", "loading", "report", "run",
    "watch", "explore", "audit", "cli",
];

/// The path of a module from its crate's root.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// Each module's code, without its comments and its tests.
fn read(file: &Path, folder: &Path, module: Module, into: &mut BTreeMap<Module, String>) {
    let text = std::fs::read_to_string(file).unwrap();
    let unwanted =
        Regex::new(r"(?m)^\s*//.*|#\[cfg\(test\)\]\n(mod tests \{(?s:.*)|(pub )?(mod|use) [^;]*;)").unwrap();
    let code = unwanted.replace_all(&text, "").into_owned();
    for found in Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap().captures_iter(&code) {
        let inner = folder.join(&found[1]);
        let file =
            if inner.join("mod.rs").exists() { inner.join("mod.rs") } else { inner.with_extension("rs") };
        read(&file, &inner, [&module[..], &[found[1].to_owned()]].concat(), into);
    }
    into.insert(module, code);
}

/// Every path in some code, with `a::{b, c}` as `a::b` and `a::c`.
fn paths(code: &str) -> Vec<String> {
    let (group, mut code) = (Regex::new(r"((?:\w+::)+)\{([^{}]*)\}").unwrap(), code.to_owned());
    while group.is_match(&code) {
        let spread = |found: &regex::Captures| {
            Vec::from_iter(found[2].split(',').map(|item| format!("{}{}", &found[1], item.trim()))).join(",")
        };
        code = group.replace_all(&code, spread).into_owned();
    }
    Regex::new(r"\w+(::\w+)+").unwrap().find_iter(&code).map(|path| path.as_str().to_owned()).collect()
}

/// The module that a path leads into, if it stays in the crate.
fn resolve(path: &str, from: &Module, modules: &BTreeMap<Module, String>) -> Option<Module> {
    let (mut at, mut is_ours) = (from.clone(), false);
    for part in path.split("::") {
        match part {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&[&at[..], &[part.to_owned()]].concat()) => at.push(part.to_owned()),
            _ => break,
        }
        is_ours = true;
    }
    (is_ours && at != *from).then_some(at)
}

fn imports(modules: &BTreeMap<Module, String>) -> Imports {
    let of = |(module, code): (&Module, &String)| {
        (module.clone(), paths(code).iter().filter_map(|path| resolve(path, module, modules)).collect())
    };
    modules.iter().map(of).collect()
}

fn imports_of_crate(root: &str) -> Imports {
    let (root, mut modules) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(root), BTreeMap::new());
    read(&root, root.parent().unwrap(), Module::new(), &mut modules);
    imports(&modules)
}

/// The modules that lie on a circle, or between two.
fn tangled(mut imports: Imports) -> Vec<String> {
    let is_end = |module: &Module, all: &Imports| {
        all[module].iter().all(|used| !all.contains_key(used))
            || all.values().all(|used| !used.contains(module))
    };
    while let Some(end) = imports.keys().find(|module| is_end(module, &imports)).cloned() {
        imports.remove(&end);
    }
    imports.keys().map(|module| module.join("::")).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles =
        ["core/src/lib.rs", "agent/src/lib.rs", "src/main.rs"].map(|root| tangled(imports_of_crate(root)));
    assert_eq!(circles.concat(), [""; 0]);
}

#[test]
fn a_module_uses_only_those_before_it() {
    let rank = |module: &Module| module.first().map(|top| ORDER.iter().position(|name| name == top).unwrap());
    for (module, used) in imports_of_crate("src/main.rs").iter().filter(|(module, _)| !module.is_empty()) {
        let later: Vec<_> =
            used.iter().filter(|used| rank(used).is_none_or(|used| Some(used) > rank(module))).collect();
        assert!(later.is_empty(), "{module:?} uses {later:?}");
    }
}

#[test]
fn a_circle_is_found_through_groups_and_through_a_parent() {
    let files = [
        ("a", "pub use b::Thing;"),
        ("a::b", "use crate::{x::Y, c::{self, Other}};"),
        ("c", "fn f() { super::a::Thing }"),
        ("d", "use crate::c::Other;"),
    ];
    let modules =
        files.map(|(module, code)| (module.split("::").map(str::to_owned).collect(), code.to_owned()));
    assert_eq!(tangled(imports(&modules.into())), ["a", "a::b", "c"]);
}

#[test]
fn the_core_depends_on_nothing_that_does_io() {
    let manifest = include_str!("../core/Cargo.toml");
    for name in ["tokio", "kube", "testcontainers", "nix", "unkind-agent"] {
        assert!(!manifest.contains(name), "{name}");
    }
}
