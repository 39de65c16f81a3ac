//! JLS 12.7: unloading.

use std::sync::Arc;

use phin_classfile::Release;
use phin_linker::{Arena, Hidden};
use phin_loader::{Config, Definition, Event, scoped};

use crate::constraints::{call_take, rivals};
use crate::spec::class;
use crate::vm::{Mock, Vm};

/// Unloads `dead`, which the test does not use again, and gives the names of its classes up to any suffix.
fn unload(vm: &Vm, dead: Arena<Mock>) -> Vec<String> {
    let mut names = Vec::new();
    let listen = |event: Event<'_, Mock>| {
        if let Event::Unloaded { class } = event {
            names.extend(class.java_name().split('/').next().map(str::to_owned));
        }
    };
    // SAFETY: each test drops its pointers into the arena, and nothing alive depends on it.
    unsafe { vm.registry.unload(|arena| arena == dead, listen) };
    names
}

#[test]
fn a_weak_hidden_class_goes_alone_or_with_its_loader_and_takes_its_attachment() {
    let vm = Vm::new();
    let (loader, mut thread) = (vm.loader("one", None, [class("A")]), vm.thread(1));
    let token = Arc::new(());
    let held = Arc::clone(&token);
    *thread.load(loader, "[LA;").unwrap().attachment.action.lock().unwrap() =
        Some(Arc::new(move |_| Err(format!("{held:?}"))));
    let [first, _] = ["First", "Second"].map(|name| {
        let hidden = Some(Hidden { nest_host: None, strong: false, is_unchecked: false });
        thread.define(&class(name), Definition { hidden, ..Definition::new(loader, None) }).unwrap()
    });
    assert_eq!(unload(&vm, first.arena()), ["First"]);
    assert_eq!(unload(&vm, loader.arena()), ["A", "[LA;", "Second"]);
    assert_eq!((Arc::strong_count(&token), vm.registry.arenas().len()), (1, 1));
    assert!(unload(&vm, vm.registry.boot().arena()).is_empty());
}

#[test]
fn a_dead_loaders_class_no_longer_binds_the_living() {
    let vm = Vm::new();
    let (library, user) = rivals(&vm, class("Main"));
    call_take(&vm, user).unwrap();
    vm.thread(1).load(user, "Token").unwrap();
    assert!(vm.thread(1).load(library, "Token").is_err());
    unload(&vm, user.arena());
    assert!(vm.thread(1).load(library, "Token").is_ok());
}

#[test]
fn a_scoped_registry_returns_what_was_copied_out_of_it() {
    assert_eq!(scoped(Config::new(Release(25)), |registry| registry.primitive(None).java_name()), "void");
}
