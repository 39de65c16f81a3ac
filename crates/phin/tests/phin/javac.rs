//! The JDK's compiler, running on phin.

use std::collections::BTreeMap;
use std::path::Path;

use phin_classpath::Source;
use phin_testkit::{End, fixtures};

use crate::harness::{classes, jdks, phin, run, same_as_java};

fn class_files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let folder = Source::open(folder, 8).unwrap();
    let read = |name: String| (name.clone(), folder.read_class(&name).unwrap().unwrap().into_owned());
    folder.class_names().unwrap().into_iter().map(read).collect()
}

#[test]
fn compiles_the_lifecycle_fixtures_to_the_same_bytes() {
    for jdk in jdks(17) {
        let out = tempfile::tempdir().unwrap();
        let mut javac = phin().command(jdk);
        javac.args(["-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding", "UTF-8", "-d"]).arg(out.path());
        let sources = phin_testkit::Fixture::all("lifecycle").unwrap();
        javac.args(sources.iter().filter(|fixture| fixture.runs_on(jdk)).map(|fixture| fixture.path()));
        run(javac.arg("-sourcepath").arg(fixtures("support"))).succeeded().unwrap();

        let (compiled, expected) = (class_files(out.path()), class_files(&classes("lifecycle/InitOrder", jdk)));
        assert!(compiled.keys().eq(expected.keys()), "other classes on JDK {}", jdk.version());
        for (name, bytes) in &compiled {
            assert!(*bytes == expected[name], "{name} differs on JDK {}", jdk.version());
        }
    }
}

#[test]
fn a_source_file_runs() {
    for jdk in jdks(11) {
        let outcome = same_as_java(jdk, |vm| vm.arg(fixtures("programs/Hello.java")).arg("source"));
        assert_eq!((outcome.end, &*outcome.stdout), (End::Status(0), "Hello, source\n"));
    }
}
