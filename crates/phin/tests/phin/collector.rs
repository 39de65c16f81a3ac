//! What the collector promises where HotSpot's promise nothing, and ordinary programs with many workers.

use phin_testkit::Fixture;

use crate::harness::{jdks, phin, run};

/// Runs a program whose every line says whether a promise was kept.
fn check_promises(name: &str) {
    let (fixture, jdk) = (Fixture::load(&format!("collector/{name}")).unwrap(), jdks(17).last().unwrap());
    let stdout = run(&mut fixture.command(&phin(), jdk, &[]).unwrap()).succeeded().unwrap().stdout;
    assert!(!stdout.is_empty() && stdout.lines().all(|line| line.ends_with(": true")), "{stdout}");
}

#[test]
fn a_flood_of_finalizable_objects_waits_for_its_finalizers() {
    check_promises("FinalizerFlood");
}

#[test]
fn the_maximum_bounds_resident_memory() {
    check_promises("Footprint");
}

#[test]
fn an_idle_program_gives_memory_back() {
    check_promises("Idle");
}

mod with_more_workers_than_processors {
    fixtures!("programs", options ["-XX:ParallelGCThreads=5", "--gc-stress=1009"]: ThreadPools, VirtualMonitors);
    fixtures!("lifecycle", options ["-XX:ParallelGCThreads=5", "--verify-heap"]: References, Unloading);
}
