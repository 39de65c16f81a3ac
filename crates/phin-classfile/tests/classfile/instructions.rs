use phin_classfile::instruction::{BinaryOp, Condition, Kind, Relation, decode};
use phin_classfile::write::{Assembler, Pool};
use phin_classfile::{BaseType, Bci, ErrorKind, Instruction, Local, Opcode};

use crate::sample::words;

fn first(code: &[u8]) -> Instruction<'_> {
    decode(code, Bci(0)).unwrap().instruction
}

#[test]
fn the_short_plain_and_wide_forms_of_a_load_decode_alike() {
    let forms: [&[u8]; 3] = [&[0x28], &[0x18, 2], &[0xc4, 0x18, 0, 2]];
    assert_eq!(forms.map(first), [Instruction::Load(Kind::Double, Local(2)); 3]);
}

#[test]
fn operands_are_signed_where_the_specification_says() {
    assert_eq!(first(&[0x10, 0xff]), Instruction::Int(-1));
    assert_eq!(first(&[0x84, 0xff, 0x80]), Instruction::Increment(Local(255), -128));
    let backward = decode(&[0, 0, 0xa1, 0xff, 0xfe], Bci(2)).unwrap();
    assert_eq!(backward.instruction, Instruction::If(Condition::Ints(Relation::Lt), Bci(0)));
}

#[test]
fn typed_instructions_agree_with_their_mnemonics() {
    let letter = |kind| if kind == Kind::Reference { 'a' } else { format!("{kind:?}").to_lowercase().remove(0) };
    let mut checked = 0;
    for opcode in (0x60..=0x93).filter(|&opcode| Opcode(opcode) != Opcode::IINC) {
        let mnemonic = match first(&[opcode]) {
            Instruction::Binary(kind, operation) => format!("{}{operation:?}", letter(kind)).to_lowercase(),
            Instruction::Negate(kind) => format!("{}neg", letter(kind)),
            Instruction::Convert(from, to) => format!("{}2{}", letter(from), &to.name()[..1]),
            other => panic!("{other:?}"),
        };
        assert_eq!(mnemonic, Opcode(opcode).mnemonic());
        checked += 1;
    }
    assert_eq!(checked, 51);
}

#[test]
fn every_instruction_without_operands_encodes_to_its_opcode() {
    for opcode in (0..=u8::MAX).filter(|&opcode| Opcode(opcode).length() == Some(1)) {
        let (mut pool, code) = (Pool::default(), [opcode]);
        let mut assembler = Assembler::new(&mut pool);
        assembler.push(first(&code));
        assert_eq!(assembler.finish(0, 0).unwrap().bytes, code);
    }
}

#[test]
fn instructions_that_do_not_exist_do_not_encode() {
    let absent = [Instruction::Int(1 << 15), Instruction::Float(-0.0), Instruction::Binary(Kind::Float, BinaryOp::Xor)];
    for instruction in absent.into_iter().chain([Instruction::Convert(Kind::Long, BaseType::Byte)]) {
        let mut pool = Pool::default();
        let mut assembler = Assembler::new(&mut pool);
        assembler.push(instruction);
        assert!(assembler.finish(0, 0).is_err(), "{instruction:?}");
    }
}

#[test]
fn a_switch_is_aligned_to_the_start_of_the_code() {
    let code = [&[0, 0xaa, 0, 0][..], &words(&[0, 30, 0x7fff, 0xfffe, 0x7fff, 0xffff, 0, 10, 0xffff, 0xffff])].concat();
    let decoded = decode(&code, Bci(1)).unwrap();
    let Instruction::TableSwitch(switch) = decoded.instruction else { panic!("{decoded:?}") };
    assert_eq!((switch.default(), decoded.next), (Bci(31), Bci(24)));
    assert_eq!(switch.cases().collect::<Vec<_>>(), [(i32::MAX - 1, Bci(11)), (i32::MAX, Bci(0))]);
}

#[test]
fn undecodable_code_says_why() {
    let switch = |opcode, operands| [vec![opcode, 0, 0, 0], words(operands)].concat();
    for (code, kind) in [
        (vec![0xcb], ErrorKind::UnknownOpcode(0xcb)),
        (vec![0xc4, 0x00], ErrorKind::NotWidenable(0)),
        (vec![0xbc, 3], ErrorKind::UnknownArrayType(3)),
        (vec![0x11, 0], ErrorKind::Truncated),
        (switch(0xaa, &[0, 0, 0, 1, 0, 0]), ErrorKind::BadSwitch),
        (switch(0xaa, &[0, 0, 0x8000, 0, 0x7fff, 0xffff]), ErrorKind::Truncated),
        (switch(0xab, &[0, 0, 0xffff, 0xffff]), ErrorKind::BadSwitch),
    ] {
        assert_eq!(*decode(&code, Bci(0)).unwrap_err().kind(), kind);
    }
}
