//! Wars, ears, Spring Boot jars and jmods, each with the loaders that it implies.

use std::fs;

use phin_diagnose::{Options, Severity};
use phin_testkit::{Entries, jar};

use crate::support::{Scratch, check, compiled, errors, files_of, inputs, jar_of, listed};

const CASE: &str = "method-only-in-newer-version";
const ERROR: &str = "NoSuchMethodError fennel.client.Login fennel.guard.Require";

/// The case's application under `base`, with these of its libraries.
fn packaged(base: &str, libraries: &[&str]) -> Entries {
    let library = |unit: &&str| (format!("{base}lib/{unit}.jar"), fs::read(jar_of(CASE, unit)).unwrap());
    files_of(CASE, "app", &format!("{base}classes/")).into_iter().chain(libraries.iter().map(library)).collect()
}

#[test]
fn all_of_a_wars_or_boot_jars_own_classes_are_entry_points_and_its_libraries_are_not() {
    let scratch = Scratch::new();
    for (name, base) in [("shop.war", "WEB-INF/"), ("shop.jar", "BOOT-INF/")] {
        let mut entries = packaged(base, &["client", "guard-1.0"]);
        entries.insert(format!("{base}lib/net.jar"), fs::read(jar_of("ok-optional-unreachable", "net")).unwrap());
        let report = check(&inputs([scratch.jar(name, entries)]));
        assert_eq!(errors(&report), [ERROR]);
        assert!(!listed(&report, Severity::Note).is_empty());
    }
}

#[test]
fn a_war_prefers_its_own_copy_and_a_boot_jar_its_parents() {
    let scratch = Scratch::new();
    for (name, base, expected) in [("shop.war", "WEB-INF/", vec![]), ("shop.jar", "BOOT-INF/", vec![ERROR])] {
        let application = scratch.jar(name, packaged(base, &["client", "guard-2.0"]));
        assert_eq!(
            errors(&check(&Options { class_path: Some(jar_of(CASE, "guard-1.0").into()), ..inputs([application]) })),
            expected
        );
    }
}

#[test]
fn a_war_sees_its_ears_libraries_but_not_another_wars() {
    let war = |libraries| jar(packaged("WEB-INF/", libraries)).unwrap();
    let client = ("lib/guard-1.0.jar".to_owned(), fs::read(jar_of(CASE, "guard-1.0")).unwrap());
    let entries = [client, ("new.war".into(), war(&["client", "guard-2.0"])), ("old.war".into(), war(&["client"]))];
    let scratch = Scratch::new();
    let report = check(&inputs([scratch.jar("shop.ear", entries)]));
    assert_eq!(errors(&report), [ERROR]);
    assert!(report.findings[0].from_source.as_ref().unwrap().ends_with("old.war!/WEB-INF/lib/client.jar"));
}

#[test]
fn a_war_that_bundles_its_hosts_api_violates_a_loader_constraint() {
    let (scratch, case) = (Scratch::new(), "loader-constraint-bundled-api");
    let war = scratch.jar("plugin.war", files_of(case, "plugin", "WEB-INF/classes/"));
    let host = std::env::join_paths([jar_of(case, "host"), jar_of(case, "note-api")]).unwrap();
    let report = check(&Options { class_path: Some(host), ..inputs([war]) });
    assert_eq!(errors(&report), ["LinkageError campion.plugin.Greeter campion.api.Note"]);
}

#[test]
fn the_servlet_api_is_left_to_the_container_unless_its_jars_are_given() {
    let sources = [
        ("Servlet.java", "package jakarta.servlet; public interface Servlet {}"),
        ("Page.java", "class Page implements jakarta.servlet.Servlet {}"),
    ];
    let (scratch, page) = (Scratch::new(), compiled(&sources, &[]).remove("Page.class").unwrap());
    let alone = inputs([scratch.jar("shop.war", [("WEB-INF/classes/Page.class".into(), page)])]);
    let expected = ["NoClassDefFoundError Page jakarta.servlet.Servlet"];
    assert_eq!(listed(&check(&alone), Severity::Warning), expected);
    assert_eq!(errors(&check(&Options { class_path: Some(jar_of(CASE, "guard-1.0").into()), ..alone })), expected);
}

#[test]
fn a_jmod_is_a_named_module() {
    let scratch = Scratch::new();
    let jmod = |name: &str, classes: Entries| {
        let entries = classes.into_iter().map(|(name, bytes)| (format!("classes/{name}"), bytes));
        scratch.file(name, [&b"JM\x01\x00"[..], &jar(entries).unwrap()].concat())
    };
    let library = |directives| {
        let api = "package lib; public class Api { public static void use() {} }";
        compiled(&[("module-info.java", &format!("module lib {{ {directives} }}")), ("Api.java", api)], &[])
    };
    let exporting = jmod("lib-1.jmod", library("exports lib;"));
    let sources = [
        ("module-info.java", "module app { requires lib; }"),
        ("Main.java", "package app; class Main { void run() { lib.Api.use(); } }"),
    ];
    let app = jmod("app.jmod", compiled(&sources, &["-p", exporting.to_str().unwrap()]));
    assert_eq!(check(&inputs([app.clone(), exporting])).findings, []);
    assert_eq!(
        errors(&check(&inputs([app, jmod("lib-2.jmod", library(""))]))),
        ["IllegalAccessError app.Main lib.Api"]
    );
}

#[test]
fn a_quarkus_fast_jar_is_checked_with_the_folders_beside_it() {
    let scratch = Scratch::new();
    for (unit, folder) in [("app", "app"), ("client", "lib/main"), ("guard-1.0", "lib/main")] {
        scratch.file(&format!("{folder}/{unit}.jar"), fs::read(jar_of(CASE, unit)).unwrap());
    }
    scratch.file("quarkus/quarkus-application.dat", b"\xF0\x31\x54\x32\0\0\0\x02\0\x0Ffennel.app.Main");
    let manifest =
        ("META-INF/MANIFEST.MF".into(), "Main-Class: io.quarkus.bootstrap.runner.QuarkusEntryPoint\n".into());
    let report = check(&inputs([scratch.jar("quarkus-run.jar", [manifest])]));
    assert_eq!((errors(&report), &*report.entry_points[0]), (vec![ERROR.to_owned()], "fennel.app.Main"));
}

#[test]
fn all_of_a_class_folder_is_reachable() {
    let (scratch, case) = (Scratch::new(), "ok-optional-unreachable");
    files_of(case, "net", "classes/").into_iter().for_each(|(name, bytes)| _ = scratch.file(&name, bytes));
    let folder = Options { inputs: vec![scratch.0.path().join("classes")], ..crate::support::options(case) };
    assert_eq!(errors(&check(&folder)).len(), 2);
}
