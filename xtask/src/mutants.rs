//! `cargo xtask mutants`: HotSpot and phin define and link the same mutated classes.

use std::fs;

use anyhow::Result;
use phin_mutants::{Subjects, Tally, verdicts};
use phin_testkit::{Vm, target};
use pico_args::Arguments;

use crate::selection::Selection;

/// How many mutants one VM process gets.
const BATCH: u64 = 5000;

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let first: u64 = arguments.opt_value_from_str("--first")?.unwrap_or(0);
    let count: u64 = arguments.opt_value_from_str("--count")?.unwrap_or(100_000);
    let selection = Selection::parse(arguments)?;
    let (vm, end) = (selection.vm()?, first.saturating_add(count));
    let mut passed = true;
    for jdk in selection.jdks(&[17, 25])? {
        let (subjects, mut tally) = (Subjects::of(&jdk)?, Tally::default());
        for start in (first..end).step_by(BATCH as usize) {
            let mutants = subjects.mutants(start..end.min(start + BATCH));
            tally.add(&mutants, &verdicts(&Vm::HotSpot, &jdk, &mutants)?, &verdicts(&vm, &jdk, &mutants)?);
        }
        println!("\nJDK {}\n{tally}", jdk.version());
        if count == 1 {
            let file = target(&format!("mutant-{first}-{}.class", jdk.feature()));
            fs::write(&file, subjects.mutant(first).bytes)?;
            println!("The mutant is in {}", file.display());
        }
        passed &= tally.passes();
    }
    Ok(passed)
}
