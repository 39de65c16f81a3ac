//! `cargo xtask conflicts`: `phin check` on releases from Maven Central, with HotSpot's run as the oracle.

mod builds;
mod libraries;

use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{End, Vm, run};
use pico_args::Arguments;
use serde_json::Value;

use crate::selection::Selection;

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub fn main(arguments: Arguments) -> Result<bool> {
    let selection = Selection::parse(arguments)?;
    let (vm, jdks) = (selection.vm()?, selection.jdks(&[17])?);
    let mut verdicts = libraries::compare_all(&vm, &jdks, &selection);
    for jdk in &jdks {
        verdicts.extend(builds::compare_all(&vm, jdk, &selection)?);
    }
    Ok(!verdicts.is_empty() && verdicts.iter().all(|&passed| passed))
}

/// The errors that `phin check` reports, in its order.
fn errors(vm: &Vm, jdk: &Jdk, main: &str, class_path: &OsStr) -> Result<Vec<Value>> {
    let outcome =
        run(vm.command(jdk).args(["check", "--format=json", "--main", main, "-cp"]).arg(class_path), TIME_LIMIT)?;
    ensure!(matches!(outcome.end, End::Status(0 | 1)), "it could not check:\n{}", outcome.last_words());
    let report: Value = serde_json::from_str(&outcome.stdout)?;
    Ok(report["findings"].as_array().into_iter().flatten().filter(|it| it["severity"] == "error").cloned().collect())
}

/// A finding as a stack trace has it: the Java error's simple name and its message.
fn as_thrown(finding: &Value) -> String {
    let text = |key: &str| finding[key].as_str().unwrap_or_default();
    format!("{}: {}", text("error"), text("message"))
}
