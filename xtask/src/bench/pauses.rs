//! `cargo xtask bench pauses`: programs with large heaps, on phin and on HotSpot's parallel collectors.
//!
//! Every VM reports its own collections, through `-verbose:gc`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{Fixture, Outcome, Vm, run};

use super::measure::median;
use crate::selection::Selection;

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// What one run took, or the medians of several. Times are in milliseconds.
struct Figures {
    total: f64,
    paused: f64,
    longest_pause: f64,
    peak_mebibytes: f64,
}

impl Figures {
    fn of(outcome: &Outcome) -> Self {
        let pauses: Vec<f64> = outcome.stdout.lines().filter_map(pause_in).collect();
        Self {
            total: outcome.elapsed.as_secs_f64() * 1000.0,
            paused: pauses.iter().sum(),
            longest_pause: pauses.into_iter().fold(0.0, f64::max),
            peak_mebibytes: outcome.peak_bytes as f64 / f64::from(1 << 20),
        }
    }

    fn median_of(runs: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(runs.iter().map(figure).collect());
        Self {
            total: of(|run| run.total),
            paused: of(|run| run.paused),
            longest_pause: of(|run| run.longest_pause),
            peak_mebibytes: of(|run| run.peak_mebibytes),
        }
    }
}

/// The time in a line such as `[0.5s][info][gc] GC(3) Pause Young (Allocation Failure) 9M->2M(64M) 1.250ms`.
fn pause_in(line: &str) -> Option<f64> {
    line.split_once(") Pause ")?.1.strip_suffix("ms")?.rsplit(' ').next()?.parse().ok()
}

/// Prints a table for each selected workload.
pub fn main(selection: &Selection, runs: usize) -> Result<()> {
    let (vm, jdks) = (selection.vm()?, selection.jdks(&[25])?);
    let contenders = [
        (&vm, None),
        (&vm, Some("-XX:ParallelGCThreads=1")),
        (&Vm::HotSpot, Some("-XX:+UseParallelGC")),
        (&Vm::HotSpot, Some("-XX:+UseG1GC")),
    ];
    let mut fixtures = Fixture::all("bench/pauses")?;
    fixtures.retain(|fixture| selection.includes(&fixture.name));
    ensure!(!fixtures.is_empty(), "no workload has that name: see fixtures/bench/pauses");
    for (fixture, jdk) in jdks.iter().flat_map(|jdk| fixtures.iter().map(move |fixture| (fixture, jdk))) {
        let title = format!("{} on JDK {}, median of {runs}", fixture.name, jdk.feature());
        println!("\n{title:<36} {:>10} {:>10} {:>10} {:>10}", "total ms", "paused ms", "longest ms", "peak MiB");
        for ((vm, option), figures) in contenders.iter().zip(in_turn(fixture, jdk, &contenders, runs)?) {
            let Figures { total, paused, longest_pause, peak_mebibytes } = figures;
            let name = format!("{} {}", vm.name(), option.unwrap_or(""));
            println!("{name:<36} {total:>10.0} {paused:>10.0} {longest_pause:>10.0} {peak_mebibytes:>10.0}");
        }
    }
    Ok(())
}

fn in_turn(fixture: &Fixture, jdk: &Jdk, contenders: &[(&Vm, Option<&str>)], runs: usize) -> Result<Vec<Figures>> {
    let mut samples: Vec<Vec<Figures>> = contenders.iter().map(|_| Vec::new()).collect();
    let mut expected = None;
    // In a virtual machine, memory that has lain unused is much slower to touch, and the first VM would pay for all.
    run(&mut fixture.command(contenders[0].0, jdk, &[])?, TIME_LIMIT)?;
    for _ in 0..runs {
        for (&(vm, option), samples) in contenders.iter().zip(&mut samples) {
            let mut command = fixture.command(vm, jdk, &[&["-verbose:gc"], option.as_slice()].concat())?;
            let outcome = run(&mut command, TIME_LIMIT)?.succeeded().with_context(|| format!("on {}", vm.name()))?;
            let checksum: String = outcome.stdout.lines().filter(|line| !line.starts_with('[')).collect();
            let expected = expected.get_or_insert_with(|| checksum.clone());
            ensure!(checksum == *expected, "the checksums differ: {expected:?}, then {checksum:?}");
            samples.push(Figures::of(&outcome));
        }
    }
    Ok(samples.iter().map(|runs| Figures::median_of(runs)).collect())
}
