//! The cause of one linkage error and its fix, from the error's data and what else is on the class path.
//!
//! Nothing here depends on the checker: a running virtual machine gives its own [`Surroundings`].

pub(crate) mod absent;
mod copies;
pub(crate) mod lambda;
mod nearest;
pub(crate) mod provider;
pub(crate) mod security;
mod subject;
mod wording;

pub(crate) use absent::was_in_jdk;
pub(crate) use copies::supertypes;
use phin_classfile::Release;
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Class, LinkageError};
pub use subject::{Party, Subject};

/// A class file that a loader could find.
pub struct ClassCopy {
    /// The jar or folder, named as in the classes' provenance.
    pub source: String,
    /// The file.
    pub bytes: Vec<u8>,
}

/// What advice needs to know beside the error. Class and package names are internal ones, with slashes.
pub trait Surroundings<A: Attachments> {
    /// The release of the JDK.
    fn release(&self) -> Release;

    /// Whether the source is one of the JDK's own.
    fn is_jdk(&self, source: &str) -> bool {
        source.starts_with("jrt:")
    }

    /// The class that an error describes, if it is still loaded.
    fn class(&self, info: &ClassInfo) -> Option<Class<A>>;

    /// Every copy of a class on the class path, in search order.
    fn copies(&self, name: &str) -> Vec<ClassCopy>;

    /// The Maven coordinates of a jar.
    fn coordinates(&self, source: &str) -> Option<String>;

    /// The classes on the class path whose simple name is `simple_name`, each with its jar.
    fn namesakes(&self, simple_name: &str) -> Vec<(String, String)>;

    /// The first jar on the class path that has classes in `package`.
    fn source_of_package(&self, package: &str) -> Option<String>;

    /// The JDK's module that has `package`, and whether the module is resolved.
    fn jdk_module_of_package(&self, package: &str) -> Option<(String, bool)>;
}

/// What to tell a person about an error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advice {
    /// What is wrong, naming the jars.
    pub cause: String,
    /// What to do.
    pub fix: String,
    /// The most similar member that exists, as Java source declares it.
    pub nearest: Option<String>,
    /// The jars whose copy of the class loses, though it would link.
    pub shadowed: Vec<String>,
}

/// Explains `error`, which the class `from` ran into.
pub fn explain<A: Attachments>(
    error: &LinkageError,
    from: Option<&Party>,
    surroundings: &impl Surroundings<A>,
) -> Advice {
    let subject = Subject::of(error);
    let shadowed = copies::that_would_link(error.fault(), &subject, surroundings);
    let nearest = nearest::member(error.fault(), surroundings);
    let from = subject.from.as_ref().or(from);
    let (cause, fix) =
        wording::Story { error, from, subject: &subject, shadowed: &shadowed, nearest: nearest.as_ref(), surroundings }
            .tell();
    Advice { cause, fix, nearest: nearest.map(|nearest| nearest.declaration), shadowed }
}
