//! What cannot run ends as under `java`, with a message that names the file and the cause.

use std::fs;

use phin_testkit::{End, Outcome};

use crate::harness::{classes, jdks, pack, phin, run, same_as_java};

#[track_caller]
fn assert_refused(outcome: &Outcome, words: &[&str]) {
    assert_eq!(outcome.end, End::Status(1), "{}", outcome.stderr);
    let is_clear = words.iter().all(|word| outcome.stderr.contains(word)) && !outcome.stderr.contains("panicked");
    assert!(is_clear, "expected {words:?} in:\n{}", outcome.stderr);
}

#[test]
fn a_missing_or_unsupported_jdk() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("release"), "JAVA_VERSION=\"1.7.0\"").unwrap();
    let command = || phin().command(jdks(8).next().unwrap());
    assert_refused(&run(command().env("JAVA_HOME", "/no/such/jdk").arg("Hello")), &["/no/such/jdk", "JAVA_HOME"]);
    assert_refused(&run(command().arg("--jdk").arg(folder.path()).arg("Hello")), &["is JDK 1.7.0", "8 to 25"]);
}

#[test]
fn a_jdk_with_a_damaged_image() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::write(folder.path().join("release"), "JAVA_VERSION=\"17.0.1\"").unwrap();
    fs::write(folder.path().join("lib/modules"), "cut").unwrap();
    let outcome = run(phin().command(jdks(8).next().unwrap()).arg("--jdk").arg(folder.path()).arg("Hello"));
    assert_refused(&outcome, &["lib/modules", "corrupt runtime image"]);
}

#[test]
fn a_missing_main_class_or_main_method() {
    for jdk in jdks(8) {
        let launch = |class: &'static str| same_as_java(jdk, move |vm| vm.arg(class));
        assert_refused(&launch("no.Such"), &["Could not find or load main class no.Such"]);
        assert_refused(&launch("java.lang.Object"), &["Main method not found in class java.lang.Object"]);
    }
}

#[test]
fn a_truncated_malformed_or_misnamed_class() {
    for jdk in jdks(11) {
        let sound = fs::read(classes("programs/Hello", jdk).join("Hello.class")).unwrap();
        let with_byte = |at: usize, value| [&sound[..at], &[value], &sound[at + 1..]].concat();
        for (class, bytes, error) in [
            ("Hello", Vec::new(), "ClassFormatError"),
            ("Hello", sound[..sound.len() / 2].to_vec(), "ClassFormatError"),
            ("Hello", with_byte(0, 0), "ClassFormatError"),
            ("Hello", with_byte(10, 99), "ClassFormatError"),
            ("Hello", with_byte(7, 99), "UnsupportedClassVersionError"),
            ("Other", sound.clone(), "NoClassDefFoundError"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(format!("{class}.class")), bytes).unwrap();
            assert_refused(&same_as_java(jdk, |vm| vm.current_dir(&folder).arg(class)), &[class, error]);
        }
    }
}

#[test]
fn an_absent_corrupt_or_aimless_jar() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        pack(jdk, &path("aimless.jar"), "Built-By: test\n", &classes("programs/Hello", jdk));
        fs::write(path("cut.jar"), &fs::read(path("aimless.jar")).unwrap()[..500]).unwrap();
        fs::write(path("empty.jar"), "").unwrap();
        for (jar, cause) in [
            ("absent.jar", "Unable to access"),
            ("cut.jar", "corrupt"),
            ("empty.jar", "corrupt"),
            ("aimless.jar", "no main manifest attribute"),
        ] {
            assert_refused(&same_as_java(jdk, |vm| vm.current_dir(&folder).args(["-jar", jar])), &[jar, cause]);
        }
    }
}

#[test]
fn an_unknown_option() {
    for jdk in jdks(8) {
        assert_refused(&same_as_java(jdk, |vm| vm.args(["-Xnothing", "Hello"])), &["Unrecognized option: -Xnothing"]);
        assert_refused(
            &same_as_java(jdk, |vm| vm.args(["-XX:+Nothing", "Hello"])),
            &["Unrecognized VM option 'Nothing'"],
        );
    }
}
