//! `cargo xtask apps`: other people's software, unchanged, on HotSpot and on phin.

mod catalogue;
mod trial;

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phin_classpath::{Jdk, Source};
use phin_testkit::{Vm, cached_folder, fingerprint, fixtures, target};
use pico_args::Arguments;

use crate::selection::Selection;
use catalogue::{APPS, App};
use trial::{Cost, Trial};

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let (quick, fresh) = (arguments.contains("--quick"), arguments.contains("--fresh"));
    let options = arguments.values_from_str::<_, String>("--option")?.join(" ");
    let selection = Selection::parse(arguments)?;
    let apps: Vec<&App> = APPS.iter().filter(|app| selection.includes(app.name) && (app.is_quick || !quick)).collect();
    ensure!(
        !apps.is_empty(),
        "the applications are: {}",
        APPS.iter().map(|app| app.name).collect::<Vec<_>>().join(", ")
    );
    let (vm, jdks) = (selection.vm()?, selection.jdks(&[17, 25])?);

    println!("{:<16} {:>3} {:>18} {:>18}", "", "JDK", "HotSpot", "phin");
    let (mut passed, mut failed) = (0, 0);
    for (app, jdk) in apps.iter().flat_map(|app| jdks.iter().map(move |jdk| (app, jdk))) {
        if !app.releases.contains(&jdk.feature()) {
            continue;
        }
        let (row, count) = match compare(app, &vm, jdk, &options, fresh) {
            Ok((hotspot, phin)) => (format!("{hotspot} {phin}  same"), &mut passed),
            Err(error) => (format!("FAILED: {error:#}").replace('\n', "\n    "), &mut failed),
        };
        println!("{:<16} {:>3} {row}", app.name, jdk.feature());
        *count += 1;
    }
    println!("apps: {passed} passed, {failed} failed");
    Ok(failed == 0 && passed > 0)
}

/// The costs on HotSpot and on `vm`, if their results are the same.
fn compare(app: &App, vm: &Vm, jdk: &Jdk, options: &str, fresh: bool) -> Result<(Cost, Cost)> {
    let (expected, hotspot) = on_hotspot(app, jdk, fresh).context("on HotSpot")?;
    let (result, cost) = Trial::run(app, vm, jdk, options)?;
    ensure!(result == expected, "the results differ\nHotSpot:\n{expected}\nphin:\n{result}");
    Ok((hotspot, cost))
}

/// HotSpot's result and cost, which are kept until the application's files or the JDK change.
fn on_hotspot(app: &App, jdk: &Jdk, fresh: bool) -> Result<(String, Cost)> {
    let name = format!("apps/hotspot/{}-{}-{}", app.name, jdk.feature(), inputs(app, jdk)?);
    if fresh && target(&name).exists() {
        fs::remove_dir_all(target(&name))?;
    }
    let folder = cached_folder(&name, |folder| {
        let (result, cost) = Trial::run(app, &Vm::HotSpot, jdk, "")?;
        ensure!(!result.trim().is_empty(), "there is no result to compare");
        fs::write(folder.join("result"), result)?;
        fs::write(folder.join("milliseconds"), cost.elapsed.as_millis().to_string())?;
        Ok(fs::write(folder.join("peak"), cost.peak_bytes.to_string())?)
    })?;
    let read = |file| fs::read_to_string(folder.join(file));
    let elapsed = Duration::from_millis(read("milliseconds")?.parse()?);
    Ok((read("result")?, Cost { elapsed, peak_bytes: read("peak")?.parse()? }))
}

/// Changes whenever the application's releases or files do, or the JDK.
fn inputs(app: &App, jdk: &Jdk) -> Result<String> {
    Ok(fingerprint((jdk.root(), jdk.version(), app.artifacts, files_of(app)?)))
}

/// The name and contents of each file in the application's folder of `fixtures/apps`.
fn files_of(app: &App) -> Result<Vec<(String, Vec<u8>)>> {
    let folder = fixtures("apps").join(app.folder);
    let names = Source::open(&folder, 8)?.names_under("")?;
    names.into_iter().map(|name| Ok((name.clone(), fs::read(folder.join(name))?))).collect()
}
