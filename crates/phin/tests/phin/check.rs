//! The command line of `phin check`. What it finds is tested in `phin-diagnose`.

use std::fs;
use std::path::Path;

use phin_testkit::{Case, End, Outcome, entries_of, jar};
use serde_json::Value;

use crate::harness::{jdks, phin, run};

const FAULTY: &str = "method-only-in-newer-version";

fn check(case: &str, arguments: &[&str]) -> Outcome {
    let case = Case::load(case).unwrap();
    let mut command = phin().command(jdks(17).next().unwrap());
    run(command.args(["check", "--main", &case.main, "-cp"]).arg(case.class_path().unwrap()).args(arguments))
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn an_error_reads_like_a_compilers_and_fails_the_build() {
    let outcome = check(FAULTY, &[]);
    let expected = "\
error[NoSuchMethodError]: fennel.client.Login in client.jar uses the method `void that(boolean, java.lang.String, \
java.lang.Object)`, which fennel.guard.Require in guard-1.0.jar does not have.
    from: fennel.client.Login.open (Login.java:7) in client.jar
  target: fennel.guard.Require in guard-1.0.jar
 nearest: void that(boolean, java.lang.String, java.lang.Object[])
    path: fennel.app.Main.main
          -> fennel.client.Login.open
     fix: Replace guard-1.0.jar with";
    assert!(outcome.stdout.starts_with(expected), "{}", outcome.stdout);
    assert!(outcome.stdout.ends_with("1 error, 0 warnings; 0 findings set aside as unreachable.\n"));
    assert_eq!((outcome.end, outcome.stderr.as_str()), (End::Status(1), ""));
}

#[test]
fn notes_are_counted_unless_all_is_given() {
    let (brief, full) = (check("ok-optional-unreachable", &[]), check("ok-optional-unreachable", &["--all"]));
    assert!(brief.stdout.starts_with("Checked ") && brief.stdout.contains("2 findings set aside"), "{}", brief.stdout);
    assert!(full.stdout.starts_with("note[NoClassDefFoundError]"));
    assert_eq!((brief.end, full.end), (End::Status(0), End::Status(0)));
}

#[test]
fn json_and_sarif_carry_the_finding() {
    let parsed = |format| {
        serde_json::from_str::<Value>(&check("missing-transitive-superclass", &["--format", format]).stdout).unwrap()
    };
    let (json, sarif) = (parsed("json"), parsed("sarif"));
    let finding = &json["findings"][0];
    assert_eq!(
        [&finding["severity"], &finding["from"], &finding["from_source"]],
        ["error", "alder.tasks.Promise", "tasks.jar"]
    );
    assert_eq!((&json["version"], &json["unlinkable"][0]["class"]), (&1.into(), &finding["from"]));
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&result["level"], &result["ruleId"]], ["error", "NoClassDefFoundError"]);
}

#[test]
fn a_written_baseline_makes_the_build_pass() {
    let folder = tempfile::tempdir().unwrap();
    let baseline = folder.path().join("known.txt");
    assert_eq!(check(FAULTY, &["--baseline", text(&baseline)]).end, End::Status(2));
    assert_eq!(check(FAULTY, &["--write-baseline", text(&baseline)]).end, End::Status(0));
    assert_eq!(check(FAULTY, &["--baseline", text(&baseline)]).end, End::Status(0));
    assert_eq!(check("class-became-interface", &["--baseline", text(&baseline)]).end, End::Status(1));
}

#[test]
fn an_unreadable_input_is_named_and_the_check_is_incomplete() {
    let outcome = check(FAULTY, &["absent.jar"]);
    assert!(outcome.stderr.contains("absent.jar") && outcome.stdout.contains("NoSuchMethodError"));
    assert_eq!(outcome.end, End::Status(2));
}

#[test]
fn names_from_class_files_cannot_drive_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let mut files = entries_of(&Case::load(FAULTY).unwrap().jars().unwrap().join("client.jar")).unwrap();
    let login = files.get_mut("fennel/client/Login.class").unwrap();
    let at = login.windows(7).position(|window| window == b"Require").unwrap();
    login[at..at + 2].copy_from_slice(b"\x1bc");
    let hostile = folder.path().join("hostile.jar");
    fs::write(&hostile, jar(files).unwrap()).unwrap();
    let stdout = check(FAULTY, &[text(&hostile)]).stdout;
    assert!(stdout.contains(r"fennel.guard.\u{1b}cquire") && !stdout.contains('\x1b'), "{stdout}");
}
