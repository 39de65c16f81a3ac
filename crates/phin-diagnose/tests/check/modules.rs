//! The module path, with `java`'s own start as the oracle.

use std::path::PathBuf;
use std::time::Duration;

use phin_diagnose::Options;
use phin_testkit::{Entries, Vm, run};

use crate::support::{Scratch, check, compiled, errors, newest_jdk};

const API: (&str, &str) = ("Api.java", "package lib; public class Api { public static void use() {} }");

fn library(name: &str, directives: &str) -> Entries {
    compiled(&[("module-info.java", &format!("module {name} {{ {directives} }}")), API], &[])
}

#[test]
fn the_verdict_on_a_module_path_is_javas() {
    let scratch = Scratch::new();
    let exporting = scratch.jar("lib-1.jar", library("lib", "exports lib;"));
    let main = "package app; public class Main { public static void main(String[] args) { lib.Api.use(); } }";
    let sources = [("module-info.java", "module app { requires lib; }"), ("Main.java", main)];
    let app = scratch.jar("app.jar", compiled(&sources, &["-p", exporting.to_str().unwrap()]));
    let closed = scratch.jar("lib-2.jar", library("lib", ""));
    let other = scratch.jar("other.jar", library("other", ""));
    let [automatic, twin] = ["lib-3.0.jar", "twin.jar"].map(|name| scratch.jar(name, compiled(&[API], &[])));
    let trials: [(&[&PathBuf], &str, Option<&str>); 7] = [
        (&[&exporting], "java.base", None),
        (&[&automatic], "java.base", None),
        (&[&exporting, &other], "java.base", None),
        (&[], "java.base", Some("FindException app lib")),
        (&[&closed], "java.base", Some("IllegalAccessError app.Main lib.Api")),
        (&[&exporting, &other], "other", Some("LayerInstantiationException other lib")),
        (&[&automatic, &twin], "java.base", Some("ResolutionException twin lib")),
    ];
    for (libraries, added, expected) in trials {
        let path = std::env::join_paths([&app].iter().chain(libraries)).unwrap();
        let (main_module, modules) = (Some("app/app.Main".into()), vec![added.into()]);
        let report = check(&Options { module_path: Some(path.clone()), main_module, modules, ..Options::default() });
        assert_eq!(errors(&report).first().map(String::as_str), expected, "{libraries:?}");

        let mut java = Vm::HotSpot.command(newest_jdk());
        java.arg("-p").arg(path).args(["--add-modules", added, "-m", "app/app.Main"]);
        let outcome = run(&mut java, Duration::from_secs(120)).unwrap();
        let output = outcome.stdout + &outcome.stderr;
        assert!(expected.map_or(output.is_empty(), |it| output.contains(it.split(' ').next().unwrap())), "{output}");
    }
}
