//! `phin home`.

use std::fs;
use std::process::Command;

use phin_testkit::{End, Vm, fixtures};

use crate::harness::{jdks, phin, run};

#[test]
fn its_tools_and_their_children_run_on_phin_whatever_java_home_says() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let home = phin().home(jdk, &folder.path().join("my home")).unwrap().canonicalize().unwrap();
        let tool = |name| {
            let mut command = Vm::clean_command(home.join("bin").join(name), "/no/such/jdk".as_ref());
            command.current_dir(&folder);
            command
        };
        run(tool("javac").args(["-J-Xmx256m", "-d", "."]).arg(fixtures("launcher/Family.java"))).succeeded().unwrap();
        let family = run(tool("java").arg("Family")).succeeded().unwrap().stdout;
        let is_ours = |line: &str| line.contains(phin().name()) && line.contains(home.to_str().unwrap());
        assert_eq!(family.lines().filter(|line| is_ours(line)).count(), 2, "{family}");
    }
}

#[test]
fn making_it_again_keeps_what_the_user_added() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("bin/notes");
    for jdk in jdks(8) {
        phin().home(jdk, folder.path()).unwrap();
        fs::write(&notes, "mine").unwrap();
        run(phin().command(jdk).env("JAVA_HOME", folder.path()).arg("home").arg(folder.path())).succeeded().unwrap();
        let mut java = Vm::clean_command(folder.path().join("bin/java"), "/no/such/jdk".as_ref());
        assert!(run(java.arg("-fullversion")).stderr.contains(jdk.version()));
        assert!(notes.exists());
    }
}

#[test]
fn a_folder_with_other_contents_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("thesis.txt"), "").unwrap();
    let outcome = run(phin().command(jdks(8).next().unwrap()).arg("home").arg(folder.path()));
    assert_eq!(outcome.end, End::Status(1));
    assert!(outcome.stderr.contains("not empty"), "{}", outcome.stderr);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_vendor_stays_when_the_properties_are_made_anew() {
    let (folder, jdk) = (tempfile::tempdir().unwrap(), jdks(17).next().unwrap());
    let home = phin().home(jdk, &folder.path().join("home")).unwrap();
    let classes = phin_testkit::Fixture::load("launcher/Vendor").unwrap().classes(jdk).unwrap();
    let outcome = run(Vm::clean_command(home.join("bin/java"), &home).arg("-cp").arg(classes).arg("Vendor"));
    assert_eq!(outcome.stdout, "The phin project\n");
}

#[test]
fn it_has_a_vendor_of_its_own_and_cannot_be_embedded() {
    let folder = tempfile::tempdir().unwrap();
    let (jdk, embedder) = (jdks(11).next().unwrap(), folder.path().join("embedder"));
    let home = phin().home(jdk, &folder.path().join("home")).unwrap();
    let settings = run(Vm::clean_command(home.join("bin/java"), &home).args(["-XshowSettings:properties", "-version"]));
    assert!(settings.stderr.contains("java.vendor = The phin project"), "{}", settings.stderr);
    run(Command::new("cc").arg(fixtures("launcher/embedder.c")).arg("-ldl").arg("-o").arg(&embedder))
        .succeeded()
        .unwrap();
    let outcome = run(Command::new(embedder).arg(home.join("lib/server/libjvm.so")));
    assert_eq!(outcome.end, End::Status(1));
    assert!(outcome.stderr.contains("phin does not implement embedding"), "{}", outcome.stderr);
}
