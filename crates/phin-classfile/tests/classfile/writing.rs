use phin_classfile::attribute::TypePathStep;
use phin_classfile::write::{
    Annotation, Assembler, Attribute, Class, ElementValue, Pool, Standard, Target, TypeAnnotation, WriteError,
};
use phin_classfile::{Bci, ClassFile, Constant, Instruction, Opcode, PoolIndex};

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

#[test]
fn the_pool_shares_its_constants_whether_it_searches_or_hashes() {
    let mut pool = Pool::default();
    let add_all = |pool: &mut Pool| -> Vec<_> {
        (0..100)
            .flat_map(|number| [pool.long(number), pool.string(&format!("\0{number}")), pool.integer(number as i32)])
            .collect()
    };
    let (first, count) = (add_all(&mut pool), pool.count());
    assert_eq!(count, 1 + 100 * 5);
    let mut class = Class { pool, super_class: None, ..sample::empty() };
    class.this_class = class.pool.class("p/A");
    let mut copy = Class::from(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap()).pool;
    assert_eq!((add_all(&mut copy), copy.count()), (first, count + 2));
}

#[test]
fn a_bootstrap_method_is_added_once() {
    let mut class = sample::rich();
    let (handle, argument) = (PoolIndex(1), class.pool.integer(7));
    let positions =
        [&[argument][..], &[], &[argument]].map(|arguments| class.bootstrap_method(handle, arguments).unwrap());
    assert_eq!(positions, [2, 3, 2]);
    let bytes = class.to_bytes().unwrap();
    let parsed = ClassFile::parse(&bytes).unwrap();
    assert!(parsed.bootstrap_method(2).unwrap().arguments.iter().eq([argument]));
    assert_eq!(parsed.bootstrap_methods().unwrap().len(), 4);
}

/// The JDK's classes, which phin-verifier's tests write back, have the others.
#[test]
fn the_rarer_attributes_are_read_as_they_were_written() {
    let note =
        Annotation { descriptor: PoolIndex(1), elements: vec![(PoolIndex(2), ElementValue::Class(PoolIndex(3)))] };
    let typed = |(target_type, target)| TypeAnnotation {
        target_type,
        target,
        path: vec![TypePathStep::Nested, TypePathStep::WildcardBound, TypePathStep::TypeArgument(4)],
        annotation: note.clone(),
    };
    let targets = [
        (0x01, Target::TypeParameter(1)),
        (0x10, Target::Supertype(None)),
        (0x12, Target::TypeParameterBound(1, 2)),
        (0x15, Target::Empty),
        (0x16, Target::FormalParameter(3)),
        (0x17, Target::Throws(300)),
        (0x4b, Target::TypeArgument(Bci(400), 5)),
    ];
    let mut pool = Pool::default();
    for value in [
        Standard::RuntimeInvisibleTypeAnnotations(targets.map(typed).into()),
        Standard::RuntimeInvisibleParameterAnnotations(vec![vec![], vec![note.clone(), note.clone()]]),
        Standard::SourceDebugExtension("SMAP\0".into()),
        Standard::ModuleMainClass(PoolIndex(9)),
        Standard::Synthetic,
    ] {
        let attribute = Attribute::standard(&mut pool, value.clone()).unwrap();
        assert_eq!(attribute.to_standard(&pool), Ok(Some(value)));
    }
    let misfit = Standard::RuntimeVisibleTypeAnnotations(vec![typed((0x17, Target::Empty))]);
    assert_eq!(Attribute::standard(&mut pool, misfit), Err(WriteError::WrongTarget(0x17)));
}
