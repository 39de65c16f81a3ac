//! What a finding says beside its verdict.

use phin_diagnose::{Finding, Options, Severity};

use crate::support::{Scratch, check, errors, files_of, inputs, jar_of, listed, options};

fn only_error(options: &Options) -> Finding {
    check(options).findings.swap_remove(0)
}

#[test]
fn a_missing_method_names_both_jars_the_line_the_path_and_the_nearest_method() {
    let (scratch, case) = (Scratch::new(), "method-only-in-newer-version");
    let properties =
        ("META-INF/maven/fennel/guard/pom.properties".into(), "groupId=fennel\nartifactId=guard\nversion=1.0\n".into());
    let guard = scratch.jar("guard-1.0.jar", files_of(case, "guard-1.0", "").into_iter().chain([properties]));
    let finding = only_error(&Options {
        mains: options(case).mains,
        ..inputs([jar_of(case, "app"), jar_of(case, "client"), guard])
    });
    assert_eq!(
        (finding.from_source.unwrap(), finding.target_source.unwrap()),
        ("client.jar".into(), "guard-1.0.jar".into())
    );
    assert!(finding.fix.starts_with("Replace fennel:guard:1.0 with the version that client.jar"), "{}", finding.fix);
    assert!(
        finding.member.unwrap().starts_with("that(Z")
            && finding.nearest.unwrap().ends_with("that(boolean, java.lang.String, java.lang.Object[])")
    );
    let location = finding.location.unwrap();
    assert_eq!(finding.path, ["fennel.app.Main.main", &location.method]);
    assert!(location.file.unwrap() == "Login.java" && location.line.is_some());
}

#[test]
fn a_shadowed_copy_that_would_link_is_the_fix_and_a_note() {
    let report = check(&options("shadowed-class-lacks-field"));
    assert_eq!(report.findings[0].shadowed, ["text-2.0.jar"]);
    assert!(report.findings[0].fix.starts_with("Put text-2.0.jar first"));
    assert_eq!(listed(&report, Severity::Note), ["DuplicateClass hazel.text.LineFormat hazel.text.LineFormat"]);
}

#[test]
fn an_identical_copy_is_no_finding() {
    let (scratch, case) = (Scratch::new(), "ok-members-moved-up");
    let copy = scratch.jar("again.jar", files_of(case, "table-2.0", ""));
    assert_eq!(check(&Options { inputs: vec![copy], ..options(case) }).findings, []);
}

#[test]
fn an_unexported_package_is_mended_by_the_option_or_the_manifest_that_the_fix_names() {
    let (scratch, case) = (Scratch::new(), "jdk-package-not-exported");
    assert!(only_error(&options(case)).fix.ends_with("--add-exports java.base/sun.nio.ch=ALL-UNNAMED."));
    assert!(
        errors(&check(&Options { exports: vec!["java.base/sun.nio.ch=ALL-UNNAMED".into()], ..options(case) }))
            .is_empty()
    );
    let launcher =
        scratch.jar("launcher.jar", [("META-INF/MANIFEST.MF".into(), "Add-Exports: java.base/sun.nio.ch\n".into())]);
    assert!(errors(&check(&Options { inputs: vec![launcher], ..options(case) })).is_empty());
}

#[test]
fn a_package_that_the_manifest_imports_as_optional_is_expected_behind_a_branch() {
    let scratch = Scratch::new();
    for (directive, severity) in [(";resolution:=\"optional\"", Severity::Warning), ("", Severity::Error)] {
        let manifest = format!("Import-Package: a.b;version=\"[1,2)\",quince.extra{directive};version=\"[1,2)\"\n");
        let mut files = files_of("scenarios", "app", "");
        files.insert("META-INF/MANIFEST.MF".into(), manifest.into());
        let mains = vec!["quince.app.Probes$OrdinaryFlagBesideAProbe".into()];
        assert_eq!(only_error(&Options { mains, ..inputs([scratch.jar("bundle.jar", files)]) }).severity, severity);
    }
}

#[test]
fn a_relocated_provider_is_offered() {
    assert!(only_error(&options("service-names-absent-class")).fix.contains("which codec-shaded.jar has"));
}
