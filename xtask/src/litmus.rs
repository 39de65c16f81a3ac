//! `cargo xtask litmus`: the memory model's litmus tests, on jcstress.

use std::time::Duration;

use anyhow::{Result, ensure};
use phin_testkit::{Vm, fixtures, javac, run};

use crate::maven;
use crate::selection::Selection;

const JCSTRESS: &str = "org.openjdk.jcstress:jcstress-core:0.16";
const OPTIONS: [&str; 8] = ["-m", "quick", "-sc", "false", "-jvmArgs", "-Xint", "-jvmArgs", "-Xmixed"];

pub fn main(selection: &Selection) -> Result<()> {
    let (vm, jars) = (selection.vm()?, maven::fetch(&[JCSTRESS])?);
    let (class_path, source) = (format!("{}/*:.", jars.display()), fixtures("litmus/Litmus.java"));
    for jdk in selection.jdks(&[25])? {
        let scratch = tempfile::tempdir()?;
        let processor = format!("{}/jcstress-core.jar", jars.display());
        javac(&jdk, scratch.path(), ["-proc:full".as_ref(), "-cp".as_ref(), processor.as_ref(), source.as_path()])?;
        // jcstress starts the `java` of its own home for each test.
        let home = vm.home(&jdk, &scratch.path().join("home"))?;
        let mut java = Vm::clean_command(home.join("bin/java"), &home);
        java.current_dir(scratch.path()).args(["-cp", &class_path, "org.openjdk.jcstress.Main"]).args(OPTIONS);
        let output = run(&mut java, Duration::from_secs(3600))?.succeeded()?.stdout;
        let (progress, results) = output.rsplit_once("RUN RESULTS:").unwrap_or_default();
        println!("{}{results}", progress.lines().rfind(|line| line.starts_with("(Results:")).unwrap_or_default());
        ensure!(results.contains("litmus.Litmus.Control"), "the control saw no reordering: are two processors free?");
    }
    Ok(())
}
