//! Which access flags go together (JVMS 4.1, 4.5, 4.6), by class file version.

use super::{Checked, Checker, Violation};
use crate::flags::{ClassFlags, FieldFlags, MethodFlags};
use crate::mutf8::Mutf8;
use crate::version::Version;

/// The flags that have meaning for a class, or for a nested class if `nested`, in a class file of `version`.
pub(super) fn effective_class_flags(flags: ClassFlags, nested: bool, version: Version) -> ClassFlags {
    let mut flags = ClassFlags::from_bits_truncate(flags.bits());
    if !nested {
        flags -= ClassFlags::PRIVATE | ClassFlags::PROTECTED | ClassFlags::STATIC;
    }
    if !version.since(9) {
        flags -= ClassFlags::MODULE;
    }
    // Old compilers left this flag off interfaces.
    if flags.contains(ClassFlags::INTERFACE) && !version.since(6) {
        flags |= ClassFlags::ABSTRACT;
    }
    flags
}

fn has_one_visibility_at_most(flags: u16) -> bool {
    (flags & (FieldFlags::PUBLIC | FieldFlags::PRIVATE | FieldFlags::PROTECTED).bits()).count_ones() <= 1
}

impl Checker<'_, '_> {
    pub(super) fn is_interface(&self) -> bool {
        self.flags.contains(ClassFlags::INTERFACE)
    }

    /// `flags` if the class is of Java `feature`'s format or later, else none.
    fn if_since<F: bitflags::Flags>(&self, feature: u16, flags: F) -> F {
        if self.version.since(feature) { flags } else { F::empty() }
    }

    pub(super) fn class_flags(&self, flags: ClassFlags, nested: bool) -> Checked<ClassFlags> {
        use ClassFlags as F;
        let flags = effective_class_flags(flags, nested, self.version);
        self.require(!flags.contains(F::MODULE), || Violation::Module)?;
        let legal = if flags.contains(F::INTERFACE) {
            flags.contains(F::ABSTRACT) && !flags.intersects(F::FINAL | self.if_since(5, F::SUPER | F::ENUM))
        } else {
            !flags.contains(F::ABSTRACT | F::FINAL) && !flags.intersects(self.if_since(5, F::ANNOTATION))
        };
        self.require(legal, || Violation::ClassFlags { flags: flags.bits() }).map(|()| flags)
    }

    #[inline]
    pub(super) fn field_flags(&self, flags: FieldFlags) -> Checked {
        use FieldFlags as F;
        let legal = if self.is_interface() {
            let forbidden = F::PRIVATE | F::PROTECTED | F::VOLATILE | F::TRANSIENT | self.if_since(5, F::ENUM);
            flags.contains(F::PUBLIC | F::STATIC | F::FINAL) && !flags.intersects(forbidden)
        } else {
            has_one_visibility_at_most(flags.bits()) && !flags.contains(F::FINAL | F::VOLATILE)
        };
        self.require(legal, || Violation::FieldFlags { flags: flags.bits() })
    }

    #[inline]
    pub(super) fn method_flags(&self, flags: MethodFlags, name: Mutf8<'_>) -> Checked {
        use MethodFlags as F;
        // `strictfp` lost its meaning in Java 17.
        let strict = F::STRICT - self.if_since(17, F::STRICT);
        let not_with_abstract =
            F::FINAL | F::NATIVE | F::PRIVATE | F::STATIC | self.if_since(5, F::SYNCHRONIZED | strict);
        let abstract_fits = !flags.contains(F::ABSTRACT) || !flags.intersects(not_with_abstract);
        let legal = if !self.is_interface() {
            let not_in_constructor =
                F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT | self.if_since(5, F::BRIDGE);
            let fits = if name == super::names::INIT { !flags.intersects(not_in_constructor) } else { abstract_fits };
            has_one_visibility_at_most(flags.bits()) && fits
        } else if self.version.since(8) {
            flags.contains(F::PUBLIC) != flags.contains(F::PRIVATE)
                && !flags.intersects(F::NATIVE | F::PROTECTED | F::FINAL | F::SYNCHRONIZED)
                && abstract_fits
        } else {
            let later = self.if_since(5, F::PRIVATE | F::PROTECTED | F::SYNCHRONIZED | F::STRICT);
            flags.contains(F::PUBLIC | F::ABSTRACT) && !flags.intersects(F::STATIC | F::FINAL | F::NATIVE | later)
        };
        self.require(legal, || Violation::MethodFlags { name: name.into(), flags: flags.bits() })
    }
}
