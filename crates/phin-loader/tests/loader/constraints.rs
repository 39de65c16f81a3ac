//! JVMS 5.3.4: loader constraints.

use phin_linker::{InvokeKind, Lookup, Signature};

use crate::spec::{Spec, class};
use crate::vm::{Loader, Vm, thrown};

/// A library loader, and a child with a `Token` of its own.
pub fn rivals(vm: &Vm, own: Spec) -> (Loader, Loader) {
    let face = class("public interface Face").method("public abstract take(LToken;)V");
    let library =
        vm.loader("library", None, [class("public Token"), class("public Lib").method("public take(LToken;)V"), face]);
    (library, vm.loader("user", Some(library), [class("public Token"), own]))
}

pub fn call_take(vm: &Vm, user: Loader) -> Result<(), String> {
    let mut thread = vm.thread(1);
    let (accessor, class) = (thread.load(user, "Main").ok(), thread.load(user, "Lib")?);
    let lookup = Lookup { accessor, ..Lookup::new(class, Signature::of("take", "(LToken;)V")) };
    vm.registry.find_method(&mut thread, lookup, InvokeKind::Virtual).map(drop).map_err(thrown)
}

fn load_both_tokens(vm: &Vm, (library, user): (Loader, Loader)) -> Loader {
    assert_ne!(vm.thread(1).load(library, "Token"), vm.thread(1).load(user, "Token"));
    user
}

#[test]
fn resolution_fails_if_the_loaders_already_disagree() {
    let vm = Vm::new();
    let error = call_take(&vm, load_both_tokens(&vm, rivals(&vm, class("Main")))).unwrap_err();
    assert!(
        error.starts_with("LinkageError: loader constraint violation: when resolving method 'void Lib.take(Token)'"),
        "{error}"
    );
}

#[test]
fn a_constraint_loads_nothing_and_refuses_the_second_class() {
    let vm = Vm::new();
    let (library, user) = rivals(&vm, class("Main"));
    call_take(&vm, user).unwrap();
    assert!(!vm.logged("asked").contains("Token"));
    vm.thread(1).load(library, "Token").unwrap();
    assert!(
        vm.thread(1)
            .load(user, "Token")
            .unwrap_err()
            .contains("loader user wants to load class Token. A different class")
    );
    user.attachment.own.lock().unwrap().remove("Token");
    assert_eq!(vm.thread(1).load(user, "Token").unwrap().loader(), library);
}

#[test]
fn constraints_are_transitive() {
    let vm = Vm::new();
    let (library, first) = rivals(&vm, class("Main"));
    let second = vm.loader("second", Some(library), [class("Token"), class("Main")]);
    assert!(call_take(&vm, first).and(call_take(&vm, second)).and(vm.thread(1).load(first, "Token")).is_ok());
    assert!(vm.thread(1).load(second, "Token").is_err());
}

#[test]
fn overriding_and_implementing_impose_constraints_at_link_time() {
    for (header, modifier, expected) in [
        ("Sub extends Lib", "public", Some("when selecting overriding method 'void Sub.take(Token)'")),
        ("Sub implements Face", "public", Some("in interface itable initialization for class Sub")),
        ("Sub extends Lib", "private", None),
    ] {
        let vm = Vm::new();
        let user = load_both_tokens(&vm, rivals(&vm, class(header).method(&format!("{modifier} take(LToken;)V"))));
        let error = vm.thread(1).link(user, "Sub").err();
        assert_eq!(error.map(|error| error.contains(expected.unwrap())), expected.map(|_| true), "{header}");
    }
}
