//! Which classes verification asks for. A class loader sees this, and a missing class makes it an error.

use phin_classfile::instruction::{InvokeKind, Kind};
use phin_classfile::{ClassFile, Instruction as I, Local, MemberKind, Release};
use phin_verifier::{Failure, Verifier};

use crate::library::Library;
use crate::small::{Outcome, RETURN, class, method, others, straight, verify};

fn returning(types: &str) -> Outcome {
    straight(61, &format!("m{types}"), &[I::Load(Kind::Reference, Local(0)), I::Return(Some(Kind::Reference))])
}

#[test]
fn equal_names_and_object_need_no_class() {
    for types in ["(LAbsent;)LAbsent;", "(LAbsent;)Ljava/lang/Object;", "([[LAbsent;)[Ljava/lang/Object;"] {
        let outcome = returning(types);
        assert_eq!((outcome.brief().as_str(), outcome.loads.len()), ("ok", 0), "{types}");
    }
}

#[test]
fn the_target_is_loaded_first_and_an_interface_ends_the_question() {
    assert_eq!(returning("(Lq/Left;)Lq/Base;").loads, ["q/Base", "q/Left"]);
    assert_eq!(returning("(LAbsent;)Lq/Face;").brief(), "ok");
    assert_eq!(returning("(LAbsent;)Lq/Base;").brief(), "no Absent");
    assert_eq!(returning("([I)Lq/Face;").brief(), "Bad return type");
}

#[test]
fn arguments_are_compared_last_first_by_checking_and_first_first_by_inference() {
    let loads = |major| {
        let outcome = verify(major, "m(Lq/Left;Lq/Right;)V", |code| {
            code.push(I::Load(Kind::Reference, Local(0))).push(I::Load(Kind::Reference, Local(1)));
            method(code, InvokeKind::Static, "Absent", "take", "(Lq/Base;Lq/Base;)V");
            code.push(RETURN);
        });
        outcome.loads
    };
    assert_eq!(loads(61), ["q/Base", "q/Right", "q/Left"]);
    assert_eq!(loads(49), ["q/Base", "q/Left", "q/Right"]);
}

#[test]
fn a_catch_type_is_needed_even_if_nothing_can_throw_it() {
    let outcome = verify(61, "m()V", |code| {
        let (start, end, caught) = (code.label(), code.label(), code.pool.class("Absent"));
        code.bind(start).push(RETURN).bind(end).push(I::Throw).handler(start, end, end, Some(caught));
    });
    assert_eq!(outcome.loads, ["java/lang/Throwable", "Absent"]);
    assert_eq!(outcome.brief(), "no Absent");
}

#[test]
fn a_hidden_class_is_not_the_class_that_its_name_means_in_a_descriptor() {
    let others = others();
    let library = Library::new(others.iter().map(Vec::as_slice));
    for major in [49, 61] {
        let bytes = class(major, "m(Lp/A;)V", 1, |code| {
            let field = code.pool.member(MemberKind::Field, "p/A", "own", "I");
            code.push(I::Load(Kind::Reference, Local(0))).push(I::GetField(field)).push(RETURN);
        });
        let class = ClassFile::parse(&bytes).unwrap();
        let outcomes = [false, true].map(|is_hidden| {
            let mut hierarchy = library.around(&class);
            hierarchy.is_hidden = is_hidden;
            Verifier::new(Release::LATEST).verify(&class, &mut hierarchy)
        });
        assert_eq!(outcomes, [Ok(()), Err(Failure::Hierarchy("p/A".into()))]);
    }
}
