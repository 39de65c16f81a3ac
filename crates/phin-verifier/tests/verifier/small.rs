//! A class `p/A` with one method, among a few other classes.

use phin_classfile::instruction::{InvokeKind, StackOp};
use phin_classfile::write::{Assembler, Class};
use phin_classfile::{ClassFile, ClassFlags, FieldFlags, Instruction, MemberKind, MethodFlags, Release, Version};
use phin_verifier::{Failure, Frame, Verifier};

use crate::library::Library;

pub const POP: Instruction<'_> = Instruction::Stack(StackOp::Pop);
pub const RETURN: Instruction<'_> = Instruction::Return(None);

const OBJECT: &str = "java/lang/Object";

pub fn others() -> Vec<Vec<u8>> {
    let class = |name, superclass, flags| Class::new(Version::new(61, 0), flags, name, superclass);
    let mut object = class(OBJECT, OBJECT, ClassFlags::PUBLIC);
    object.super_class = None;
    object.add_method(MethodFlags::PROTECTED, "clone", "()Ljava/lang/Object;", None);
    let mut base = class("q/Base", OBJECT, ClassFlags::PUBLIC);
    base.add_field(FieldFlags::PROTECTED, "guarded", "I");
    let plain = [("java/lang/Throwable", OBJECT), ("q/Left", "q/Base"), ("q/Right", "q/Base")];
    let plain = plain.map(|(name, superclass)| class(name, superclass, ClassFlags::PUBLIC));
    let all = [object, base, class("q/Face", OBJECT, ClassFlags::INTERFACE)].into_iter().chain(plain);
    all.map(|class| class.to_bytes().unwrap()).collect()
}

pub fn method(code: &mut Assembler<'_>, kind: InvokeKind, class: &str, name: &str, descriptor: &str) {
    let index = code.pool.member(MemberKind::Method, class, name, descriptor);
    code.push(Instruction::Invoke(kind, index));
}

/// What became of a class.
pub struct Outcome {
    pub result: Result<(), Failure<String>>,
    pub loads: Vec<String>,
    pub frames: Vec<Frame>,
}

impl Outcome {
    /// "ok", the missing class, or the message without the place.
    pub fn brief(&self) -> String {
        match &self.result {
            Ok(()) => "ok".into(),
            Err(Failure::Fault(fault)) => fault.problem().to_string(),
            Err(Failure::Hierarchy(name)) => format!("no {name}"),
        }
    }
}

pub fn class(major: u16, header: &str, limit: u16, body: impl FnOnce(&mut Assembler<'_>)) -> Vec<u8> {
    let mut class = Class::new(Version::new(major, 0), ClassFlags::PUBLIC, "p/A", "q/Base");
    class.add_field(FieldFlags::empty(), "own", "I");
    let mut code = Assembler::new(&mut class.pool);
    body(&mut code);
    let code = code.finish(limit, limit).unwrap();
    let (name, descriptor) = header.split_at(header.find('(').unwrap());
    let flags = if name == "<init>" { MethodFlags::PUBLIC } else { MethodFlags::STATIC };
    class.add_method(flags, name, descriptor, Some(code));
    class.to_bytes().unwrap()
}

pub fn verify_bytes(bytes: &[u8], release: Release, traced: bool) -> Outcome {
    let (others, class) = (others(), ClassFile::parse(bytes).unwrap());
    let (library, mut verifier) = (Library::new(others.iter().map(Vec::as_slice)), Verifier::new(release));
    let mut hierarchy = library.around(&class);
    hierarchy.loads = Some(Vec::new());
    let result = verifier.verify(&class, &mut hierarchy);
    let frames = if traced { verifier.trace(&class, 0, &mut library.around(&class)).frames } else { Vec::new() };
    Outcome { result, loads: hierarchy.loads.unwrap(), frames }
}

/// Verifies a static method, or a constructor, such as `m(I)V`, with four locals and four stack slots.
pub fn verify(major: u16, header: &str, body: impl FnOnce(&mut Assembler<'_>)) -> Outcome {
    verify_bytes(&class(major, header, 4, body), Release::LATEST, true)
}

pub fn straight(major: u16, header: &str, instructions: &[Instruction<'_>]) -> Outcome {
    verify(major, header, |code| instructions.iter().for_each(|&instruction| _ = code.push(instruction)))
}
