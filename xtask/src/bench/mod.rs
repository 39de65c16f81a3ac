//! `cargo xtask bench`: whole processes of phin and its peers, timed in turn on the same work.

mod compiled;
mod measure;
mod pauses;
mod phases;
mod tools;

use anyhow::{Result, ensure};
use phin_testkit::{Vm, workspace};
use pico_args::Arguments;

use crate::selection::Selection;
use crate::shell;
use measure::Figures;
use phases::{PHASES, Phase};

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let runs: Option<std::num::NonZeroUsize> = arguments.opt_value_from_str("--runs")?;
    let is_tuning = arguments.contains("--tuning");
    let mut selection = Selection::parse(arguments)?;
    let first = selection.names.first().cloned().unwrap_or_default();
    if workspace().join(format!("crates/phin-{first}/benches")).is_dir() {
        let mut cargo = shell::cargo();
        cargo.args(["bench", "--bench=*", &format!("--package=phin-{first}"), "--"]).args(&selection.names[1..]);
        return shell::check(&mut cargo).map(|()| true);
    }

    if first == "pauses" {
        selection.names.remove(0);
        return pauses::main(&selection, runs.map_or(3, Into::into)).map(|()| true);
    }

    let chosen = PHASES.iter().find(|phase| phase.name == first);
    if chosen.is_some() {
        selection.names.remove(0);
    }
    let vm = selection.vm()?;
    let mut results = Vec::new();
    for phase in chosen.map_or(PHASES, std::slice::from_ref) {
        results.extend(run_phase(phase, &selection, &vm, runs.map_or(phase.runs, Into::into), is_tuning)?);
    }
    ensure!(!results.is_empty(), "no phase or workload has that name: see `cargo xtask help` and fixtures/bench");
    Ok(results.iter().all(|&passed| passed))
}

/// Prints a table of the phase's selected workloads, and says for each whether it ran correctly.
fn run_phase(phase: &Phase, selection: &Selection, vm: &Vm, runs: usize, is_tuning: bool) -> Result<Vec<bool>> {
    let mut names = (phase.workloads)()?;
    names.retain(|name| selection.includes(name) && !(is_tuning && phase.held_out.contains(&name.as_str())));
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let jdks = selection.jdks(phase.releases)?;
    println!("\n{}: {}, median of {runs}. A ratio is the peer's time over phin's.", phase.name, phase.measures);
    let peers: String = phase.peers.iter().map(|peer| format!("{:>23} {:>7}", peer.join(" "), "ratio")).collect();
    println!("{:<24} {:>3} {:>23}{peers}", "", "JDK", "phin");

    let (mut passed, mut ratios) = (Vec::new(), Vec::new());
    for (name, jdk) in jdks.iter().flat_map(|jdk| names.iter().map(move |name| (name, jdk))) {
        let figures = measure::in_turn(phase, name, vm, jdk, runs);
        passed.push(figures.is_ok());
        let mark = if phase.held_out.contains(&name.as_str()) { " (held out)" } else { "" };
        print!("{:<24} {:>3} ", format!("{name}{mark}"), jdk.feature());
        match figures {
            Ok(figures) => ratios.push(print_row(&figures)),
            Err(error) => println!("failed: {error:#}"),
        }
    }
    if ratios.len() > 1 {
        let mean = |peer: usize| (ratios.iter().map(|row| row[peer].ln()).sum::<f64>() / ratios.len() as f64).exp();
        let means: String = (0..phase.peers.len()).map(|peer| format!("{:>23} {:>6.2}x", "", mean(peer))).collect();
        println!("{:<52}{means}", format!("geometric mean of {}", ratios.len()));
    }
    Ok(passed)
}

/// Prints phin's figures and then each peer's, and gives the ratios.
fn print_row(figures: &[Figures]) -> Vec<f64> {
    let ratios: Vec<f64> = figures[1..].iter().map(|peer| peer.milliseconds / figures[0].milliseconds).collect();
    let peers: String = figures[1..].iter().zip(&ratios).map(|(peer, ratio)| format!("{peer} {ratio:>6.2}x")).collect();
    println!("{}{peers}", figures[0]);
    ratios
}
