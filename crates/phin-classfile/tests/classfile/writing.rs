use phin_classfile::write::{Assembler, Class, Pool, WriteError};
use phin_classfile::{Bci, ClassFile, Constant, Instruction, Opcode};

use crate::sample;

#[test]
fn a_parsed_class_equals_the_one_that_was_written() {
    let class = sample::rich();
    assert_eq!(Class::from(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap()), class);
}

#[test]
fn a_nan_keeps_its_bits() {
    let mut class = sample::empty();
    let index = class.pool.add(Constant::Float(f32::from_bits(0x7fa0_0001)));
    let copy = Class::from(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap());
    assert_eq!(copy.pool.get(index).unwrap().contents, [0x7f, 0xa0, 0, 1]);
}

#[test]
fn the_pool_shares_its_constants_even_after_one_changes() {
    let mut class = sample::empty();
    assert_eq!(class.pool.class("p/A"), class.this_class);
    let name = class.pool.utf8("p/A");
    class.pool.get_mut(name).unwrap().contents = "p/Renamed".into();
    assert_eq!(class.pool.class("p/Renamed"), class.this_class);
    assert_ne!(class.pool.utf8("p/A"), name);
}

#[test]
fn what_outgrows_the_format_is_reported() {
    let mut class = sample::empty();
    class.pool.utf8(&"a".repeat(1 << 16));
    assert_eq!(class.to_bytes(), Err(WriteError::TooMany("bytes in a text")));
    (0..1 << 16).for_each(|number| _ = class.pool.add(Constant::Integer(number)));
    assert_eq!(class.to_bytes(), Err(WriteError::TooMany("constants")));
}

#[test]
fn a_branch_must_reach_its_label() {
    let assemble = |opcode, gap: Option<usize>| {
        let mut pool = Pool::default();
        let mut code = Assembler::new(&mut pool);
        let label = code.label();
        code.branch(opcode, label);
        if let Some(gap) = gap {
            code.raw(&vec![0; gap]).bind(label).push(Instruction::Nop);
        }
        code.finish(0, 0).map(|code| code.bytes[..5].to_vec())
    };
    assert_eq!(assemble(Opcode::GOTO_W, Some(40_000)), Ok(vec![0xc8, 0, 0, 0x9c, 0x45]));
    assert_eq!(assemble(Opcode::GOTO, Some(40_000)), Err(WriteError::Unencodable(Bci(0))));
    assert_eq!(assemble(Opcode::GOTO, None), Err(WriteError::UnboundLabel));
}
