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
fn warnings_are_counted_unless_asked_for() {
    let (brief, full) = (check("ok-optional-caught", &[]), check("ok-optional-caught", &["--warnings"]));
    assert!(brief.stdout.lines().count() == 2 && brief.stdout.contains("0 errors, 1 warning;"), "{}", brief.stdout);
    assert!(full.stdout.starts_with("warning[NoClassDefFoundError]"));
}

/// GitHub's "SARIF support for code scanning" lists what it requires.
#[test]
fn sarif_places_every_step_in_the_repository() {
    let (case, repository) = (Case::load(FAULTY).unwrap(), tempfile::tempdir().unwrap());
    let write = |name: &str, contents: &[u8]| {
        let path = repository.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, contents)).unwrap();
    };
    let jars = case.jars().unwrap();
    write(".git/HEAD", b"");
    write("my shop/pom.xml", b"<project>\n<artifactId>client</artifactId>\n</project>");
    write("my shop/src/main/java/fennel/app/Main.java", b"");
    entries_of(&jars.join("app.jar"))
        .unwrap()
        .iter()
        .for_each(|it| write(&format!("my shop/target/classes/{}", it.0), it.1));
    let unused = Case::load("ok-optional-unreachable").unwrap().jars().unwrap().join("net.jar");
    let mut command = phin().command(jdks(17).next().unwrap());
    command.current_dir(repository.path().join("my shop")).args(["check", "--format=sarif", "target/classes"]);
    let stdout = run(command.args([jars.join("client.jar"), jars.join("guard-1.0.jar"), unused])).stdout;

    let log = &serde_json::from_str::<Value>(&stdout).unwrap()["runs"][0];
    for key in ["shortDescription", "fullDescription", "help"] {
        assert!(log["tool"]["driver"]["rules"][0][key]["text"].as_str().is_some_and(|text| !text.is_empty()), "{key}");
    }
    let [result] = &log["results"].as_array().unwrap()[..] else { panic!("notes are left out: {stdout}") };
    let steps =
        result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().iter().map(|it| &it["location"]);
    let place = |location: &Value| {
        let (file, region) =
            (&location["physicalLocation"]["artifactLocation"], &location["physicalLocation"]["region"]);
        assert!(["startColumn", "endLine", "endColumn"].iter().all(|key| region[key].is_u64()));
        format!("{}:{}", file["uri"].as_str().unwrap(), region["startLine"])
    };
    let source = fs::read_to_string(case.folder().join("src/app/fennel/app/Main.java")).unwrap();
    let line = source.lines().position(|line| line.contains("open(")).unwrap() + 1;
    let expected =
        [&format!("my%20shop/src/main/java/fennel/app/Main.java:{line}"), "my%20shop/pom.xml:2", "my%20shop/pom.xml:2"];
    assert_eq!(steps.chain([&result["locations"][0]]).map(place).collect::<Vec<_>>(), expected);
}

#[test]
fn arguments_and_baselines_are_read_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let (baseline, arguments) = (folder.path().join("known errors.txt"), folder.path().join("arguments"));
    fs::write(&arguments, format!("\u{feff}# accepted\r\n--baseline \"{}\"\r\n", text(&baseline))).unwrap();
    let outcome = |contents: &[u8]| {
        fs::write(&baseline, contents).unwrap();
        check("ok-optional-caught", &[&format!("@{}", text(&arguments))])
    };
    let stale = outcome(b"NoSuchMethodError acme.Job acme.Gone run()V  # ours\r\n");
    assert!(stale.end == End::Status(0) && stale.stderr.contains("errors.txt:1: this is no error"), "{}", stale.stderr);
    for contents in [&b"\xFF\xFE#\0 \0"[..], b"# caf\xE9\n"] {
        let refused = outcome(contents);
        assert!(refused.end == End::Status(2) && refused.stderr.contains("save it as UTF-8"), "{}", refused.stderr);
    }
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
