//! Redefinition: checking a class file that is to become a new [edition](Class::original) of a loaded class.

use phin_classfile::{ClassFile, FormatOptions};
use phin_linker::{Attachments, Class, Error, ForbiddenChange, LinkageFault, OwnedFile, Phase, forbidden_change};

use crate::{Host, Registry};

/// Why a class file cannot redefine a class. `E` is the host's exception.
pub enum Refusal<E> {
    /// The class's initializer has failed.
    Erroneous,
    /// The file is of another class.
    WrongName,
    /// The file is malformed, or fails verification, or the class cannot be linked.
    Linkage(Error<E>),
    /// The file changes what it may not.
    Change(ForbiddenChange),
}

impl<A: Attachments> Registry<A> {
    /// Links `class`, and checks that `bytes` may become its next edition. They are verified whatever the loader.
    pub fn check_edition<H: Host<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        bytes: Vec<u8>,
    ) -> Result<OwnedFile, Refusal<H::Exception>> {
        if class.phase() == Phase::Erroneous {
            return Err(Refusal::Erroneous);
        }
        let options = FormatOptions { release: self.config.release, preview: self.config.preview, name: None };
        let malformed =
            |error| self.error(LinkageFault::Format { name: Some(class.name().into()), source: None, error });
        let file = OwnedFile::new(bytes.into(), |bytes| ClassFile::parse_checked(bytes, &options));
        let file = file.map_err(|error| Refusal::Linkage(malformed(error).into()))?;
        if file.get().name() != class.name() {
            return Err(Refusal::WrongName);
        }
        self.link(host, class).map_err(Refusal::Linkage)?;
        forbidden_change(class, file.get()).map_or(Ok(()), |change| Err(Refusal::Change(change)))?;
        if self.config.verification != crate::Verification::None && !class.is_magic_accessor() {
            self.verify(host, class, file.get()).map_err(Refusal::Linkage)?;
        }
        Ok(file)
    }

    /// Makes an edition of `class` from a file that has been [checked](Self::check_edition). It lives until its arena is
    /// [unloaded](Self::unload), which must happen with that of `class` at the latest.
    pub fn new_edition(&self, class: Class<A>, file: OwnedFile) -> Class<A> {
        let edition = phin_linker::derive_edition(class, file);
        self.arenas.lock().push(edition.arena());
        edition
    }
}
