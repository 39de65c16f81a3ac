//! `cargo xtask openjdk`: OpenJDK 17's own tests, with HotSpot compiling and phin running.
//!
//! A test is eligible by a rule that does not look at phin: its file uses none of its suite's hooks, its path has none
//! of [`LEFT_OUT`], it is not [`OPEN_TO_THE_NETWORK`], and it does not fail on HotSpot too.

mod jtreg;
mod source;

use std::fs;

use anyhow::{Result, ensure};
use phin_testkit::Vm;
use pico_args::Arguments;

use crate::install;
use crate::selection::Selection;
use jtreg::{Jtreg, PASSED, Verdicts};

/// A tree of tests, and the folders of it that are run.
pub struct Suite {
    name: &'static str,
    root: &'static str,
    folders: &'static [&'static str],
    /// Text that shows a test to need something of HotSpot's own.
    hooks: &'static [&'static str],
    /// The share of its eligible tests that must pass.
    required_percent: usize,
}

const SUITES: [Suite; 7] = [
    Suite {
        name: "runtime",
        root: "test/hotspot/jtreg",
        folders: &[
            "runtime/HiddenClasses",
            "runtime/LoaderConstraints",
            "runtime/Nestmates",
            "runtime/SelectionResolution",
            "runtime/condy",
            "runtime/lambda-features",
            "runtime/records",
            "runtime/sealedClasses",
        ],
        hooks: HOTSPOT_HOOKS,
        required_percent: 100,
    },
    Suite {
        name: "library",
        root: "test/jdk",
        folders: &["java/lang", "java/util/concurrent"],
        hooks: HOTSPOT_HOOKS,
        required_percent: 98,
    },
    Suite {
        name: "compiler",
        root: "test/hotspot/jtreg",
        folders: &["compiler"],
        hooks: COMPILER_HOOKS,
        required_percent: 98,
    },
    tools("instrument", &["java/lang/instrument"]),
    tools("management", &["java/lang/management"]),
    tools("jdi", &["com/sun/jdi"]),
    tools("attach", &["com/sun/tools/attach"]),
];

