use phin_classfile::instruction::{BinaryOp, Kind};
use phin_classfile::write::Assembler;
use phin_classfile::{Instruction as I, Local, Opcode};
use phin_verifier::SlotType;

use crate::small::{POP, RETURN, straight, verify};

const SAVE: I<'_> = I::Store(Kind::Reference, Local(3));
const RET: I<'_> = I::Ret(Local(3));

#[test]
fn paths_merge_to_the_nearest_common_supertype() {
    let merged = |first: &str, second: &str| {
        let outcome = verify(49, &format!("m({first}{second}I)V"), |code| {
            let (load, join) = (|local| I::Load(Kind::Reference, Local(local)), code.label());
            code.push(load(0)).push(I::Load(Kind::Int, Local(2))).branch(Opcode::IFEQ, join);
            code.push(POP).push(load(1)).bind(join).push(RETURN);
        });
        outcome.frames.last().unwrap().stack[0].to_string()
    };
    assert_eq!(merged("Lq/Left;", "Lq/Right;"), "q/Base");
    assert_eq!(merged("[Lq/Left;", "[Lq/Right;"), "[Lq/Base;");
    assert_eq!(merged("[[I", "[Lq/Left;"), "[Ljava/lang/Object;");
    assert_eq!(merged("[I", "[J"), "java/lang/Object");
    assert_eq!(merged("Lq/Left;", "Lq/Face;"), "java/lang/Object");
}

#[test]
fn dead_code_is_not_typed_but_must_have_legal_operands() {
    assert_eq!(straight(49, "m()V", &[RETURN, I::Binary(Kind::Int, BinaryOp::Add)]).brief(), "ok");
    assert_eq!(straight(49, "m()V", &[RETURN, I::Load(Kind::Long, Local(3))]).brief(), "Illegal local variable number");
}

/// Calls one subroutine with an `int` in local 0 and again with `null`, and uses the local after each.
fn call_twice(code: &mut Assembler<'_>, subroutine: &[I<'_>]) {
    let entry = code.label();
    for (value, kind) in [(I::Int(0), Kind::Int), (I::Null, Kind::Reference)] {
        code.push(value)
            .push(I::Store(kind, Local(0)))
            .branch(Opcode::JSR, entry)
            .push(I::Load(kind, Local(0)))
            .push(POP);
    }
    code.push(RETURN).bind(entry);
    subroutine.iter().for_each(|&instruction| _ = code.push(instruction));
}

#[test]
fn a_subroutine_keeps_the_types_of_the_locals_that_it_leaves_alone() {
    let outcome = verify(49, "m()V", |code| call_twice(code, &[SAVE, RET]));
    assert_eq!(outcome.brief(), "ok");
    assert!(matches!(outcome.frames.last().unwrap().locals[..], [SlotType::Top, .., SlotType::ReturnAddress(_)]));
    let overwriting = [SAVE, I::Float(0.0), I::Store(Kind::Float, Local(0)), RET];
    assert_eq!(verify(49, "m()V", |code| call_twice(code, &overwriting)).brief(), "Register 0 contains wrong type");
}

#[test]
fn subroutines_ended_with_version_50() {
    let outcomes = [50, 51].map(|major| verify(major, "m()V", |code| call_twice(code, &[SAVE, RET])).brief());
    assert_eq!(outcomes, ["ok", "Bad instruction: a8"]);
}

#[test]
fn a_return_address_is_good_for_one_ret_and_nothing_else() {
    let inside = |subroutine: &[I<'_>]| verify(49, "m()V", |code| call_twice(code, subroutine)).brief();
    assert_eq!(inside(&[SAVE, I::Load(Kind::Reference, Local(3))]), "Cannot load return address from register 3");
    assert_eq!(inside(&[POP, I::Ret(Local(0))]), "Register 0 contains wrong type");
    let again = verify(49, "m()V", |code| {
        let entry = code.label();
        code.branch(Opcode::JSR, entry).push(RET).bind(entry).push(SAVE).push(RET);
    });
    assert_eq!(again.brief(), "Multiple returns to single jsr");
    let recursive = verify(49, "m()V", |code| {
        let entry = code.label();
        code.branch(Opcode::JSR, entry).push(RETURN).bind(entry).push(SAVE).branch(Opcode::JSR, entry).push(RET);
    });
    assert_eq!(recursive.brief(), "Recursive call to jsr entry");
}
