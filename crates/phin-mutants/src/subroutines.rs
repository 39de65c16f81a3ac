//! Random methods with `jsr` and `ret`, which no class of a current JDK has.
//!
//! A method is a few blocks of statements, each of which leaves the stack empty. Whether it verifies depends on
//! which types reach which locals, and so on the merging of paths and subroutines.

use fastrand::Rng;
use phin_classfile::instruction::{InvokeKind, Kind, StackOp};
use phin_classfile::write::{Assembler, Class, Label};
use phin_classfile::{Instruction as I, Local, MemberKind, MethodFlags, Opcode};

use crate::code::{change_handler, replace_opcode};

const CLASSES: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Number",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Cloneable",
    "java/lang/Runnable",
    "[Ljava/lang/Integer;",
    "[[I",
];

/// The parameters fill the first locals, and each subroutine keeps its return address in one after those.
const DESCRIPTOR: &str = "(Ljava/lang/Integer;Ljava/lang/Long;I)V";
const VARIABLES: u16 = 4;
const SUBROUTINES: u16 = 2;

pub fn graft(class: &mut Class, rng: &mut Rng) -> Option<()> {
    (!class.version.since(7)).then_some(())?;
    let mut code = Assembler::new(&mut class.pool);
    let entries: Vec<_> = (0..SUBROUTINES).map(|_| code.label()).collect();
    let [start, end, handler] = [(); 3].map(|()| code.label());
    statements(code.bind(start), &entries, rng)?;
    statements(code.push(I::Nop).bind(end), &entries, rng)?;
    code.push(I::Return(None)).handler(start, end, handler, None);
    statements(code.bind(handler).push(I::Stack(StackOp::Pop)), &entries, rng)?;
    code.push(I::Return(None));
    for (position, address) in (VARIABLES..VARIABLES + SUBROUTINES).enumerate() {
        code.bind(entries[position]).push(I::Store(Kind::Reference, Local(address)));
        statements(&mut code, &entries[position + usize::from(rng.u8(..10) > 0)..], rng)?;
        code.push(I::Ret(Local(if rng.u8(..10) > 0 { address } else { VARIABLES })));
    }
    let mut code = code.finish(4, VARIABLES + SUBROUTINES).ok()?;
    match rng.u8(..8) {
        0 => replace_opcode(&mut code, rng)?,
        1 => change_handler(&mut code, &class.pool, rng)?,
        _ => {}
    }
    class.add_method(MethodFlags::STATIC, "grafted", DESCRIPTOR, Some(code));
    Some(())
}

fn statements(code: &mut Assembler<'_>, callable: &[Label], rng: &mut Rng) -> Option<()> {
    let top = code.label();
    code.bind(top);
    (0..rng.u8(..4)).try_for_each(|_| statement(code, top, callable, rng))
}

fn statement(code: &mut Assembler<'_>, top: Label, callable: &[Label], rng: &mut Rng) -> Option<()> {
    let (local, class) = (Local(rng.choice([0, 0, 1, 1, 2, 3])?), rng.choice(CLASSES)?);
    match rng.u8(..14) {
        0..=2 => {
            let class = code.pool.class(class);
            code.push(I::Null).push(I::CheckCast(class)).push(I::Store(Kind::Reference, local))
        }
        3 => code.push(I::Long(0)).push(I::Store(Kind::Long, local)),
        4 => code.push(I::Load(Kind::Int, Local(2))).push(I::Stack(StackOp::Pop)),
        5 | 6 => {
            let descriptor = if class.starts_with('[') { class.into() } else { format!("L{class};") };
            let sink = code.pool.member(MemberKind::Field, CLASSES[0], "sink", &descriptor);
            code.push(I::Load(Kind::Reference, local)).push(I::PutStatic(sink))
        }
        7 => {
            let constructor = code.pool.member(MemberKind::Method, CLASSES[0], "<init>", "()V");
            let object = code.pool.class(CLASSES[0]);
            code.push(I::New(object)).push(I::Store(Kind::Reference, local));
            statements(code, callable, rng)?;
            code.push(I::Load(Kind::Reference, local)).push(I::Invoke(InvokeKind::Special, constructor))
        }
        8 => code.push(I::Int(0)).branch(Opcode::IFEQ, top),
        9 | 10 => {
            let after = code.label();
            statements(code.push(I::Int(0)).branch(Opcode::IFEQ, after), callable, rng)?;
            code.bind(after)
        }
        _ => match rng.choice(callable) {
            Some(&entry) => code.branch(Opcode::JSR, entry),
            None => code.push(I::Nop),
        },
    };
    Some(())
}
