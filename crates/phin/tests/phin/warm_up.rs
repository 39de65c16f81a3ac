//! The start-up cache changes nothing but time.

use std::fs;
use std::path::{Path, PathBuf};

use phin_classpath::Jdk;

use crate::harness::{classes, jdks, same_as_java};

fn run_with_cache(jdk: &Jdk, cache: &Path, phin_options: &str) {
    let classes = classes("programs/Lambdas", jdk);
    same_as_java(jdk, |vm| {
        vm.env("XDG_CACHE_HOME", cache).env("PHIN_OPTIONS", phin_options);
        vm.args(["-XX:ActiveProcessorCount=2", "-cp"]).arg(&classes).arg("Lambdas")
    });
}

fn lists(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("phin")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_list_is_written_once_and_followed_while_objects_move() {
    for jdk in jdks(17) {
        let cache = tempfile::tempdir().unwrap();
        run_with_cache(jdk, cache.path(), "");
        let [list] = &lists(cache.path())[..] else { panic!("one program has one list") };
        let written = fs::metadata(list).unwrap().modified().unwrap();
        run_with_cache(jdk, cache.path(), "--gc-stress=53");
        assert_eq!(fs::metadata(list).unwrap().modified().unwrap(), written);
    }
}

#[test]
fn a_damaged_list_is_replaced() {
    let (jdk, cache) = (jdks(17).next().unwrap(), tempfile::tempdir().unwrap());
    run_with_cache(jdk, cache.path(), "");
    let list = lists(cache.path()).remove(0);
    let whole = fs::read(&list).unwrap();
    fs::write(&list, &whole[..whole.len() / 2]).unwrap();
    run_with_cache(jdk, cache.path(), "");
    assert!(fs::read(&list).unwrap().len() > whole.len() * 3 / 4);
}

#[test]
fn a_cache_that_cannot_be_written_or_is_turned_off_does_no_harm() {
    let (jdk, file, cache) =
        (jdks(17).next().unwrap(), tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    run_with_cache(jdk, file.path(), "");
    run_with_cache(jdk, cache.path(), "-Xshare:off");
    assert!(lists(cache.path()).is_empty());
}
