//! A crate depends only on crates below it, in its tests and build script too. Inside the crates of the running VM,
//! imports run one way as well.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use phin_classpath::Source;
use serde_json::Value;

/// The stack, bottom first.
const LAYERS: &[&str] = &[
    "phin-header",
    "phin-classfile",
    "phin-classpath",
    "phin-testkit",
    "phin-mutants",
    "phin-verifier",
    "phin-linker",
    "phin-loader",
    "phin-diagnose",
    "phin-heap",
    "phin-ir",
    "phin-interpreter",
    "phin-compiler",
    "phin-runtime",
    "phin-natives",
    "phin-jni",
    "phin-tooling",
    "phin-boot",
    "phin",
    "xtask",
];

/// Crates that must not know one that is below them.
const STRANGERS: &[(&str, &str)] = &[
    ("phin-classpath", "phin-classfile"),
    ("phin-linker", "phin-classpath"),
    ("phin-jni", "phin-natives"),
    ("phin-runtime", "phin-diagnose"),
];

const CRATES_WITHOUT_CIRCLES: &[&str] = &["phin-runtime", "phin-natives", "phin-jni", "phin-boot"];

/// Imports that close a circle because the two belong together: the crate, the importer, and what it imports.
const BELONG_TOGETHER: &[(&str, &str, &str)] = &[
    // These two hold the state of every other module.
    ("phin-runtime", "vm", "*"),
    ("phin-runtime", "env", "*"),
    // Throwing loads a class, and loading a class can throw.
    ("phin-runtime", "classes", "exceptions"),
    // A string's layout is one of the library's internals, and some of the others are strings.
    ("phin-runtime", "jdk", "strings"),
    // A `JNIEnv` points to the table of functions, each of which takes one.
    ("phin-jni", "boundary", "functions"),
];

fn height(name: &str) -> usize {
    LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("give {name} its place in {}", file!()))
}

#[test]
fn no_crate_depends_upward() {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        let own_height = height(name);
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|it| it["path"].is_string()) {
            let other = dependency["name"].as_str().unwrap();
            assert!(height(other) < own_height, "{name} depends on {other}, which is above it");
            let is_for_tests = dependency["kind"] == "dev";
            assert!(is_for_tests || !STRANGERS.contains(&(name, other)), "{name} must not know {other}");
        }
    }
}

/// The top-level names that `source` reaches through `crate::`, or through the prelude's `jdk`.
fn imported_names(source: &str) -> BTreeSet<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    let names = paths.map(|path| path.trim_start().chars().take_while(|&c| is_in_name(c)).collect());
    names.chain(code.contains("jdk::").then(|| "jdk".to_owned())).collect()
}

#[test]
fn imports_inside_a_crate_run_one_way() {
    for name in CRATES_WITHOUT_CIRCLES {
        let folder = phin_testkit::workspace().join(format!("crates/{name}/src"));
        let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for file in Source::open(&folder, 8).unwrap().names_under("").unwrap() {
            let module = file.split(['/', '.']).next().unwrap();
            let mut names = imported_names(&fs::read_to_string(folder.join(&file)).unwrap());
            let is_excused = |other: &str| [other, "*"].iter().any(|&it| BELONG_TOGETHER.contains(&(name, module, it)));
            names.retain(|other| other != module && !is_excused(other));
            imports.entry(module.to_owned()).or_default().append(&mut names);
        }
        // Whatever is left once no module can be taken off the bottom is in a circle, or above one.
        while let Some(lowest) = imports.iter().find(|(_, names)| !names.iter().any(|it| imports.contains_key(it))) {
            imports.remove(&lowest.0.clone());
        }
        assert!(imports.is_empty(), "{name} has a circle among {imports:#?}");
    }
}
