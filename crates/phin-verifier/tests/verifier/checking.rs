use phin_classfile::attribute::VerificationType as V;
use phin_classfile::instruction::{BinaryOp, InvokeKind, Kind, StackOp};
use phin_classfile::write::{Class, Contents};
use phin_classfile::{Bci, ClassFile, Instruction as I, Local, MemberKind, Opcode, Release};
use phin_verifier::{Failure, SlotType};

use crate::small::{POP, RETURN, class, method, straight, verify, verify_bytes};

const THIS: I<'_> = I::Load(Kind::Reference, Local(0));

#[test]
fn a_fault_names_its_place_and_the_types_that_do_not_fit() {
    let outcome = straight(61, "m(Lq/Left;)Lq/Right;", &[THIS, I::Return(Some(Kind::Reference))]);
    let Err(Failure::Fault(fault)) = outcome.result else { panic!("{:?}", outcome.result) };
    assert_eq!((fault.java_class(), fault.bci()), ("java/lang/VerifyError", Some(Bci(1))));
    assert_eq!(
        format!("{fault:#}"),
        "Bad return type\nException Details:\n  Location:\n    p/A.m(Lq/Left;)Lq/Right; @1: areturn\n  \
         Reason:\n    Type 'q/Left' is not assignable to 'q/Right'\n"
    );
}

#[test]
fn a_long_cannot_be_split() {
    let overwritten = [I::Long(0), I::Store(Kind::Long, Local(0)), I::Null, I::Store(Kind::Reference, Local(1))];
    let reloaded = [&overwritten[..], &[I::Load(Kind::Long, Local(0))]].concat();
    assert_eq!(straight(61, "m()V", &reloaded).brief(), "Bad local variable type");
    assert_eq!(straight(61, "m()V", &[I::Long(0), POP]).brief(), "Bad type on operand stack");
    assert_eq!(
        straight(61, "m()V", &[I::Long(0), I::Int(0), I::Stack(StackOp::Pop2)]).brief(),
        "Bad type on operand stack"
    );
    assert_eq!(
        straight(61, "m()V", &[I::Int(0), I::Binary(Kind::Long, BinaryOp::Add)]).brief(),
        "Operand stack underflow"
    );
}

#[test]
fn the_trace_has_the_types_before_each_instruction() {
    let outcome = straight(61, "m([[J)V", &[I::Long(0), THIS, I::Stack(StackOp::DupX2), RETURN]);
    let array = || SlotType::Reference("[[J".into());
    assert_eq!(outcome.frames.iter().map(|frame| frame.bci.0).collect::<Vec<_>>(), [0, 1, 2, 3]);
    assert_eq!(outcome.frames[3].stack, [array(), SlotType::Long, SlotType::SecondHalf, array()]);
    assert_eq!(outcome.frames[3].locals, [array()]);
}

#[test]
fn a_handler_sees_every_type_that_a_local_has_in_its_range() {
    let with_range = |covers_return: bool| {
        let outcome = verify(61, "m(I)V", |code| {
            let [start, middle, handler] = [(); 3].map(|()| code.label());
            let throwable = V::Object(code.pool.class("java/lang/Throwable"));
            code.bind(start).push(I::Null).push(I::Store(Kind::Reference, Local(0))).bind(middle).push(RETURN);
            code.bind(handler).frame(&[V::Integer], &[throwable]).push(I::Throw);
            code.handler(start, if covers_return { handler } else { middle }, handler, None);
        });
        outcome.brief()
    };
    assert_eq!(
        [with_range(false), with_range(true)],
        ["ok", "Stack map does not match the one at exception handler 3"]
    );
}

