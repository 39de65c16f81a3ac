//! JVMS 5.4 and 5.5: linking and initialization.

use std::sync::Arc;

use phin_classfile::Opcode;
use phin_linker::{Cause, Phase, Reason, ThreadId};
use phin_loader::Readiness;

use crate::spec::{Spec, class};
use crate::vm::{Class, Loader, Thread, Vm};

fn logging(header: &str) -> Spec {
    class(header).method("static <clinit>()V")
}

fn on_initialize(
    vm: &Vm,
    loader: Loader,
    name: &str,
    action: impl Fn(&mut Thread<'_>) -> Result<(), String> + Send + Sync + 'static,
) -> Class {
    let class = vm.thread(1).load(loader, name).unwrap();
    *class.attachment.action.lock().unwrap() = Some(Arc::new(action));
    class
}

#[test]
fn the_superclass_comes_first_then_interfaces_with_defaults_from_the_top() {
    let vm = Vm::new();
    let with_default = |header| logging(header).method("public m()V");
    let interfaces = [
        with_default("interface Top"),
        logging("interface Plain implements Top"),
        with_default("interface Low implements Plain"),
    ];
    let loader =
        vm.loader("one", None, interfaces.into_iter().chain([logging("B"), logging("A extends B implements Low")]));
    let mut thread = vm.thread(1);
    assert_eq!(thread.initialize(loader, "A"), Ok(Readiness::Initialized));
    assert_eq!(vm.logged("run"), "B, Top, Low, A");
    let [a, b, plain] = ["A", "B", "Plain"].map(|name| thread.load(loader, name).unwrap());
    assert_eq!((b.provenance().initialized, plain.phase()), (Some(Cause::by(Reason::Supertype, a)), Phase::Linked));
}

#[test]
fn verification_loads_what_it_compares_and_fails_subclasses_too_each_time() {
    let vm = Vm::new();
    let passes_on = class("B").method_with("static m(LFound;)LWanted;", vec![Opcode::ALOAD_0.0, Opcode::ARETURN.0]);
    let loader = vm.loader("one", None, [passes_on, class("A extends B"), class("Found"), class("Wanted")]);
    vm.thread(1).load(loader, "A").unwrap();
    vm.logged("");
    for asked in ["Wanted, Found", ""] {
        assert!(vm.thread(1).initialize(loader, "A").unwrap_err().starts_with("VerifyError: Bad return type"));
        assert_eq!(vm.logged("asked"), asked);
    }
    assert_eq!(vm.thread(1).load(loader, "A").unwrap().phase(), Phase::Loaded);
}

#[test]
fn an_interface_does_not_initialize_its_superinterfaces() {
    let vm = Vm::new();
    let loader =
        vm.loader("one", None, [logging("interface I").method("public m()V"), logging("interface J implements I")]);
    vm.thread(1).initialize(loader, "J").unwrap();
    assert_eq!(vm.logged("run"), "J");
}

#[test]
fn a_superclass_sees_its_subclass_prepared_and_in_progress() {
    let vm = Vm::new();
    let loader = vm.loader("one", None, [logging("B"), logging("A extends B")]);
    on_initialize(&vm, loader, "B", move |thread| {
        assert_eq!(thread.vm.logged("prepare"), "A, B, java/lang/Object");
        assert_eq!(thread.initialize(loader, "A"), Ok(Readiness::InProgress));
        Ok(())
    });
    assert_eq!(vm.thread(1).initialize(loader, "A"), Ok(Readiness::Initialized));
}

#[test]
fn a_failure_is_wrapped_once_and_remembered_with_its_cause() {
    let vm = Vm::new();
    let loader = vm.loader("one", None, [logging("B"), logging("A extends B"), logging("C")]);
    on_initialize(&vm, loader, "B", |_| Err("ArithmeticException".into()));
    on_initialize(&vm, loader, "C", |_| Err("OutOfMemoryError".into()));
    let failure = |name| vm.thread(1).initialize(loader, name).unwrap_err();
    assert_eq!(failure("A"), "ExceptionInInitializerError < ArithmeticException");
    assert_eq!(failure("B"), "NoClassDefFoundError: Could not initialize class B < ArithmeticException");
    assert!(
        failure("A").starts_with("NoClassDefFoundError: Could not initialize class A < ExceptionInInitializerError")
    );
    assert_eq!((failure("C"), vm.logged("run")), ("OutOfMemoryError".into(), "B, C".into()));
}

#[test]
fn a_second_thread_waits_and_can_be_seen_waiting() {
    let vm = Vm::new();
    let loader = vm.loader("one", None, [logging("A")]);
    let a = on_initialize(&vm, loader, "A", |thread| {
        let wait = std::iter::repeat_with(|| thread.vm.registry.initialization_waits().pop()).flatten().next().unwrap();
        assert_eq!((wait.thread, wait.class.initializer()), (ThreadId(2), Some(ThreadId(1))));
        Ok(())
    });
    std::thread::scope(|scope| {
        scope.spawn(|| vm.thread(1).initialize(loader, "A").unwrap());
        while a.initializer().is_none() {
            std::thread::yield_now();
        }
        assert_eq!(vm.thread(2).initialize(loader, "A"), Ok(Readiness::Initialized));
    });
    assert!(vm.registry.initialization_waits().is_empty());
}

#[test]
fn racing_threads_run_each_initializer_once() {
    let vm = &Vm::new();
    let loader = vm.loader("one", None, (0..2000).map(|n| logging(&format!("C{n}"))));
    std::thread::scope(|scope| {
        for id in 1..=16 {
            scope.spawn(move || {
                (0..2000).for_each(|n| {
                    assert_eq!(vm.thread(id).initialize(loader, &format!("C{n}")), Ok(Readiness::Initialized))
                })
            });
        }
    });
    assert_eq!(vm.logged("run").split(", ").count(), 2000);
}

#[test]
fn a_deep_hierarchy_links_and_initializes_on_a_small_stack() {
    let vm = Vm::new();
    let loader =
        vm.loader("one", None, (1..=1000).map(|n| logging(&format!("C{n} extends C{}", n - 1))).chain([class("C0")]));
    (0..=1000).for_each(|n| _ = vm.thread(1).load(loader, &format!("C{n}")).unwrap());
    std::thread::scope(|scope| {
        let small = std::thread::Builder::new().stack_size(128 << 10);
        small.spawn_scoped(scope, || vm.thread(1).initialize(loader, "C1000").unwrap()).unwrap();
    });
    assert!(vm.logged("run").starts_with("C1, C2, C3"));
}
