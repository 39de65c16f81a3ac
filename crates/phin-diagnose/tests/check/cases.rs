//! The static cases of `fixtures/diagnosis`: what the checker says is what HotSpot does.

use phin_classpath::Jdk;
use phin_diagnose::{Options, Severity};
use phin_testkit::{Case, End};

use crate::support::{JDKS, check, check_on, errors, hotspot, listed, newest_jdk, options};

/// Whether the program ends on HotSpot with that error, or normally.
fn ends_with(jdk: &Jdk, options: &Options, error: Option<&str>) -> bool {
    let outcome = hotspot(jdk, options);
    error.map_or(outcome.end == End::Status(0), |error| outcome.end == End::Status(1) && outcome.stderr.contains(error))
}

#[test]
fn every_static_case_gives_exactly_its_errors() {
    for case in Case::all().unwrap() {
        let Some(expected) = &case.check else { continue };
        let expected: Vec<_> =
            expected.iter().map(|it| format!("{} {} {}", it["error"], it["from"], it["target"])).collect();
        for jdk in JDKS.iter().filter(|jdk| case.runs_on(jdk)) {
            let options = options(&case.name);
            let report = check_on(jdk, &options);
            assert_eq!(errors(&report), expected, "{} on {}", case.name, jdk.version());
            assert!(!case.silent || report.findings.is_empty(), "{}: {:?}", case.name, report.findings);
            assert!(ends_with(jdk, &options, case.hotspot.as_deref()), "{} on HotSpot {}", case.name, jdk.version());
        }
    }
}

fn scenarios(file: &str) {
    let source = std::fs::read_to_string(
        Case::load("scenarios").unwrap().folder().join(format!("src/app/quince/app/{file}.java")),
    )
    .unwrap();
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let scenarios: Vec<_> =
        lines.windows(2).filter_map(|pair| Some((pair[0].strip_prefix("// ")?, pair[1].split(' ').nth(3)?))).collect();
    assert!(scenarios.len() > 10, "the comments of {file} were not found");
    let mut wrong = Vec::new();
    for (expected, name) in scenarios {
        let options = Options { mains: vec![format!("quince.app.{file}${name}")], ..options("scenarios") };
        let report = check(&options);
        let (errors, warnings) = (errors(&report), listed(&report, Severity::Warning));
        let has = |all: &[String], error, target| all.iter().any(|it| it.starts_with(error) && it.ends_with(target));
        let (is_right, thrown) = match expected.split(' ').collect::<Vec<_>>()[..] {
            ["error", error, target] => (errors.len() == 1 && has(&errors, error, target), Some(error)),
            ["warning", error, target] => (errors.is_empty() && has(&warnings, error, target), None),
            _ => (errors.is_empty() && warnings.is_empty(), None),
        };
        wrong.extend(
            (!is_right).then(|| format!("{name}: not `{expected}` but errors {errors:?}, warnings {warnings:?}")),
        );
        wrong.extend(
            (!ends_with(newest_jdk(), &options, thrown))
                .then(|| format!("{name}: HotSpot disagrees with `{expected}`")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_incompatible_change_is_found() {
    scenarios("Changes");
}

#[test]
fn only_reachable_code_is_an_error() {
    scenarios("Reach");
}

#[test]
fn a_handler_guards_if_it_catches_the_error_and_carries_on() {
    scenarios("Handlers");
}

#[test]
fn a_probe_guards_the_side_that_is_not_taken() {
    scenarios("Probes");
}

#[test]
fn the_report_is_the_same_at_any_thread_count() {
    let report = |threads| check(&Options { threads, mains: Vec::new(), ..options("scenarios") });
    let single = report(1);
    assert!(single.findings.len() > 40 && single.unlinkable.len() > 4);
    for threads in [2, 7] {
        let other = report(threads);
        assert_eq!((&other.findings, &other.unlinkable), (&single.findings, &single.unlinkable));
    }
}
