//! Where reachability starts, and how far the check goes.

use phin_diagnose::{Options, Severity, Stage};

use crate::support::{Scratch, check, errors, files_of, listed, options, refusal};

const CASE: &str = "ok-optional-unreachable";

#[test]
fn without_an_entry_point_all_code_counts_and_guards_still_hold() {
    let unreachable = listed(&check(&options(CASE)), Severity::Note);
    let mut reachable = errors(&check(&Options { mains: Vec::new(), ..options(CASE) }));
    reachable.sort();
    assert!(!unreachable.is_empty());
    assert_eq!(reachable, unreachable);
    let caught = check(&Options { mains: Vec::new(), ..options("ok-optional-caught") });
    assert_eq!((errors(&caught).len(), listed(&caught, Severity::Warning).len()), (0, 1));
}

#[test]
fn the_first_inputs_manifest_names_the_main_class() {
    let (scratch, case) = (Scratch::new(), options(CASE));
    let manifest = ("META-INF/MANIFEST.MF".into(), format!("Main-Class: {}\r\n", case.mains[0]).into());
    let app = scratch.jar("started.jar", files_of(CASE, "app", "").into_iter().chain([manifest]));
    let report = check(&Options { inputs: vec![app], mains: Vec::new(), ..case.clone() });
    assert_eq!((errors(&report).len(), report.entry_points), (0, case.mains));
}

#[test]
fn a_pattern_adds_classes_or_methods() {
    let count = |pattern: &str| {
        errors(&check(&Options { mains: Vec::new(), entries: vec![pattern.into()], ..options("scenarios") })).len()
    };
    assert_eq!(
        ["quince.kit.Kit$*", "quince.app.Reach$Needs*", "*.Handlers#out*", "quince.app.Reach$NeedsExtra.<init>"]
            .map(count),
        [0, 1, 1, 0]
    );
}

#[test]
fn an_entry_point_that_does_not_exist_is_refused() {
    let with = |mains: &[&str], entries: &[&str]| {
        let [mains, entries] = [mains, entries].map(|all| all.iter().map(|it| it.to_string()).collect());
        refusal(&Options { mains, entries, ..options("scenarios") })
    };
    assert_eq!(with(&["quince.Nope"], &[]), "the main class quince.Nope is not on the class path");
    assert_eq!(with(&["quince.kit.Kit"], &[]), "the main class quince.kit.Kit has no main method");
    for pattern in ["quince.web.*", "quince.kit.Kit#nope"] {
        assert_eq!(with(&[], &[pattern]), format!("no class or method matches the entry point {pattern}"));
    }
}

#[test]
fn each_stage_reports_its_own_errors_and_the_earlier_ones() {
    for (case, first) in [
        ("missing-transitive-superclass", Stage::Load),
        ("superclass-changed-verify", Stage::Verify),
        ("method-only-in-newer-version", Stage::Resolve),
    ] {
        for through in [Stage::Load, Stage::Verify, Stage::Resolve] {
            let report = check(&Options { through, ..options(case) });
            assert_eq!(errors(&report).len(), usize::from(through >= first), "{case} through {through:?}");
            assert_eq!(report.unlinkable.is_empty(), through < first || first == Stage::Resolve);
        }
    }
}
