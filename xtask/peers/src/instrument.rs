//! The work that "instrumenting" means in the benchmark. `JavaPeers` does the same with each Java library.
//!
//! A probe goes before the instruction that ends a block, since a streaming visitor cannot tell where one starts.

use phin_classfile::edit::Element;
use phin_classfile::instruction::{Instruction, InvokeKind};
use phin_classfile::{ClassFile, MemberKind, write};
use phin_verifier::{FrameError, FrameWriter, Superclasses};

/// The class with probes and fresh frames, and the number of probes.
pub fn instrument(bytes: &[u8], frames: &mut FrameWriter<impl Superclasses>) -> Result<(Vec<u8>, usize), FrameError> {
    let mut class = write::Class::from(&ClassFile::parse(bytes)?);
    let (hit, mut total) = (class.pool.member(MemberKind::Method, "acme/Probes", "hit", "(I)V"), 0);
    for method in 0..class.methods.len() {
        let Some(mut body) = class.lift(method)? else { continue };
        let mut probes = 0;
        body.rewrite(|element, body| {
            if !element.continues() || matches!(element, Element::If(..)) {
                body.push(Instruction::Int(probes)).push(Instruction::Invoke(InvokeKind::Static, hit));
                probes += 1;
            }
            body.push(element);
        });
        class.set_body(method, &body)?;
        total += probes as usize;
    }
    frames.compute(&mut class)?;
    Ok((class.to_bytes()?, total))
}