const fn tools(name: &'static str, folders: &'static [&'static str]) -> Suite {
    Suite { name, root: "test/jdk", folders, hooks: HOTSPOT_HOOKS, required_percent: 95 }
}

impl Suite {
    /// Whether a test is in one of its folders, and in none within that which another suite has.
    fn has(&self, test: &str) -> bool {
        let depth = |suite: &Self| {
            let folders = suite.folders.iter().filter(|folder| test.starts_with(&format!("{folder}/")));
            folders.map(|folder| folder.len()).max().filter(|_| suite.root == self.root)
        };
        depth(self).is_some() && depth(self) == SUITES.iter().filter_map(depth).max()
    }
}

/// Parts of a path, in lower case.
const LEFT_OUT: &[&str] = &["fuzz", "crash", "security"];

/// The tests that listen on an address other than the loopback one.
const OPEN_TO_THE_NETWORK: &[&str] = &[
    "com/sun/jdi/DoubleAgentTest",
    "com/sun/jdi/JdwpAllowTest",
    "com/sun/jdi/JdwpAttachTest",
    "com/sun/jdi/JdwpListenTest",
    "com/sun/jdi/ListenAddress",
    "com/sun/tools/attach/StartManagementAgent",
    "com/sun/tools/attach/modules/",
];

/// Text that shows a test of the compilers to look inside them, or to read what they print. Any flag may be passed.
const COMPILER_HOOKS: &[&str] = &[
    "WhiteBox",
    "whitebox",
    "JVMCI",
    "jvmci",
    "ir_framework",
    "OutputAnalyzer",
    "CommandLineOptionTest",
    "CiReplayBase",
    "compiler.compilercontrol",
    "/native",
];

/// Text that shows a test to use HotSpot's own flags, test interfaces, agents or compiled test libraries.
const HOTSPOT_HOOKS: &[&str] =
    &["-XX:", "-Xlog", "-Xshare", "WhiteBox", "HotSpotDiagnostic", "-agentlib", "/native", "RedefineClassHelper"];

/// A line with one of these does not count: it says that its flags are optional, it only turns verification off, or its
/// agent is the JDK's debugger.
const PORTABLE_FLAGS: &[&str] = &["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-BytecodeVerification", "-agentlib:jdwp"];

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let only_failed = arguments.contains("--failed");
    let options: Vec<String> = arguments.values_from_str("--option")?;
    let label = ["phin", &options.concat()].concat();
    let selection = Selection::parse(arguments)?;
    let (vm, jdk, tests) = (selection.vm()?, install::jdk(17)?, source::tests()?);
    install::program("jtreg", "jtreg7")?;

    let (mut passed, mut failed, mut is_enough) = (0, 0, true);
    for suite in &SUITES {
        let jtreg = Jtreg::new(suite, &tests, &jdk)?;
        let mut selected = jtreg.list()?;
        selected.retain(|test| selection.includes(&format!("{}:{test}", suite.name)));
        if only_failed {
            let last = jtreg.kept(&label)?;
            selected.retain(|test| last.get(test).is_some_and(|verdict| !verdict.starts_with(PASSED)));
        }
        if selected.is_empty() {
            continue;
        }
        let total = selected.len();
        let mut eligible = needing_no_hotspot(suite, &jtreg, selected);
        let mut failures = failures_in(jtreg.run(&label, &vm, &options, &eligible)?, &eligible);
        let shared = failures_on_hotspot(&jtreg, &Vec::from_iter(failures.keys().cloned()))?;
        eligible.retain(|test| !shared.contains_key(test));
        failures.retain(|test, _| !shared.contains_key(test));
        for (test, verdict) in &failures {
            println!("FAIL {test}: {verdict}");
        }
        let good = eligible.len() - failures.len();
        println!("{}: of {total} tests, {} are eligible and {good} of those pass", suite.name, eligible.len());
        is_enough &= good * 100 >= eligible.len() * suite.required_percent;
        (passed, failed) = (passed + good, failed + failures.len());
    }
    ensure!(passed + failed > 0, "no eligible test is selected");
    println!("Each test's output is in a .jtr file under {}", phin_testkit::target("openjdk").display());
    println!("openjdk: {passed} passed, {failed} failed");
    Ok(is_enough)
}

fn needing_no_hotspot(suite: &Suite, jtreg: &Jtreg<'_>, mut tests: Vec<String>) -> Vec<String> {
    let needs_hotspot = |line: &str| {
        let has_any = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
        has_any(suite.hooks) && !(suite.hooks == HOTSPOT_HOOKS && has_any(PORTABLE_FLAGS))
    };
    tests.retain(|test| !LEFT_OUT.iter().any(|part| test.to_lowercase().contains(part)));
    tests.retain(|test| !OPEN_TO_THE_NETWORK.iter().any(|start| test.starts_with(start)));
    tests.retain(|test| {
        let text = fs::read(jtreg.file(test)).unwrap_or_default();
        !String::from_utf8_lossy(&text).lines().any(needs_hotspot)
    });
    tests
}

/// Each test is run there only once.
fn failures_on_hotspot(jtreg: &Jtreg<'_>, tests: &[String]) -> Result<Verdicts> {
    let known = jtreg.kept("hotspot")?;
    let unknown: Vec<String> = tests.iter().filter(|test| !known.contains_key(*test)).cloned().collect();
    Ok(failures_in(jtreg.run("hotspot", &Vm::HotSpot, &[], &unknown)?, tests))
}

fn failures_in(mut verdicts: Verdicts, tests: &[String]) -> Verdicts {
    verdicts.retain(|test, verdict| tests.contains(test) && !verdict.starts_with(PASSED));
    verdicts
}
