//! The interpreter alone, on a mock VM, with HotSpot as the oracle.

mod generate;
mod mock;

use std::path::PathBuf;
use std::time::Duration;

use mock::{PROBED_DEPTHS, Vm};
use phin_classpath::Jdk;
use phin_testkit::{Fixture, cached_folder, fingerprint, fixtures, javac};

const METHODS: usize = 120;
const CALLS: i32 = 12;
const NEVER: u32 = u32::MAX;

/// The compiled program for a seed, with what HotSpot prints for it in the file `expected`.
fn generated(seed: u64) -> PathBuf {
    let (jdk, source) = (Jdk::installed().pop().unwrap(), generate::program(seed, METHODS, CALLS));
    let model = fixtures("interpreter/Model.java");
    let name = format!("fixtures/generated-{}", fingerprint((&source, std::fs::read(&model).unwrap())));
    let compile_and_run = |folder: &std::path::Path| {
        std::fs::write(folder.join("Generated.java"), &source)?;
        javac(&jdk, folder, [folder.join("Generated.java"), model])?;
        let mut command = phin_testkit::Vm::HotSpot.command(&jdk);
        let outcome = phin_testkit::run(command.arg("-cp").arg(folder).arg("Generated"), Duration::from_secs(120))?;
        Ok(std::fs::write(folder.join("expected"), outcome.succeeded()?.stdout)?)
    };
    cached_folder(&name, compile_and_run).unwrap()
}

fn check_generated(hot_threshold: u32, stress: u32) {
    let seeds = std::env::var("PHIN_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let folder = generated(seed);
        let expected = std::fs::read_to_string(folder.join("expected")).unwrap();
        let mut expected = expected.lines().map(|line| Ok(line.parse().unwrap()));
        let mut vm = Vm::new(&folder, hot_threshold, stress);
        for name in (0..METHODS).map(|index| format!("m{index}")) {
            let method = vm.method("Generated", &name);
            for argument in 0..CALLS {
                assert_eq!(
                    Some(vm.call(method, argument)),
                    expected.next(),
                    "{name}({argument}) in {}",
                    folder.display()
                );
            }
        }
    }
}

fn kernels() -> Vm {
    Vm::new(&Fixture::load("interpreter/Kernels").unwrap().classes(&Jdk::installed().pop().unwrap()).unwrap(), 50, 0)
}

#[test]
fn baseline_code_computes_what_hotspot_does() {
    check_generated(NEVER, 0);
}

#[test]
fn optimized_code_computes_what_hotspot_does() {
    [1, 4, 9].into_iter().for_each(|threshold| check_generated(threshold, 0));
}

#[test]
fn frames_survive_a_collection_at_every_allocation() {
    [NEVER, 2, 7].into_iter().for_each(|threshold| check_generated(threshold, 1));
}

#[test]
fn no_handler_grows_the_native_stack() {
    for threshold in [NEVER, 3] {
        check_generated(threshold, 0);
        assert_eq!(PROBED_DEPTHS.take().len(), 1);
    }
}

#[test]
fn a_running_loop_moves_to_optimized_code_with_its_variables() {
    let mut vm = kernels();
    let (sieve, dispatch) = (vm.method("Kernels", "sieve"), vm.method("Kernels", "dispatch"));
    assert_eq!(vm.call(sieve, 100_000), Ok(9592));
    assert_eq!(vm.call(dispatch, 1000), Ok(500 * 9 + 500 * 5));
}

#[test]
fn a_stack_overflow_is_an_exception_that_can_be_caught() {
    let mut vm = kernels();
    let (bottomless, recovers) = (vm.method("Kernels", "bottomless"), vm.method("Kernels", "recovers"));
    assert_eq!(vm.call(bottomless, 0), Err("java.lang.StackOverflowError".into()));
    assert_eq!(vm.call(recovers, 20), Ok(6765));
}
