//! JVMS 5.4.3: resolving symbolic references.

use phin_classfile::MemberKind;
use phin_linker::InvokeKind::{Interface, Special, Static, Virtual};
use phin_linker::{
    FieldUse, Lookup, check_instantiable, find_field, find_method, resolve_class, resolve_field, resolve_method,
};

use crate::spec::class;
use crate::world::{World, shown, signature};

fn library(release: u16) -> World {
    World::of_release(
        release,
        [
            class("interface Face")
                .field("public static final here:I")
                .method("public static helper()V")
                .method("public inherited()V"),
            class("interface Sub implements Face"),
            class("abstract Base").field("static here:I").field("static deep:I").method("<init>(I)V"),
            class("Lib extends Base implements Sub").method("static sm()V").method("im()V"),
        ],
    )
}

#[test]
fn fields_are_sought_in_interfaces_before_the_superclass() {
    let mut world = library(17);
    for (reference, holder) in [("Lib.here:I", "Face"), ("Lib.deep:I", "Base")] {
        let lookup = world.lookup("Lib", reference);
        assert_eq!(find_field(&mut world, lookup).unwrap().holder(), world.get(holder));
    }
}

#[test]
fn a_missing_field_is_worded_as_each_release_does() {
    for (release, message) in [(17, "here"), (21, "Class Lib does not have member field 'long[] here'")] {
        let mut world = library(release);
        let lookup = world.lookup("Lib", "Lib.here:[J");
        assert_eq!(shown(find_field(&mut world, lookup).unwrap_err()), format!("NoSuchFieldError: {message}"));
    }
}

#[test]
fn each_call_instruction_has_its_own_checks() {
    let mut world = library(17);
    for (kind, reference, expected) in [
        (Static, "Lib.helper()V", "NoSuchMethodError: 'void Lib.helper()'"),
        (Interface, "Face.clone()V", "NoSuchMethodError: 'void Face.clone()'"),
        (Special, "Lib.<init>(I)V", "NoSuchMethodError: Lib: method 'void <init>(int)' not found"),
        (Static, "Lib.im()V", "Expected static method 'void Lib.im()'"),
        (Virtual, "Lib.sm()V", "Expecting non-static method 'void Lib.sm()'"),
        (Interface, "Face.helper()V", "Expected instance not static method 'void Face.helper()'"),
        (Virtual, "Face.inherited()V", "Found interface Face, but class was expected"),
        (Interface, "Lib.im()V", "Found class Lib, but interface was expected"),
        (Special, "Face.inherited()V", "'void Face.inherited()', is in an indirect superinterface of Lib"),
    ] {
        let error = world.call("Lib", kind, reference).err().unwrap();
        assert!(error.ends_with(expected), "{reference}: {error}");
    }
    assert_eq!(
        world.call("Lib", Interface, "Face.toString()V").unwrap().method.holder(),
        world.get("java/lang/Object")
    );
    assert!(check_instantiable(world.get("Lib")).is_ok());
    assert_eq!(shown(check_instantiable(world.get("Base")).unwrap_err()), "InstantiationError: Base");
}

#[test]
fn array_clone_and_polymorphic_methods_match_no_plain_declaration() {
    let handle =
        class("public java/lang/invoke/MethodHandle").method("public native varargs invoke([Ljava/lang/Object;)I");
    let mut world = World::new([handle, class("A")]);
    assert!(
        world
            .call("A", Virtual, "java/lang/invoke/MethodHandle.invoke(JJ)V")
            .unwrap()
            .method
            .is_signature_polymorphic()
    );
    let array = world.array(world.get("A"));
    let clone = Lookup { accessor: Some(world.get("A")), ..Lookup::new(array, signature("clone()V")) };
    assert!(find_method(&mut world, clone, Virtual).is_ok());
}

#[test]
fn a_failed_class_constant_keeps_failing_without_asking_again() {
    let mut user = class("User");
    let index = user.file.pool.class("Late");
    let mut world = World::new([user]);
    let user = world.get("User");
    assert_eq!(shown(resolve_class(&mut world, user, index).unwrap_err()), "NoClassDefFoundError: Late");
    world.add(&class("Late")).unwrap();
    assert_eq!(shown(resolve_class(&mut world, user, index).unwrap_err()), "NoClassDefFoundError: Late");
    assert_eq!((world.requests, user.resolved_class(index)), (1, None));
}

#[test]
fn a_resolved_method_constant_is_still_checked_for_each_instruction() {
    let (mut world, mut user) = (library(17), class("User"));
    let index = user.file.pool.member(MemberKind::Method, "Lib", "sm", "()V");
    let user = world.add(&user).unwrap();
    assert!(user.resolved_method(index, Static).is_none());
    let method = resolve_method(&mut world, user, index, Static).unwrap().method;
    assert_eq!(user.resolved_method(index, Static).unwrap().method, method);
    assert!(
        user.resolved_method(index, Virtual).is_none() && resolve_method(&mut world, user, index, Virtual).is_err()
    );
}

#[test]
fn a_final_field_is_written_only_by_its_initializer_since_version_53() {
    for (major, is_allowed) in [(52, true), (53, false)] {
        let mut spec = class("A").field("static final x:I").method("static <clinit>()V").method("m()V");
        spec.file.version.major = major;
        let index = spec.file.pool.member(MemberKind::Field, "A", "x", "I");
        let mut world = World::new([spec]);
        let [initializer, other] = [0, 1].map(|at| world.get("A").method_at(at).unwrap());
        assert!(resolve_field(&mut world, initializer, index, FieldUse::PutStatic).is_ok());
        assert_eq!(resolve_field(&mut world, other, index, FieldUse::PutStatic).is_ok(), is_allowed);
        assert!(other.resolved_field(index, FieldUse::GetStatic).is_some());
        let error = shown(resolve_field(&mut world, other, index, FieldUse::GetField).unwrap_err());
        assert_eq!(error, "IncompatibleClassChangeError: Expected non-static field A.x");
    }
}
