//! `cargo xtask compiler`: the compiler's tests at a size that is too long for every change.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use phin_classpath::Jdk;
use phin_testkit::random::{self, METHODS};
use phin_testkit::{Vm, fixtures, javac, run, target};
use pico_args::Arguments;

use crate::selection::Selection;
use crate::{install, shell};

/// One process takes so many programs, so that it spends little of its time warming up.
const SEEDS_PER_BATCH: usize = 400;
const BATCH_LIMIT: Duration = Duration::from_secs(3600);
const EAGER: [&str; 4] = ["-Xbatch", "-Xshare:off", "-XX:+PrintCompilation", "-XX:CompileThreshold=4"];
/// The batches take these in turn.
const STRESSES: [&[&str]; 3] = [&[], &["--exit-stress=61"], &["--exit-stress=499", "--gc-stress=101"]];

pub fn main(mut arguments: Arguments) -> Result<()> {
    let jdk = install::newest_jdk()?;
    match arguments.subcommand()?.as_deref() {
        Some("random") => {
            let first: usize = arguments.opt_value_from_str("--first")?.unwrap_or(0);
            let selection = Selection::parse(arguments)?;
            let methods: usize = selection.names.first().map_or(Ok(1_000_000), |count| count.parse())?;
            random(&selection.vm()?, &jdk, first..first + methods.div_ceil(METHODS))
        }
        Some("fixtures") => all_fixtures(&Selection::parse(arguments)?.vm()?),
        _ => bail!("say `random` or `fixtures`"),
    }
}

fn random(vm: &Vm, jdk: &Jdk, seeds: Range<usize>) -> Result<()> {
    let mut pieces = 0;
    for first in seeds.clone().step_by(SEEDS_PER_BATCH) {
        let end = seeds.end.min(first + SEEDS_PER_BATCH);
        pieces += batch(vm, jdk, first..end, STRESSES[first / SEEDS_PER_BATCH % STRESSES.len()])?;
        println!("{} methods agree with HotSpot, in {pieces} compilations", (end - seeds.start) * METHODS);
    }
    Ok(())
}

/// Returns how often one of the random methods was compiled. A batch that fails leaves its folder.
fn batch(vm: &Vm, jdk: &Jdk, seeds: Range<usize>, stress: &[&str]) -> Result<usize> {
    let root = target(&format!("random/{}", seeds.start));
    let folders: Vec<PathBuf> = seeds.clone().map(|seed| root.join(seed.to_string())).collect();
    for (seed, folder) in seeds.zip(&folders) {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("Generated.java"), random::program(seed as u64))?;
    }
    fs::write(root.join("list"), folders.iter().map(|folder| format!("{}\n", folder.display())).collect::<String>())?;
    javac(jdk, &root, [fixtures("interpreter/RandomPrograms.java")])?;
    let driver = |vm: &Vm, options: &[&str], output: &str| {
        let mut command = vm.command(jdk);
        command.current_dir(&root).args(options).args(["RandomPrograms", "list", output]);
        command
    };
    let mut oracle = driver(&Vm::HotSpot, &["-XX:+UseSerialGC", "-Xmn256m"], "expected");
    run(oracle.arg(fixtures("interpreter/Model.java")), BATCH_LIMIT)?.succeeded()?;
    let log = run(&mut driver(vm, &[&EAGER, stress].concat(), "actual"), BATCH_LIMIT)?.succeeded()?.stdout;
    for folder in &folders {
        let agrees = fs::read(folder.join("actual"))? == fs::read(folder.join("expected"))?;
        ensure!(agrees, "`actual` and `expected` differ in {}, with {stress:?}", folder.display());
    }
    let pieces = log.lines().filter(|line| line.contains(" Generated::m") && line.contains("compiled")).count();
    ensure!(pieces >= folders.len() * METHODS, "only {pieces} random methods were compiled");
    fs::remove_dir_all(root)?;
    Ok(pieces)
}

fn all_fixtures(vm: &Vm) -> Result<()> {
    let Vm::Phin(program) = vm else { bail!("these options are phin's") };
    let mut cargo = shell::cargo();
    cargo.args(["test", "--workspace", "--test=phin", "--", "lifecycle::", "programs::", "compiler::"]);
    shell::check(cargo.env("PHIN_VM", program).env("PHIN_TEST_OPTIONS", "-Xcomp --verify-graphs"))
}
