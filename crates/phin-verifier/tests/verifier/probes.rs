//! Instruments classes as a coverage tool does. `cargo xtask rewrite` and the fuzzer use it too.

use phin_classfile::edit::Body;
use phin_classfile::instruction::{BinaryOp, Instruction, InvokeKind, Kind};
use phin_classfile::write::Class;
use phin_classfile::{ClassFile, ClassFlags, FieldFlags, MemberKind, MethodFlags, Version};
use phin_verifier::{FrameError, FrameWriter, Superclasses};

/// The class that probes call, which counts them in `public static long hits`.
pub fn counter(name: &str) -> Vec<u8> {
    let mut class = Class::new(Version::new(61, 0), ClassFlags::PUBLIC, name, "java/lang/Object");
    class.add_field(FieldFlags::PUBLIC | FieldFlags::STATIC, "hits", "J");
    let count = |body: &mut Body, pool: &mut phin_classfile::write::Pool| {
        let hits = pool.member(MemberKind::Field, name, "hits", "J");
        body.push(Instruction::GetStatic(hits)).push(Instruction::Long(1));
        body.push(Instruction::Binary(Kind::Long, BinaryOp::Add)).push(Instruction::PutStatic(hits));
        body.push(Instruction::Return(None));
    };
    class.build_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "hit", "(I)V", count).unwrap();
    class.to_bytes().unwrap()
}

/// The method's code, with a call of the counter at the start of each block.
pub fn probed(class: &mut Class, method: usize, counter: &str) -> Result<Option<Body>, FrameError> {
    let Some(mut body) = class.lift(method)? else { return Ok(None) };
    let (hit, mut block) = (class.pool.member(MemberKind::Method, counter, "hit", "(I)V"), 0);
    body.insert_at_blocks(|body| {
        body.push(Instruction::Int(block)).push(Instruction::Invoke(InvokeKind::Static, hit));
        block += 1;
    });
    Ok(Some(body))
}

/// The class with a probe at each block, and fresh frames.
pub fn instrument(
    bytes: &[u8],
    counter: &str,
    frames: &mut FrameWriter<impl Superclasses>,
) -> Result<Vec<u8>, FrameError> {
    let mut class = Class::from(&ClassFile::parse(bytes)?);
    for method in 0..class.methods.len() {
        if let Some(body) = probed(&mut class, method, counter)? {
            class.set_body(method, &body)?;
        }
    }
    frames.compute(&mut class)?;
    Ok(class.to_bytes()?)
}
