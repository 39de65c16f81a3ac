//! Verification (JVMS 5.4.1), with the loaded classes as the verifier's hierarchy.

use phin_classfile::{ClassFile, FieldFlags, MethodFlags, Mutf8, Mutf8Buf};
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Cause, Class, Error, Field, LinkageFault, Method, Reason, Result, Signature};
use phin_verifier::{Failure, Hierarchy, Mismatch, SlotType, Verifier};

use crate::{Host, Registry};

struct Around<'a, A: Attachments, H> {
    registry: &'a Registry<A>,
    host: &'a mut H,
    class: Class<A>,
}

impl<A: Attachments, H: Host<A>> Hierarchy for Around<'_, A, H> {
    type Class = Class<A>;
    type Error = Error<H::Exception>;

    fn current(&self) -> Class<A> {
        self.class
    }

    fn load(&mut self, name: Mutf8<'_>) -> Result<Class<A>, H::Exception> {
        self.registry.load(self.host, self.class.loader(), name, Cause::by(Reason::Verification, self.class))
    }

    fn name(&self, class: Class<A>) -> Mutf8<'_> {
        class.name()
    }

    fn is_interface(&self, class: Class<A>) -> bool {
        class.is_interface()
    }

    fn superclass(&self, class: Class<A>) -> Option<Class<A>> {
        class.superclass()
    }

    fn superinterfaces(&self, class: Class<A>) -> impl Iterator<Item = Class<A>> {
        class.interfaces().iter().copied()
    }

    fn declared_field(&self, class: Class<A>, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<FieldFlags> {
        class.declared_field(Signature::new(name, descriptor)).map(Field::flags)
    }

    fn declared_method(&self, class: Class<A>, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<MethodFlags> {
        class.declared_method(Signature::new(name, descriptor)).map(Method::flags)
    }

    fn shares_package(&self, class: Class<A>) -> bool {
        class.package() == self.class.package()
    }
}

impl<A: Attachments> Registry<A> {
    /// What the verifier sees of the classes around `class`, for a caller that runs it itself.
    pub fn hierarchy<'a, H: Host<A>>(
        &'a self,
        host: &'a mut H,
        class: Class<A>,
    ) -> impl Hierarchy<Class = Class<A>, Error = Error<H::Exception>> {
        Around { registry: self, host, class }
    }

    pub(crate) fn verify<H: Host<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        file: &ClassFile<'_>,
    ) -> Result<(), H::Exception> {
        let mut verifier = self.verifiers.lock().pop().unwrap_or_else(|| Verifier::new(self.config.release));
        let outcome = verifier.verify(file, &mut self.hierarchy(host, class));
        self.verifiers.lock().push(verifier);
        outcome.map_err(|failure| match failure {
            Failure::Hierarchy(error) => error,
            Failure::Fault(fault) => {
                let misfit = fault.mismatch().and_then(|mismatch| misfit(class, mismatch));
                self.error(LinkageFault::Verify { class: ClassInfo::of(class), fault, misfit }).into()
            }
        })
    }
}

/// The class that was found, which comparing has loaded, and the name of the one that was expected.
fn misfit<A: Attachments>(class: Class<A>, mismatch: &Mismatch) -> Option<(ClassInfo, Mutf8Buf)> {
    let (SlotType::Reference(found), SlotType::Reference(expected)) = (&mismatch.found, &mismatch.expected) else {
        return None;
    };
    Some((ClassInfo::of(class.loader().find_loaded(found.as_mutf8())?), expected.clone()))
}
