//! `cargo xtask compiler`: the compiler's tests at a size that is too long for every change.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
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

#[derive(Default)]
struct Totals {
    /// How often one of the random methods was compiled.
    compilations: usize,
    failed_programs: usize,
}

fn random(vm: &Vm, jdk: &Jdk, seeds: Range<usize>) -> Result<()> {
    let mut totals = Totals::default();
    for first in seeds.clone().step_by(SEEDS_PER_BATCH) {
        let end = seeds.end.min(first + SEEDS_PER_BATCH);
        batch(vm, jdk, first..end, STRESSES[first / SEEDS_PER_BATCH % STRESSES.len()], &mut totals)?;
        let (methods, Totals { compilations, failed_programs }) = ((end - seeds.start) * METHODS, &totals);
        println!("{methods} methods, {compilations} compilations, {failed_programs} programs that differ from HotSpot");
        ensure!(*compilations >= methods, "some methods were never compiled");
    }
    ensure!(totals.failed_programs == 0, "their folders are left in {}", target("random").display());
    Ok(())
}

fn batch(vm: &Vm, jdk: &Jdk, seeds: Range<usize>, stress: &[&str], totals: &mut Totals) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folders: Vec<PathBuf> = seeds.clone().map(|seed| target(&format!("random/{seed}"))).collect();
    for (seed, folder) in seeds.zip(&folders) {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("Generated.java"), random::program(seed as u64))?;
        fs::write(folder.join("actual"), "")?;
    }
    javac(jdk, scratch.path(), [fixtures("interpreter/RandomPrograms.java")])?;
    let drive = |vm: &Vm, options: &[&str], folders: &[PathBuf], arguments: &[&Path]| {
        let list: String = folders.iter().map(|folder| format!("{}\n", folder.display())).collect();
        fs::write(scratch.path().join("list"), list)?;
        let mut command = vm.command(jdk);
        run(command.current_dir(&scratch).args(options).args(["RandomPrograms", "list"]).args(arguments), BATCH_LIMIT)
    };
    let model = fixtures("interpreter/Model.java");
    drive(&Vm::HotSpot, &["-XX:+UseSerialGC", "-Xmn256m"], &folders, &["expected".as_ref(), &model])?.succeeded()?;

    // A new process goes on after each program that fails.
    let mut rest = &folders[..];
    while !rest.is_empty() {
        let outcome = drive(vm, &[&EAGER, stress].concat(), rest, &["actual".as_ref()])?;
        let is_compilation = |line: &&str| line.contains(" Generated::m") && line.contains("compiled");
        totals.compilations += outcome.stdout.lines().filter(is_compilation).count();
        loop {
            let Some(folder) = rest.split_off_first() else { return outcome.succeeded().map(drop) };
            if fs::read(folder.join("actual"))? != fs::read(folder.join("expected"))? {
                println!("FAIL {} with {stress:?}\n{}", folder.display(), outcome.stderr);
                totals.failed_programs += 1;
                break;
            }
            fs::remove_dir_all(folder)?;
        }
    }
    Ok(())
}

fn all_fixtures(vm: &Vm) -> Result<()> {
    let Vm::Phin(program) = vm else { bail!("these options are phin's") };
    let mut cargo = shell::cargo();
    cargo.args(["test", "--workspace", "--test=phin", "--", "lifecycle::", "programs::", "compiler::"]);
    shell::check(cargo.env("PHIN_VM", program).env("PHIN_TEST_OPTIONS", "-Xcomp --verify-graphs"))
}
