//! Native libraries: the JDK's, and the one in `fixtures/jni`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use phin_classpath::{Jdk, Source};
use phin_testkit::{End, Outcome};

use crate::harness::{c_library, check_fixture_with, classes, in_shell, jdks, phin, run};

/// The folder of `libfixture.so`.
fn library(jdk: &Jdk) -> PathBuf {
    c_library(jdk, "jni", "fixture")
}

fn check(name: &str, options: &[&str]) {
    check_fixture_with(&format!("jni/{name}"), options, |jdk| {
        vec![format!("-Djava.library.path={}", library(jdk).display())]
    });
}

#[test]
fn native_methods_bind_by_name_and_by_registration() {
    check("Binding", &[]);
}

#[test]
fn libraries_use_classes_fields_and_methods() {
    check("Members", &[]);
}

#[test]
fn libraries_use_arrays_strings_and_buffers() {
    check("Data", &[]);
}

#[test]
fn references_and_exceptions_outlive_native_frames() {
    check("Lifetimes", &[]);
}

#[test]
fn libraries_attach_threads() {
    check("Threads", &[]);
}

#[test]
fn a_library_lives_and_dies_with_its_loader() {
    check("Libraries", &[]);
}

#[test]
fn a_library_cannot_change_javas_arithmetic() {
    // HotSpot restores the mode after a native method only if it is asked to.
    check_fixture_with("jni/FloatMode", &[], |jdk| {
        vec![format!("-Djava.library.path={}", library(jdk).display()), "-XX:+RestoreMXCSROnJNICalls".into()]
    });
}

/// Runs `Ending` in `folder`, with no core file.
fn ending(jdk: &Jdk, folder: &Path, options: &[&str], how: &str) -> Outcome {
    let mut command = phin().command(jdk);
    command.arg(format!("-Djava.library.path={}", library(jdk).display())).args(options);
    command.arg("-cp").arg(classes("jni/Ending", jdk)).args(["Ending", how]).current_dir(folder);
    run(&mut in_shell(r#"ulimit -c 0; exec "$@""#, &command))
}

#[test]
fn exit_handlers_can_use_jni_and_wait_for_threads_that_do() {
    for (how, status) in [("return", 0), ("exit", 3)] {
        let outcome = ending(jdks(17).next().unwrap(), Path::new("."), &[], how);
        assert_eq!((outcome.end, &*outcome.stdout), (End::Status(status), "main ends\ncleaned up\n"));
    }
}

#[test]
fn a_thread_that_is_not_attached_can_delete_a_reference() {
    assert_eq!(ending(jdks(17).next().unwrap(), Path::new("."), &[], "elsewhere").stdout, "main ends\n");
}

#[test]
fn a_crash_is_reported_on_standard_error_and_in_a_file() {
    const SIGABRT: i32 = 6;
    let jdk = jdks(17).next().unwrap();
    for (how, signal) in [("readNull", "SIGSEGV on access to 0x0"), ("recurse", "SIGSEGV"), ("abort", "SIGABRT")] {
        let folder = tempfile::tempdir().unwrap();
        let outcome = ending(jdk, folder.path(), &[], how);
        assert_eq!(outcome.end, End::Signal(SIGABRT), "{}", outcome.stderr);
        let (symbol, frame) = (format!("(Java_Ending_{how}+0x"), format!("at Ending.{how}(Native Method)"));
        for part in [signal, "libfixture.so", &symbol, &frame, "at Ending.main(Ending.java:", jdk.version()] {
            assert!(outcome.stderr.contains(part), "no {part} in {}", outcome.stderr);
        }
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
        assert!(file.file_name().to_str().unwrap().starts_with("hs_err_pid"));
        assert!(outcome.stderr.ends_with(&fs::read_to_string(file.path()).unwrap()));
    }
}

#[test]
fn flags_choose_the_file_of_a_crash_and_what_follows_it() {
    let folder = tempfile::tempdir().unwrap();
    let options = ["-XX:ErrorFile=crash-%p", "-XX:OnError=mv crash-%p seen", "-XX:-CreateCoredumpOnCrash"];
    assert_eq!(ending(jdks(17).next().unwrap(), folder.path(), &options, "readNull").end, End::Status(1));
    assert!(fs::read_to_string(folder.path().join("seen")).unwrap().contains("SIGSEGV"));

    let outcome = ending(jdks(17).next().unwrap(), folder.path(), &["-XX:ErrorFile=/dev/stderr"], "readNull");
    assert_eq!(outcome.stderr.matches("SIGSEGV").count(), 1, "{}", outcome.stderr);
}

#[test]
fn a_library_finds_the_jdks_libraries_that_it_needs() {
    let (jdk, folder) = (jdks(17).next().unwrap(), tempfile::tempdir().unwrap());
    let mut command = Command::new("cc");
    command.args(["-shared", "-Wl,--no-as-needed", "-lnio", "-lnet", "-o"]).arg(folder.path().join("libfixture.so"));
    run(command.arg("-L").arg(jdk.native_library_dir())).succeeded().unwrap();
    let outcome = ending(jdk, folder.path(), &["-Djava.library.path=."], "readNull");
    // The library is empty, so it is the call that fails.
    assert!(outcome.stderr.contains("UnsatisfiedLinkError: 'void Ending.readNull()'"), "{}", outcome.stderr);
}

#[test]
fn handles_follow_objects_that_move() {
    ["Binding", "Lifetimes", "Threads"].into_iter().for_each(|name| check(name, &["--gc-stress=101"]));
}

/// The symbols of the VM's interface that `nm` lists.
fn interface_symbols(selection: &str, files: &[PathBuf]) -> BTreeSet<String> {
    let listing = run(Command::new("nm").args(["-D", selection]).args(files)).stdout;
    let names = listing.lines().filter_map(|line| line.split_whitespace().last()?.split('@').next());
    names.filter(|name| ["JVM_", "JNI_", "jio_"].iter().any(|it| name.starts_with(it))).map(Into::into).collect()
}

#[test]
fn the_executable_exports_all_that_the_jdks_libraries_import() {
    let exported = interface_symbols("--defined-only", &[env!("CARGO_BIN_EXE_phin").into()]);
    for jdk in jdks(8) {
        let folder = jdk.native_library_dir();
        let names = Source::open(&folder, 8).unwrap().names_under("").unwrap();
        let libraries = names.iter().filter(|name| name.ends_with(".so") && !name.ends_with("libjvm.so"));
        let imported =
            interface_symbols("--undefined-only", &libraries.map(|name| folder.join(name)).collect::<Vec<_>>());
        assert!(imported.contains("JVM_LoadLibrary"), "nothing was found in {}", folder.display());
        assert_eq!(imported.difference(&exported).collect::<Vec<_>>(), [""; 0], "on JDK {}", jdk.version());
    }
}