#[test]
fn a_constructor_may_set_only_its_own_fields_before_it_calls_another() {
    for major in [49, 61] {
        let setting = |owner, name| {
            let outcome = verify(major, "<init>()V", |code| {
                let field = code.pool.member(MemberKind::Field, owner, name, "I");
                code.push(THIS).push(I::Int(1)).push(I::PutField(field)).push(THIS);
                method(code, InvokeKind::Special, "q/Base", "<init>", "()V");
                code.push(RETURN);
            });
            outcome.result.is_ok()
        };
        assert_eq!(
            [setting("p/A", "own"), setting("p/A", "guarded"), setting("q/Base", "guarded")],
            [true, false, false]
        );
        assert!(straight(major, "<init>()V", &[RETURN]).brief().starts_with("Constructor must call super() or this()"));
    }
}

#[test]
fn a_protected_field_of_another_package_is_reached_only_through_the_current_class() {
    for major in [49, 61] {
        let through = |header| {
            let outcome = verify(major, header, |code| {
                let field = code.pool.member(MemberKind::Field, "q/Base", "guarded", "I");
                code.push(THIS).push(I::GetField(field)).push(RETURN);
            });
            outcome.brief()
        };
        assert_eq!(through("m(Lp/A;)V"), "ok");
        assert!(through("m(Lq/Left;)V").starts_with("Bad access to protected data"));
    }
}

#[test]
fn only_an_array_may_be_cloned_through_object() {
    for major in [49, 61] {
        let clones = |header| {
            let outcome = verify(major, header, |code| {
                method(code.push(THIS), InvokeKind::Virtual, "java/lang/Object", "clone", "()Ljava/lang/Object;");
                code.push(RETURN);
            });
            outcome.result.is_ok()
        };
        assert_eq!([clones("m([I)V"), clones("m(Lq/Left;)V")], [true, false]);
    }
}

/// A method that branches, with these bytes for its stack map.
fn with_stack_map(major: u16, release: u16, table: &[u8]) -> Result<(), (&'static str, String)> {
    let bytes = class(major, "m()V", 1, |code| {
        let next = code.label();
        code.branch(Opcode::GOTO, next).bind(next).frame(&[], &[]).push(RETURN);
    });
    let mut class = Class::from(&ClassFile::parse(&bytes).unwrap());
    class.methods[0].code_mut().unwrap().attributes[0].contents = Contents::Bytes(table.into());
    verify_bytes(&class.to_bytes().unwrap(), Release(release), false).result.map_err(|failure| match failure {
        Failure::Fault(fault) => (fault.java_class().trim_start_matches("java/lang/"), fault.to_string()),
        Failure::Hierarchy(name) => panic!("{name}"),
    })
}

#[test]
fn a_malformed_stack_map_is_a_format_error() {
    let error = |message: &str| Err(("ClassFormatError", format!("StackMapTable format error: {message}")));
    assert_eq!(with_stack_map(61, 25, &[0, 1, 3]), Ok(()));
    assert_eq!(with_stack_map(61, 25, &[0, 1, 200, 0, 3]), error("reserved frame type"));
    assert_eq!(with_stack_map(61, 25, &[0, 1, 250, 0, 3]), error("bad type array size in method 'void p.A.m()'"));
    assert_eq!(with_stack_map(61, 25, &[0, 2, 3]), error("wrong attribute size"));
    assert_eq!(with_stack_map(61, 17, &[0, 2, 3]), error("access beyond the end of attribute"));
    assert_eq!(with_stack_map(61, 17, &[0, 0, 3]), error("wrong attribute size"));
    assert_eq!(with_stack_map(61, 25, &[0, 0, 3]).unwrap_err().0, "VerifyError");
}

#[test]
fn version_50_falls_back_to_inference_unless_its_stack_map_is_unreadable() {
    assert_eq!(with_stack_map(50, 25, &[0, 0]), Ok(()));
    assert_eq!(with_stack_map(50, 25, &[0, 1, 255, 0, 3, 0, 2, 1, 1, 0, 1, 99]), Ok(()));
    assert_eq!(with_stack_map(50, 25, &[0, 1, 67, 99]).unwrap_err().0, "ClassFormatError");
    assert_eq!(with_stack_map(51, 25, &[0, 0]).unwrap_err().1, "Expecting a stackmap frame at branch target 3");
}
