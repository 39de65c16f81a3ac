//! The classes to mutate, and the making of one mutant from its number.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Context, Result};
use fastrand::Rng;
use phin_classfile::{ClassFile, ClassFlags, Decoded, Instruction, Mutf8, Mutf8Buf, Opcode, Tag, Version, write};
use phin_classpath::{Jdk, Jimage};

use crate::{Mutation, code, nudge_byte, structure, subroutines};

/// The modules that subjects come from. Any JDK's application loader finds their classes.
const MODULES: [&str; 5] = ["java.base", "java.logging", "java.xml", "jdk.compiler", "jdk.jartool"];

/// Larger classes would only make a run longer.
const MAX_SUBJECT_BYTES: usize = 10_000;

/// Each kind of mutation with its weight.
const MUTATIONS: [(&str, u32, Mutation); 15] = [
    ("pool entry", 4, structure::pool_entry),
    ("text", 5, structure::text),
    ("flags", 4, structure::flags),
    ("declaration", 3, structure::declaration),
    ("descriptor", 5, structure::descriptor),
    ("attribute", 5, structure::attribute),
    ("version", 2, structure::version),
    ("opcode", 10, code::opcode),
    ("operand", 5, code::operand),
    ("constant", 8, code::constant),
    ("order", 4, code::order),
    ("limits", 2, code::limits),
    ("handler", 5, code::handler),
    ("frame", 8, code::frame),
    ("subroutine", 12, subroutines::graft),
];

/// A class with something changed.
pub struct Mutant {
    /// The number that it was made from. With the same JDK, a number always gives the same mutant.
    pub number: u64,
    /// The name to define it by, with slashes.
    pub name: String,
    /// The kind of change.
    pub mutation: &'static str,
    /// The class file.
    pub bytes: Vec<u8>,
}

/// The classes of a JDK that a loader of their own can define.
pub struct Subjects(Vec<Vec<u8>>);

impl Subjects {
    /// Chooses them from a JDK of release 9 or later.
    pub fn of(jdk: &Jdk) -> Result<Self> {
        let image = Jimage::open(jdk.jimage_path().context("mutants need a JDK with a runtime image")?)?;
        let is_open_to_all = |name: Mutf8<'_>| {
            let bytes = image.find_class(name).and_then(|class| class.read().ok()).unwrap_or_default();
            name.as_bytes().starts_with(b"java")
                && ClassFile::parse(&bytes).is_ok_and(|class| {
                    class.access_flags().contains(ClassFlags::PUBLIC) && class.permitted_subclasses().is_none()
                })
        };
        let (mut subjects, mut superclasses) = (Vec::new(), HashSet::new());
        for resource in image.classes().filter(|class| MODULES.contains(&class.module())) {
            let bytes = resource.read()?;
            let class = ClassFile::parse(&bytes)?;
            superclasses.extend(class.super_name().map(Mutf8Buf::from));
            if bytes.len() <= MAX_SUBJECT_BYTES
                && !class.name().as_bytes().starts_with(b"java/")
                && class.super_name().is_some_and(is_open_to_all)
                && class.interface_names().all(is_open_to_all)
            {
                subjects.push((Mutf8Buf::from(class.name()), bytes.to_vec()));
            }
        }
        // A subclass would extend the original and not the mutant, which would then fail for that alone.
        subjects.retain(|(name, _)| !superclasses.contains(name));
        subjects.sort();
        Ok(Self(subjects.into_iter().map(|(_, bytes)| bytes).collect()))
    }

    /// The mutants with those numbers.
    pub fn mutants(&self, numbers: Range<u64>) -> Vec<Mutant> {
        numbers.map(|number| self.mutant(number)).collect()
    }

    /// The mutant with that number.
    pub fn mutant(&self, number: u64) -> Mutant {
        let mut rng = Rng::with_seed(number);
        loop {
            if let Some(mutant) = attempt(&self.0[rng.usize(..self.0.len())], number, &mut rng) {
                return mutant;
            }
        }
    }
}

fn attempt(original: &[u8], number: u64, rng: &mut Rng) -> Option<Mutant> {
    let parsed = ClassFile::parse(original).ok()?;
    let mut class = write::Class::from(&parsed);
    // Old versions bring in the type-inference verifier and the older format rules.
    if rng.bool() && fits_old_versions(&parsed) {
        let is_class = |index| parsed.pool().is(index, Tag::Class);
        let needs_49 = instructions(&parsed)
            .any(|decoded| matches!(decoded.instruction, Instruction::Ldc(index) if is_class(index)));
        let major = rng.choice([45, 48, 49, 49, 49, 50, 50])?;
        class.version = Version::new(if needs_49 { major.max(49) } else { major }, 0);
    }
    let unchanged = class.to_bytes().ok()?;
    let (mutation, bytes) = if rng.u8(..10) == 0 {
        let mut bytes = unchanged.clone();
        nudge_byte(&mut bytes, rng)?;
        ("any byte", bytes)
    } else {
        let weighted: Vec<_> = MUTATIONS.iter().flat_map(|mutation| (0..mutation.1).map(move |_| mutation)).collect();
        let &(mutation, _, mutate) = rng.choice(weighted)?;
        mutate(&mut class, rng)?;
        (mutation, class.to_bytes().ok()?)
    };
    (bytes != unchanged).then(|| Mutant { number, name: parsed.name().to_string(), mutation, bytes })
}

/// Whether the class's code does without call sites, and calls interfaces only by `invokeinterface`.
pub fn fits_old_versions(class: &ClassFile<'_>) -> bool {
    instructions(class).all(|decoded| {
        match decoded.instruction.pool_index().and_then(|index| class.pool().tag(index)) {
            Some(Tag::InterfaceMethodref) => decoded.opcode == Opcode::INVOKEINTERFACE,
            tag => !matches!(tag, Some(Tag::InvokeDynamic | Tag::Dynamic)),
        }
    })
}

fn instructions<'data>(class: &ClassFile<'data>) -> impl Iterator<Item = Decoded<'data>> {
    class.methods().filter_map(|method| method.code().ok()?).flat_map(|code| code.instructions().flatten())
}
