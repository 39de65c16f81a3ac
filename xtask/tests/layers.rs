//! A crate depends only on crates below it, in its tests and build script too.

use std::process::Command;

use serde_json::Value;

/// The stack, bottom first.
const LAYERS: &[&str] = &[
    "phin-classfile",
    "phin-classpath",
    "phin-testkit",
    "phin-mutants",
    "phin-verifier",
    "phin-linker",
    "phin-loader",
    "phin-diagnose",
    "phin-heap",
    "phin-interpreter",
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
