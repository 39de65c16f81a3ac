//! The compiler on the interpreter's mock VM, with HotSpot as the oracle. Each request is compiled at once.

#[path = "../../phin-interpreter/tests/interpreter/mock.rs"]
mod mock;
#[path = "../../phin-interpreter/tests/interpreter/oracle.rs"]
mod oracle;

use std::num::NonZeroU32;
use std::path::Path;

use mock::Vm;
use oracle::check_generated;
use phin_classpath::Jdk;
use phin_compiler::{Compiler, Options};
use phin_interpreter::Assumption;
use phin_testkit::Fixture;

/// A VM that compiles after `threshold` calls. It leaves compiled code at every `exit_period`th chance, unless that is zero.
fn compiling(folder: &Path, threshold: u32, exit_period: u32, stress: u32) -> (Vm, &'static Compiler) {
    let options = Options { code_bytes: 32 << 20, min_samples: 2, verifies: true, ..Options::default() };
    let compiler: &'static Compiler = Box::leak(Box::new(Compiler::new(options)));
    let compile: mock::Compile = Box::new(|thread, request| compiler.compile(thread, request).unwrap());
    let vm = Vm::new(folder, stress, Some((threshold, compile)));
    NonZeroU32::new(exit_period).inspect(|&period| vm.thread.machine().set_exit_period(period));
    (vm, compiler)
}

fn kernels() -> (Vm, &'static Compiler) {
    let classes = Fixture::load("interpreter/Kernels").unwrap().classes(&Jdk::installed().pop().unwrap()).unwrap();
    compiling(&classes, 50, 0, 0)
}

fn check_compiled(threshold: u32, exit_period: u32, stress: u32) {
    let last = std::cell::Cell::new(None);
    check_generated(|folder| {
        let (vm, compiler) = compiling(folder, threshold, exit_period, stress);
        last.set(Some((vm.thread.machine(), compiler)));
        vm
    });
    let (machine, compiler) = last.get().unwrap();
    assert!(compiler.statistics().methods > 120 && machine.deoptimizations() > 50, "{:?}", compiler.statistics());
}

#[test]
fn compiled_code_computes_what_hotspot_does() {
    check_compiled(8, 0, 0);
}

#[test]
fn the_interpreter_can_take_over_at_any_guard_or_call() {
    check_compiled(4, 61, 0);
}

#[test]
fn compiled_frames_survive_a_collection_at_every_allocation() {
    check_compiled(8, 499, 1);
}

#[test]
fn a_running_loop_moves_to_compiled_code_with_its_variables() {
    let (mut vm, compiler) = kernels();
    let (sieve, dispatch) = (vm.method("Kernels", "sieve"), vm.method("Kernels", "dispatch"));
    assert_eq!(vm.call(sieve, 100_000), Ok(9592));
    assert!(compiler.statistics().loops > 0 && !sieve.attachment().is_compiled());
    // The code after the loop had never run, so only a frame that was in compiled code has had to leave it.
    assert!(vm.thread.machine().deoptimizations() > 0);
    assert_eq!(vm.call(dispatch, 10_000), Ok(5000 * 9 + 5000 * 5));
}

#[test]
fn a_stack_overflow_in_compiled_code_can_be_caught() {
    let (mut vm, _) = kernels();
    let (bottomless, recovers) = (vm.method("Kernels", "bottomless"), vm.method("Kernels", "recovers"));
    assert_eq!(vm.call(bottomless, 0), Err("java.lang.StackOverflowError".into()));
    assert!(bottomless.attachment().is_compiled());
    assert_eq!(vm.call(recovers, 20), Ok(6765));
}

#[test]
fn a_waiting_frame_sees_a_subclass_that_is_loaded_under_it() {
    let (mut vm, _) = kernels();
    let (greet, word) = (vm.method("Kernels", "greet"), vm.method("Kernels$Greeter", "word"));
    (0..200).for_each(|_| assert_eq!(vm.call(greet, 0), Ok(11)));
    assert!(greet.attachment().is_compiled() && vm.thread.machine().holds(Assumption::NotOverridden(word)));
    assert_eq!(vm.call(greet, 1), Ok(12));
    assert!(!greet.attachment().is_compiled());
}

#[test]
fn code_that_is_thrown_away_is_freed() {
    let (mut vm, _) = kernels();
    let fibonacci = vm.method("Kernels", "fibonacci");
    assert_eq!(vm.call(fibonacci, 20), Ok(6765));
    let memory = vm.thread.machine().code_memory(|| unreachable!("something has been compiled"));
    assert!(memory.used_bytes() > 0);
    vm.thread.discard_compiled_code(|_| true);
    vm.thread.free_retired_code();
    assert_eq!(memory.used_bytes(), 0);
    assert_eq!(vm.call(fibonacci, 20), Ok(6765));
}
