//! A class as a hierarchy of its own, which is all of a [`Hierarchy`] that computing frames needs.

use phin_classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags, Mutf8};

use crate::hierarchy::Hierarchy;

pub(super) struct Alone<'a, 'data>(pub(super) &'a ClassFile<'data>);

impl Hierarchy for Alone<'_, '_> {
    type Class = ();
    type Error = ();

    fn current(&self) {}

    fn load(&mut self, _: Mutf8<'_>) -> Result<(), ()> {
        Err(())
    }

    fn name(&self, (): ()) -> Mutf8<'_> {
        self.0.name()
    }

    fn is_interface(&self, (): ()) -> bool {
        self.0.access_flags().contains(ClassFlags::INTERFACE)
    }

    fn superclass(&self, (): ()) -> Option<()> {
        None
    }

    fn superinterfaces(&self, (): ()) -> impl Iterator<Item = ()> {
        std::iter::empty()
    }

    fn declared_field(&self, (): (), name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<FieldFlags> {
        Some(self.0.fields().find(|field| (field.name(), field.descriptor()) == (name, descriptor))?.access_flags())
    }

    fn declared_method(&self, (): (), name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<MethodFlags> {
        Some(self.0.methods().find(|method| (method.name(), method.descriptor()) == (name, descriptor))?.access_flags())
    }

    fn shares_package(&self, (): ()) -> bool {
        true
    }
}
