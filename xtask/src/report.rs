//! `cargo xtask report`: opens the page of `--report`, with 20,000 classes, in headless Chromium.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use phin_testkit::{Fixture, Vm, run, target};

use crate::install;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// It finds one class, whose name is markup.
const SEARCH: &str = "odd.";

/// What the page must show once its script has run.
const EXPECTED: [&str; 8] = [
    "<h1 id=\"program\">Crowd</h1>",
    "Forge$Loader @",
    "Show more of the other",
    "jrt:/java.base",
    ">1 of 20,",
    ">odd.&lt;.script&gt;&lt;img&gt;&amp;\"&lt;!--</h3>",
    "for reflection in Crowd.main",
    "on thread &lt;/script&gt;&lt;img src=x",
];

pub fn main(vm: &Vm) -> Result<()> {
    install::program("chromium", "chromium")?;
    let page = target("report.html");
    let mut crowd = Fixture::load("explain/Crowd")?.command(
        vm,
        &install::newest_jdk()?,
        &[&format!("--report={}", page.display())],
    )?;
    run(crowd.arg("20000"), TIME_LIMIT)?.succeeded()?;
    let shown = open(&page)?;
    for fact in EXPECTED {
        ensure!(shown.contains(fact), "{} does not show {fact:?}", page.display());
    }
    ensure!(!shown.contains("<img src"), "a name has become markup in {}", page.display());
    println!("{} is as it should be", page.display());
    Ok(())
}

/// The document as drawn, without its scripts.
fn open(page: &Path) -> Result<String> {
    let profile = tempfile::tempdir()?;
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    // Its sandbox refuses to start for root.
    chromium.args(install::is_root()?.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", profile.path().display()));
    let document =
        run(chromium.arg(format!("file://{}#class={SEARCH}", page.display())), TIME_LIMIT)?.succeeded()?.stdout;
    Ok(document.split("<script").next().unwrap_or_default().to_owned())
}
