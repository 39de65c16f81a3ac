//! Native libraries: the JDK's, and the one in `fixtures/jni`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use phin_classpath::{Jdk, Source};
use phin_testkit::{cached_folder, fingerprint, fixtures};

use crate::harness::{check_fixture_with, jdks, run};

/// The folder of `libfixture.so`, built against this JDK's headers.
fn library(jdk: &Jdk) -> PathBuf {
    let (source, headers) = (fixtures("jni/fixture.c"), jdk.root().join("include"));
    let name = format!("fixtures/library-{}", fingerprint((&headers, fs::read(&source).unwrap())));
    let build = |folder: &Path| {
        let mut command = Command::new("cc");
        command.args(["-shared", "-fPIC", "-pthread", "-I"]).arg(&headers).arg("-I").arg(headers.join("linux"));
        run(command.arg(&source).arg("-o").arg(folder.join("libfixture.so"))).succeeded().map(drop)
    };
    cached_folder(&name, build).unwrap()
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
