//! Timing one workload.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{Vm, run};

use super::phases::Phase;

pub const TIME_LIMIT: Duration = Duration::from_secs(600);

/// One VM's medians.
pub struct Figures {
    pub milliseconds: f64,
    peak_mebibytes: f64,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>11.1} ms {:>4.0} MiB", self.milliseconds, self.peak_mebibytes)
    }
}

/// The figures of `vm`, then of each peer. The VMs take turns, so that a busy moment costs them alike.
pub fn in_turn(phase: &Phase, name: &str, vm: &Vm, jdk: &Jdk, runs: usize) -> Result<Vec<Figures>> {
    let peers = phase.peers.iter().map(|peer| (&Vm::HotSpot, &peer[1..]));
    let contenders: Vec<(&Vm, &[&str])> = [(vm, &[][..])].into_iter().chain(peers).collect();
    let mut samples = vec![(Vec::new(), Vec::new()); contenders.len()];
    let mut expected = None;
    for _ in 0..runs {
        for (&(vm, options), (times, peaks)) in contenders.iter().zip(&mut samples) {
            let mut command = (phase.command)(name, vm, jdk, options)?;
            // A child's peak memory starts from this process's, so that is reset.
            std::fs::write("/proc/self/clear_refs", "5")?;
            let outcome = run(&mut command, TIME_LIMIT)?.succeeded();
            let outcome = outcome.with_context(|| format!("on {}", vm.name()))?;
            let expected = expected.get_or_insert_with(|| outcome.stdout.clone());
            ensure!(
                !phase.compares_output || outcome.stdout == *expected,
                "the checksums differ: {expected:?}, then {:?}",
                outcome.stdout
            );
            times.push((phase.milliseconds)(&outcome)?);
            peaks.push(outcome.peak_bytes as f64 / f64::from(1 << 20));
        }
    }
    let figures = |(times, peaks)| Figures { milliseconds: median(times), peak_mebibytes: median(peaks) };
    Ok(samples.into_iter().map(figures).collect())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
