//! Whole Maven projects, from `fixtures/builds`: each as it is, and then with each of its breaks.
//!
//! The comments at the top of a program are its build. `import` names a BOM and `depend` a dependency. Each `pin` (of a
//! version) and each `exclude` is one break.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{End, Vm, cached_folder, entries_of, fingerprint, fixtures, javac, run};
use serde_json::Value;

use super::{TIME_LIMIT, as_thrown, errors};
use crate::maven;
use crate::selection::Selection;

const BUILD_CLASSPATH: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath";
/// At most one healthy project in so many may fail, and at most one conflict in so many may not be the first error.
const HEALTHY_PER_FAILURE: usize = 12;
const CONFLICTS_PER_MISS: usize = 14;

/// A word, and the coordinates after it.
type Directive<'a> = (&'a str, &'a str);

/// Whether the rates hold, if any project is selected.
pub fn compare_all(vm: &Vm, jdk: &Jdk, selection: &Selection) -> Result<Option<bool>> {
    let (mut healthy, mut conflicts) = (Vec::new(), Vec::new());
    for (file, source) in entries_of(&fixtures("builds"))?.into_iter().filter(|(file, _)| selection.includes(file)) {
        let (name, source) = (file.trim_end_matches(".java"), String::from_utf8(source)?);
        let directives: Vec<_> = source.lines().map_while(|line| line.strip_prefix("// ")?.split_once(' ')).collect();
        let breaks = directives.iter().copied().filter(|(word, _)| ["pin", "exclude"].contains(word));
        let mut classes = None;
        for change in [None].into_iter().chain(breaks.map(Some)) {
            let key = fingerprint((&source, change, jdk.version()));
            let build =
                |folder: &Path| build_and_run(folder, jdk, name, &pom(&directives, change)?, classes.as_deref());
            let folder = cached_folder(&format!("conflicts/{name}-{key}"), build)
                .with_context(|| format!("{name} {change:?}"))?;
            classes.get_or_insert_with(|| folder.join("target/classes"));
            let errors = errors(vm, jdk, &format!("acme.{name}"), &class_path(&folder)?)?;
            let (passed, verdict) = judge(&errors, change, &fs::read_to_string(folder.join("hotspot.txt"))?);
            let title = change.map_or_else(|| "as it is".into(), |(word, artifact)| format!("{word} {artifact}"));
            println!("{name:<13} {title:<62} {verdict}");
            if change.is_some() { &mut conflicts } else { &mut healthy }.push(passed);
        }
    }
    let [failures, misses] = [&healthy, &conflicts].map(|all| all.iter().filter(|&&passed| !passed).count());
    let [healthy, conflicts] = [healthy, conflicts].map(|all| all.len());
    println!(
        "{failures} of {healthy} healthy projects fail. In {} of {conflicts} broken ones the conflict is the first error.",
        conflicts - misses
    );
    Ok((healthy > 0).then_some(failures * HEALTHY_PER_FAILURE <= healthy && misses * CONFLICTS_PER_MISS <= conflicts))
}

/// The first entry is the real conflict if it has the error that HotSpot throws, or else names the changed artifact.
fn judge(errors: &[Value], change: Option<Directive<'_>>, output: &str) -> (bool, String) {
    let (first, changed) = match (errors.first(), change) {
        (None, None) => return (true, "no error".into()),
        (None, Some(_)) => return (false, "MISSED".into()),
        (Some(first), None) => return (false, format!("FALSE ALARM: {}", as_thrown(first))),
        (Some(first), Some((_, changed))) => (first, changed),
    };
    let mut entry = errors.iter().filter(|error| error["group"] == first["group"]);
    let names_it = |key: &str| first["conflict"][key].as_str().is_some_and(|artifact| changed.starts_with(artifact));
    if entry.any(|error| output.contains(&as_thrown(error))) {
        (true, "first, with HotSpot's error".into())
    } else if names_it("library") || names_it("wanted_by") {
        (true, "first, by another of its errors".into())
    } else {
        (false, format!("NOT FIRST: {}", as_thrown(first)))
    }
}

fn pom(directives: &[Directive<'_>], change: Option<Directive<'_>>) -> Result<String> {
    let of = |wanted: &'static str| directives.iter().filter(move |it| it.0 == wanted).map(|it| it.1);
    let changed = |wanted: &str| change.filter(|it| it.0 == wanted).map(|it| it.1);
    let exclusion = changed("exclude").map(|it| maven::element("exclusion", it, "")).transpose()?;
    let exclusions = exclusion.map(|it| format!("<exclusions>{it}</exclusions>")).unwrap_or_default();
    let pinned = changed("pin").map(|it| maven::element("dependency", it, ""));
    let boms = of("import").map(|it| maven::element("dependency", it, "<type>pom</type><scope>import</scope>"));
    let managed = pinned.into_iter().chain(boms).collect::<Result<String>>()?;
    let dependency = |artifact: &str| {
        let pin = changed("pin").filter(|pin| pin.split(':').take(2).eq(artifact.split(':').take(2)));
        maven::element("dependency", pin.unwrap_or(artifact), &exclusions)
    };
    let dependencies = of("depend").map(dependency).collect::<Result<String>>()?;
    Ok(maven::pom(&format!(
        "<dependencyManagement><dependencies>{managed}</dependencies></dependencyManagement><dependencies>{dependencies}</dependencies>"
    )))
}

fn class_path(project: &Path) -> Result<std::ffi::OsString> {
    let jars = fs::read_to_string(project.join("cp.txt"))?;
    Ok(env::join_paths([project.join("target/classes")].into_iter().chain(env::split_paths(&jars)))?)
}

/// Resolves the project in `folder` and runs it on HotSpot. A broken one takes the `classes` of the healthy one.
fn build_and_run(folder: &Path, jdk: &Jdk, name: &str, pom: &str, classes: Option<&Path>) -> Result<()> {
    fs::write(folder.join("pom.xml"), pom)?;
    maven::build(folder, &[BUILD_CLASSPATH, "-DincludeScope=runtime", "-Dmdep.outputFile=cp.txt"])?;
    let (class_path, out) = (class_path(folder)?, folder.join("target/classes"));
    if let Some(classes) = classes {
        fs::create_dir_all(out.join("acme"))?;
        entries_of(classes)?.into_iter().try_for_each(|(file, bytes)| fs::write(out.join(file), bytes))?;
    } else {
        let sources = [fixtures("builds").join(format!("{name}.java")), fixtures("conflicts/Start.java")];
        let options = ["-parameters".into(), "-cp".into(), class_path.clone()];
        javac(jdk, &out, options.into_iter().chain(sources.map(PathBuf::into_os_string)))?;
    }
    let mut java = Vm::HotSpot.command(jdk);
    java.current_dir(folder).args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(class_path);
    let outcome = run(java.args(["Start", &format!("acme.{name}")]), TIME_LIMIT)?;
    ensure!((outcome.end == End::Status(0)) == classes.is_none(), "HotSpot disagrees:\n{}", outcome.last_words());
    Ok(fs::write(folder.join("hotspot.txt"), outcome.stdout + &outcome.stderr)?)
}
