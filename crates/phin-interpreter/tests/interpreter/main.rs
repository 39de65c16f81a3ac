//! The interpreter alone, on a mock VM, with HotSpot as the oracle.

mod mock;
mod oracle;

use std::sync::{Arc, Mutex};

use mock::{Compile, PROBED_DEPTHS, Vm};
use oracle::check_generated;
use phin_classpath::Jdk;
use phin_testkit::Fixture;

fn kernels(compiler: Option<(u32, Compile)>) -> Vm {
    let classes = Fixture::load("interpreter/Kernels").unwrap().classes(&Jdk::installed().pop().unwrap()).unwrap();
    Vm::new(&classes, 0, compiler)
}

#[test]
fn it_computes_what_hotspot_does_and_no_handler_grows_the_native_stack() {
    check_generated(|folder| Vm::new(folder, 0, None));
    assert_eq!(PROBED_DEPTHS.take().len(), 1);
}

#[test]
fn frames_survive_a_collection_at_every_allocation() {
    check_generated(|folder| Vm::new(folder, 1, None));
}

#[test]
fn a_hot_method_and_a_long_loop_are_each_offered_to_the_compiler_once() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&asked);
    let compile: Compile = Box::new(move |_, it| record.lock().unwrap().push((it.method, it.loop_header.is_some())));
    let mut vm = kernels(Some((50, compile)));
    let (arithmetic, fibonacci) = (vm.method("Kernels", "arithmetic"), vm.method("Kernels", "fibonacci"));
    vm.call(arithmetic, 10).unwrap();
    vm.call(fibonacci, 3).unwrap();
    assert_eq!(*asked.lock().unwrap(), []);
    vm.call(fibonacci, 20).unwrap();
    assert_eq!(*asked.lock().unwrap(), [(fibonacci, false)]);
    vm.call(arithmetic, 100_000).unwrap();
    assert_eq!(asked.lock().unwrap()[1..], [(arithmetic, false), (arithmetic, true)]);
}

#[test]
fn the_body_of_invoke_basic_can_be_translated_before_there_is_any_handle() {
    let mut vm = kernels(None);
    let invoke_basic = vm.method("Kernels", "invokeBasic");
    assert!(vm.thread.translate_ahead(invoke_basic));
}

#[test]
fn a_stack_overflow_is_an_exception_that_can_be_caught() {
    let mut vm = kernels(None);
    let (bottomless, recovers) = (vm.method("Kernels", "bottomless"), vm.method("Kernels", "recovers"));
    assert_eq!(vm.call(bottomless, 0), Err("java.lang.StackOverflowError".into()));
    assert_eq!(vm.call(recovers, 20), Ok(6765));
}
