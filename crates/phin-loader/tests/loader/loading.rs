//! JVMS 5.3: loading and defining.

use phin_classfile::{BaseType, Mutf8};
use phin_linker::{Cause, Hidden, Reason};
use phin_loader::Definition;

use crate::spec::class;
use crate::vm::{Vm, thrown};

#[test]
fn interfaces_load_before_the_superclass_and_nothing_else_loads() {
    let vm = Vm::new();
    let a = class("A extends B implements I J").field("x:LUnused;");
    let loader = vm.loader("one", None, [a, class("B"), class("interface I"), class("interface J")]);
    let a = vm.thread(1).load(loader, "A").unwrap();
    assert_eq!(vm.logged("asked"), "A, I, java/lang/Object, J, B");
    assert_eq!(a.provenance().loaded, Reason::Reflection.into());
    assert_eq!(a.superclass().unwrap().provenance().loaded, Cause::by(Reason::Supertype, a));
}

#[test]
fn bad_hierarchies_fail_and_record_nothing() {
    let vm = Vm::new();
    for (specs, expected) in [
        (vec!["A extends A"], "ClassCircularityError: A"),
        (vec!["A extends B", "B extends C", "C extends A"], "ClassCircularityError: A"),
        (vec!["A extends Absent"], "NoClassDefFoundError: Absent < ClassNotFoundException: Absent"),
        (vec!["A extends I", "interface I"], "IncompatibleClassChangeError: class A has interface I as super class"),
        (
            vec!["A implements B", "B"],
            "IncompatibleClassChangeError: class A can not implement B, because it is not an",
        ),
    ] {
        let loader = vm.loader("one", None, specs.into_iter().map(class));
        let error = vm.thread(1).load(loader, "A").unwrap_err();
        assert!(error.starts_with(expected), "{error}");
        assert_eq!(loader.find_loaded(Mutf8::from_ascii("A")), None);
    }
}

#[test]
fn a_definition_needs_a_free_and_permitted_name_that_matches() {
    let vm = Vm::new();
    let loader = vm.loader("one", None, []);
    let define = |name: Option<&str>, header| {
        vm.thread(1).define(&class(header), Definition::new(loader, name.map(Mutf8::from_ascii)))
    };
    define(None, "p/A").unwrap();
    assert_eq!(
        define(None, "p/A").unwrap_err(),
        "LinkageError: loader one attempted duplicate class definition for p.A. \
         (p.A is in unnamed module of loader one, parent loader 'bootstrap')"
    );
    assert_eq!(define(Some("B"), "C").unwrap_err(), "NoClassDefFoundError: B (wrong name: C)");
    assert!(define(None, "java/x/A").unwrap_err().ends_with("tried to load prohibited package name: java.x"));
    assert!(define(None, "final interface D").unwrap_err().starts_with("ClassFormatError"));
}

#[test]
fn an_initiating_loader_is_asked_once_and_keeps_the_defining_one() {
    let vm = Vm::new();
    let parent = vm.loader("parent", None, [class("A")]);
    let child = vm.loader("child", Some(parent), []);
    assert_eq!(vm.thread(1).load(child, "A").unwrap().loader(), parent);
    assert_eq!(vm.logged("keep"), "arena of child needs arena of parent");
    vm.thread(1).load(child, "A").unwrap();
    assert_eq!(vm.logged("asked"), "");
}

#[test]
fn only_a_loader_that_is_not_parallel_capable_is_locked() {
    let vm = Vm::new();
    for (name, expected) in [("locked", "enter, exit"), ("parallel", "")] {
        vm.thread(1).load(vm.loader(name, None, []), "Absent").unwrap_err();
        assert_eq!(vm.logged("monitor"), expected);
    }
}

#[test]
fn an_array_class_belongs_to_its_elements_loader() {
    let vm = Vm::new();
    let (loader, mut thread) = (vm.loader("one", None, [class("A")]), vm.thread(1));
    let grid = thread.load(loader, "[[LA;").unwrap();
    assert_eq!((grid.loader(), grid.component(), grid.is_public()), (loader, thread.load(loader, "[LA;").ok(), false));
    assert_eq!(thread.load(loader, "[I").unwrap().element(), vm.registry.primitive(Some(BaseType::Int)));
    let deepest = thread.load(loader, &format!("{}I", "[".repeat(255))).unwrap();
    for component in [deepest, vm.registry.primitive(None)] {
        assert_eq!(thrown(vm.registry.array_of(&mut thread, component).unwrap_err()), "IllegalArgumentException");
    }
    for name in ["[V", "[LAbsent;", "[L[I;", &format!("{}I", "[".repeat(256))] {
        assert!(thread.load(loader, name).unwrap_err().starts_with(&format!("NoClassDefFoundError: {name}")));
    }
}

#[test]
fn a_hidden_class_is_found_only_by_itself_and_joins_a_nest() {
    let vm = Vm::new();
    let (loader, mut thread) = (vm.loader("one", None, [class("p/Host")]), vm.thread(1));
    let (host, spec) = (thread.load(loader, "p/Host").unwrap(), class("p/Ghost"));
    let hidden = Some(Hidden { nest_host: Some(host), strong: false, is_unchecked: false });
    let ghost = thread.define(&spec, Definition { hidden, ..Definition::new(loader, None) }).unwrap();
    assert!(ghost.java_name().starts_with("p.Ghost/0x") && ghost.arena().is_hidden());
    assert_eq!((ghost.known_nest_host(), ghost.package()), (Some(host), host.package()));
    assert_eq!(vm.registry.resolve_class(&mut thread, ghost, spec.file.this_class).ok(), Some(ghost));
    assert!(thread.load(loader, "p/Ghost").is_err());
}

#[test]
fn only_linkage_errors_stick_to_a_reference() {
    for (exception, sticks) in [
        ("ClassFormatError", true),
        ("ClassNotFoundException", true),
        ("OutOfMemoryError", false),
        ("IllegalStateException", false),
    ] {
        let (vm, mut user) = (Vm::new(), class("User"));
        let index = user.file.pool.class("B");
        let (loader, mut thread) = (vm.loader("one", None, [user, class("B")]), vm.thread(1));
        let user = thread.load(loader, "User").unwrap();
        loader.attachment.throws.lock().unwrap().insert("B".into(), exception.into());
        assert!(thrown(vm.registry.resolve_class(&mut thread, user, index).unwrap_err()).ends_with(exception));
        loader.attachment.throws.lock().unwrap().clear();
        assert_eq!(vm.registry.resolve_class(&mut thread, user, index).is_err(), sticks, "{exception}");
    }
}
