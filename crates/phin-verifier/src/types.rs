//! The verification type system (JVMS 4.10.1.2), packed so that types compare as integers.

use phin_classfile::instruction::{ArrayKind, Kind};
use phin_classfile::{BaseType, Bci};

use crate::names::Name;

/// The type of one local variable or stack slot.
///
/// A class or array type has the top bit set, then the [`Name`] of its element, then eight bits of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Type(u32);

const UNINITIALIZED: u32 = 1 << 16;
const RETURN_ADDRESS: u32 = 2 << 16;
const UNKNOWN: u32 = 1 << 30;
const NAMED: u32 = 1 << 31;

impl Type {
    pub(crate) const TOP: Self = Self(0);
    pub(crate) const LONG: Self = Self(1);
    pub(crate) const DOUBLE: Self = Self(2);
    pub(crate) const LONG_HALF: Self = Self(3);
    pub(crate) const DOUBLE_HALF: Self = Self(4);
    pub(crate) const INT: Self = Self(5);
    pub(crate) const FLOAT: Self = Self(6);
    pub(crate) const NULL: Self = Self(7);
    pub(crate) const UNINITIALIZED_THIS: Self = Self(8);

    pub(crate) const OBJECT: Self = Self::class(Name::OBJECT);
    pub(crate) const THROWABLE: Self = Self::class(Name::THROWABLE);

    pub(crate) const fn class(name: Name) -> Self {
        Self::array(name, 0)
    }

    pub(crate) const fn array(element: Name, dimensions: u8) -> Self {
        Self(NAMED | element.0 << 8 | dimensions as u32)
    }

    /// The result of the `new` at `bci`.
    pub(crate) const fn uninitialized(bci: Bci) -> Self {
        Self(UNINITIALIZED | bci.0 & 0xffff)
    }

    /// What `jsr` pushes for the subroutine at `entry`.
    pub(crate) const fn return_address(entry: Bci) -> Self {
        Self(RETURN_ADDRESS | entry.0 & 0xffff)
    }

    /// When frames are computed, the merge of two references that cannot be told because that class is unknown.
    pub(crate) const fn unknown(class: Name) -> Self {
        Self(UNKNOWN | class.0)
    }

    /// The class for lack of which this type is unknown.
    #[inline]
    pub(crate) fn unknown_class(self) -> Option<Name> {
        (self.0 & (NAMED | UNKNOWN) == UNKNOWN).then_some(Name(self.0 & !UNKNOWN))
    }

    /// The type of a value of that kind; for references, their common supertype.
    #[inline]
    pub(crate) const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::INT,
            Kind::Long => Self::LONG,
            Kind::Float => Self::FLOAT,
            Kind::Double => Self::DOUBLE,
            Kind::Reference => Self::OBJECT,
        }
    }

    /// What fills the second slot of a `long` or `double`.
    #[inline]
    pub(crate) fn second_half(self) -> Option<Self> {
        matches!(self, Self::LONG | Self::DOUBLE).then(|| Self(self.0 + 2))
    }

    #[inline]
    pub(crate) fn is_second_half(self) -> bool {
        matches!(self, Self::LONG_HALF | Self::DOUBLE_HALF)
    }

    /// The one or two slots that a value takes.
    #[inline]
    pub(crate) fn slots(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.second_half())
    }

    #[inline(always)]
    pub(crate) fn push_onto(self, slots: &mut Vec<Self>) {
        slots.push(self);
        if let Some(half) = self.second_half() {
            slots.push(half);
        }
    }

    /// Whether it is a usable value of one slot.
    #[inline]
    pub(crate) fn is_category1(self) -> bool {
        self.0 >= Self::INT.0
    }

    /// Whether it is a class or array type.
    #[inline]
    pub(crate) fn is_named(self) -> bool {
        self.0 & NAMED != 0
    }

    /// Whether it is `null` or an initialized object.
    #[inline]
    pub(crate) fn is_reference(self) -> bool {
        self.is_named() || self == Self::NULL
    }

    #[inline]
    pub(crate) fn is_uninitialized(self) -> bool {
        self == Self::UNINITIALIZED_THIS || self.made_at().is_some()
    }

    #[inline]
    pub(crate) fn is_any_reference(self) -> bool {
        self.is_reference() || self.is_uninitialized()
    }

    /// The `new` that made an uninitialized object.
    #[inline]
    pub(crate) fn made_at(self) -> Option<Bci> {
        (self.0 & !0xffff == UNINITIALIZED).then_some(Bci(self.0 & 0xffff))
    }

    /// The subroutine that a return address leads out of.
    pub(crate) fn subroutine(self) -> Option<Bci> {
        (self.0 & !0xffff == RETURN_ADDRESS).then_some(Bci(self.0 & 0xffff))
    }

    #[inline]
    pub(crate) fn dimensions(self) -> u8 {
        if self.is_named() { self.0 as u8 } else { 0 }
    }

    #[inline]
    pub(crate) fn is_array(self) -> bool {
        self.dimensions() > 0
    }

    /// The name of a class type, or of an array type's element.
    #[inline]
    pub(crate) fn element(self) -> Name {
        Name((self.0 & !NAMED) >> 8)
    }

    /// The array of this class or array type, unless it would have too many dimensions.
    pub(crate) fn array_of(self) -> Option<Self> {
        Some(Self::array(self.element(), self.dimensions().checked_add(1)?))
    }

    /// What `aaload` gives: the component, if this is an array of references, or `null` for `null`.
    #[inline]
    pub(crate) fn reference_component(self) -> Option<Self> {
        match self.dimensions() {
            0 => (self == Self::NULL).then_some(self),
            1 if self.element().is_primitive() => None,
            _ => Some(Self(self.0 - 1)),
        }
    }

    /// What an array load of that kind gives from this array.
    #[inline]
    pub(crate) fn loaded_as(self, kind: ArrayKind) -> Self {
        self.reference_component().filter(|_| kind == ArrayKind::Reference).unwrap_or(Self::of(kind.kind()))
    }

    pub(crate) const fn primitive_array(element: BaseType) -> Self {
        Self::array(Name::primitive(element), 1)
    }

    /// Whether an array load or store of that kind accepts it.
    #[inline]
    pub(crate) fn is_array_of(self, kind: ArrayKind) -> bool {
        let element = match kind {
            ArrayKind::Reference => return self.reference_component().is_some(),
            ArrayKind::Byte if self == Self::primitive_array(BaseType::Boolean) => return true,
            ArrayKind::Byte => BaseType::Byte,
            ArrayKind::Char => BaseType::Char,
            ArrayKind::Short => BaseType::Short,
            ArrayKind::Int => BaseType::Int,
            ArrayKind::Long => BaseType::Long,
            ArrayKind::Float => BaseType::Float,
            ArrayKind::Double => BaseType::Double,
        };
        self == Self::primitive_array(element) || self == Self::NULL
    }
}

/// Puts `new` wherever `old` stands.
#[inline]
pub(crate) fn replace(slots: &mut [Type], old: Type, new: Type) {
    slots.iter_mut().for_each(|slot| *slot = if *slot == old { new } else { *slot });
}
