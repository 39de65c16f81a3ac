//! `cargo xtask report`: uses the page of `--report`, with 20,000 classes, in headless Chromium.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use phin_testkit::{Fixture, Vm, fixtures, jar, run, target};

use crate::install;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// It finds one class, whose name is markup.
const SEARCH: &str = "odd.";

/// Jars none of whose classes the program loads, each with its other file.
const IDLE_JARS: [(&str, &str); 3] = [
    ("spare.jar", "META-INF/LICENSE"),
    ("provider.jar", "META-INF/services/acme.Codec"),
    ("messages.jar", "messages.properties"),
];

pub fn main(vm: &Vm) -> Result<()> {
    install::program("chromium", "chromium")?;
    let (page, scratch, jdk) = (target("report.html"), tempfile::tempdir()?, install::newest_jdk()?);
    let idle = |(name, file): (&str, &str)| {
        let path = scratch.path().join(name);
        fs::write(&path, jar([("acme/Idle.class", ""), (file, "")])?)?;
        Ok(path)
    };
    let mut class_path = IDLE_JARS.map(idle).into_iter().collect::<Result<Vec<PathBuf>>>()?;
    class_path.insert(0, Fixture::load("explain/Crowd")?.classes(&jdk)?);
    let mut crowd = vm.command(&jdk);
    crowd.arg(format!("--report={}", page.display())).arg("-cp").arg(env::join_paths(class_path)?);
    run(crowd.args(["Crowd", "20000"]), TIME_LIMIT)?.succeeded()?;

    let (driven, driver) = (scratch.path().join("driven.html"), fs::read_to_string(fixtures("report/drive.js"))?);
    // Inside a script, these would be taken for markup.
    let driver = driver.replace("</script", "<\\/script").replace("<!--", "<\\!--");
    fs::write(&driven, format!("{}<script>{driver}</script>", fs::read_to_string(&page)?))?;
    let document = open(&driven)?;
    let verdicts = document.split_once("id=\"verdicts\">").and_then(|(_, rest)| rest.split_once("</pre>"));
    let (verdicts, _) = verdicts.with_context(|| format!("the script of {} has not run", page.display()))?;
    println!("{verdicts}");
    ensure!(!verdicts.contains("FAILED"), "{} is not as it should be", page.display());
    Ok(())
}

/// The document once its scripts have run.
fn open(page: &Path) -> Result<String> {
    let profile = tempfile::tempdir()?;
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    chromium.args(["--window-size=1280,600", "--virtual-time-budget=10000"]);
    // Its sandbox refuses to start for root.
    chromium.args(install::is_root()?.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", profile.path().display()));
    Ok(run(chromium.arg(format!("file://{}#class={SEARCH}", page.display())), TIME_LIMIT)?.succeeded()?.stdout)
}
