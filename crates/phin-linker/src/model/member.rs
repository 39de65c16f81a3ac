//! Fields and methods, and finding them by name and descriptor.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use phin_classfile::{BaseType, FieldFlags, FieldType, MethodDescriptor, MethodFlags, Mutf8, PoolIndex};
use rustc_hash::FxBuildHasher;

use super::content::Span;
use super::pointer::{Pointer, handle};
use crate::{Attachments, Class};

/// A member's name and descriptor, with their hash. There is no table of interned names, so nothing outlives a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    hash: u32,
    name: Mutf8<'a>,
    descriptor: Mutf8<'a>,
}

impl<'a> Signature<'a> {
    /// Hashes the pair.
    #[inline]
    pub fn new(name: Mutf8<'a>, descriptor: Mutf8<'a>) -> Self {
        let mut hasher = FxBuildHasher.build_hasher();
        hasher.write(name.as_bytes());
        hasher.write(descriptor.as_bytes());
        Self { hash: hasher.finish() as u32, name, descriptor }
    }

    /// The signature of a member named in Rust source, in ASCII.
    pub fn of(name: &'a str, descriptor: &'a str) -> Self {
        Self::new(Mutf8::from_ascii(name), Mutf8::from_ascii(descriptor))
    }

    /// The name.
    #[inline]
    pub fn name(self) -> Mutf8<'a> {
        self.name
    }

    /// The descriptor.
    #[inline]
    pub fn descriptor(self) -> Mutf8<'a> {
        self.descriptor
    }
}

impl Hash for Signature<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

/// What a class file says about a member.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    name: Span,
    descriptor: Span,
    hash: u32,
    flags: u16,
    index: u16,
}

impl Declaration {
    pub(crate) fn new(index: usize, flags: u16, name: (Span, Mutf8<'_>), descriptor: (Span, Mutf8<'_>)) -> Self {
        let hash = Signature::new(name.1, descriptor.1).hash;
        Self { name: name.0, descriptor: descriptor.0, hash, flags, index: index as u16 }
    }
}

/// What a [`Field`] or [`Method`] points to.
pub struct MemberData<A: Attachments, T> {
    /// The virtual machine's data.
    pub attachment: T,
    /// The edition of its holder whose file declares it.
    edition: Class<A>,
    declaration: Declaration,
    /// A field's offset, or a method's vtable index once its holder's tables are built.
    slot: AtomicU32,
}

impl<A: Attachments, T> MemberData<A, T> {
    #[inline]
    fn matches(&self, signature: Signature<'_>) -> bool {
        self.declaration.hash == signature.hash
            && self.edition.text(self.declaration.name) == signature.name
            && self.edition.text(self.declaration.descriptor) == signature.descriptor
    }
}

/// Finds positions in a list of signatures: by a scan if it is short, else by a table made on first use.
#[derive(Default)]
pub(crate) struct SignatureIndex(OnceLock<Box<HashTable<u32>>>);

impl SignatureIndex {
    const LONGEST_SCAN: usize = 24;

    /// A position below `length` that `accept` takes. `hash_at` gives the hash of each position's signature.
    #[inline]
    pub(crate) fn find(
        &self,
        length: usize,
        signature: Signature<'_>,
        hash_at: impl Fn(usize) -> u32,
        accept: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        if length <= Self::LONGEST_SCAN {
            return (0..length).find(|&at| accept(at));
        }
        // The table takes its tag from the high bits and its bucket from the low ones.
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let table = self.0.get_or_init(|| {
            let mut table = HashTable::with_capacity(length);
            for at in 0..length {
                table.insert_unique(widen(hash_at(at)), at as u32, |&at| widen(hash_at(at as usize)));
            }
            Box::new(table)
        });
        table.find(widen(signature.hash), |&at| accept(at as usize)).map(|&at| at as usize)
    }
}

/// A class's fields, or its methods, in file order.
pub(super) struct Members<A: Attachments, T> {
    list: Box<[MemberData<A, T>]>,
    index: SignatureIndex,
}

impl<A: Attachments, T: Default> Members<A, T> {
    /// Does not follow `holder`, which is under construction.
    pub(super) fn new(holder: Class<A>, members: impl Iterator<Item = (Declaration, u32)>) -> Self {
        let member = |(declaration, slot)| MemberData {
            attachment: T::default(),
            edition: holder,
            declaration,
            slot: AtomicU32::new(slot),
        };
        Self { list: members.map(member).collect(), index: SignatureIndex::default() }
    }

    #[inline]
    fn find(&self, signature: Signature<'_>) -> Option<&MemberData<A, T>> {
        let list = &*self.list;
        let at =
            self.index.find(list.len(), signature, |at| list[at].declaration.hash, |at| list[at].matches(signature));
        at.map(|at| &list[at])
    }
}

/// Declares a member's handle with what fields and methods have in common, and the class's ways to reach it.
macro_rules! member {
    ($(#[$doc:meta])* $name:ident($flags:ident), $all:ident, $at:ident, $declared:ident) => {
        handle! { $(#[$doc])* $name => MemberData<A, A::$name> }

        impl<'a, A: Attachments + 'a> $name<A> {
            #[inline]
            fn of(data: &MemberData<A, A::$name>) -> Self {
                // SAFETY: members are only in their holder's boxed list, which never changes.
                Self(unsafe { Pointer::within(data) })
            }

            /// The virtual machine's data.
            #[inline(always)]
            pub fn attachment(self) -> &'a A::$name {
                &self.0.get().attachment
            }

            /// The class or interface that declares it.
            #[inline(always)]
            pub fn holder(self) -> Class<A> {
                self.edition.original()
            }

            /// The [edition](Class::original) of its holder whose file declares it, and whose constants it refers to.
            #[inline(always)]
            pub fn edition(self) -> Class<A> {
                self.edition
            }

            /// Its position among its holder's members of this kind, in file order.
            #[inline]
            pub fn index(self) -> u16 {
                self.declaration.index
            }

            /// Its access flags.
            #[inline]
            pub fn flags(self) -> $flags {
                $flags::from_bits_retain(self.declaration.flags)
            }

            /// Its name.
            #[inline]
            pub fn name(self) -> Mutf8<'a> {
                self.edition.text(self.declaration.name)
            }

            /// Its descriptor.
            #[inline]
            pub fn descriptor(self) -> Mutf8<'a> {
                self.edition.text(self.declaration.descriptor)
            }

            /// Its name and descriptor, without hashing them again.
            #[inline]
            pub fn signature(self) -> Signature<'a> {
                Signature { hash: self.declaration.hash, name: self.name(), descriptor: self.descriptor() }
            }

            /// Whether it is `static`.
            #[inline]
            pub fn is_static(self) -> bool {
                self.flags().contains($flags::STATIC)
            }

            /// Whether it is `public`.
            #[inline]
            pub fn is_public(self) -> bool {
                self.flags().contains($flags::PUBLIC)
            }

            /// Whether it is `private`.
            #[inline]
            pub fn is_private(self) -> bool {
                self.flags().contains($flags::PRIVATE)
            }

            /// Whether it is `final`.
            #[inline]
            pub fn is_final(self) -> bool {
                self.flags().contains($flags::FINAL)
            }
        }

        impl<'a, A: Attachments + 'a> Class<A> {
            /// Those that it declares, in file order.
            #[inline]
            pub fn $all(self) -> impl ExactSizeIterator<Item = $name<A>> + DoubleEndedIterator + Clone + 'a {
                self.0.get().$all.list.iter().map($name::of)
            }

            /// The one that it declares at that position in file order.
            #[inline]
            pub fn $at(self, index: u16) -> Option<$name<A>> {
                self.$all.list.get(usize::from(index)).map($name::of)
            }

            /// The one that it declares itself with that name and descriptor.
            #[inline]
            pub fn $declared(self, signature: Signature<'_>) -> Option<$name<A>> {
                self.$all.find(signature).map($name::of)
            }
        }

        impl<A: Attachments> fmt::Debug for $name<A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}.{}:{}", self.edition.name(), self.name(), self.descriptor())
            }
        }
    };
}

member! {
    /// A field.
    Field(FieldFlags), fields, field_at, declared_field
}

member! {
    /// A method, constructor or class initializer.
    Method(MethodFlags), methods, method_at, declared_method
}

impl<'a, A: Attachments + 'a> Field<A> {
    /// Where it is, in bytes: from the start of the object, or of the holder's block of statics.
    #[inline]
    pub fn offset(self) -> u32 {
        self.slot.load(Ordering::Relaxed)
    }

    /// Its primitive type; `None` for a reference.
    #[inline]
    pub fn base_type(self) -> Option<BaseType> {
        crate::layout::base_type(self.descriptor())
    }

    /// Whether it is `volatile`.
    #[inline]
    pub fn is_volatile(self) -> bool {
        self.flags().contains(FieldFlags::VOLATILE)
    }

    /// Its entry in the class file, with its attributes. `None` if the holder is an outline.
    pub fn info(self) -> Option<phin_classfile::Field<'a, 'a>> {
        self.edition.file()?.field(self.index().into())
    }

    /// The constant that a static field starts with (JVMS 4.7.2).
    pub fn constant_value(self) -> Option<PoolIndex> {
        self.info().filter(|_| self.is_static())?.constant_value().ok()?
    }
}

impl<'a, A: Attachments + 'a> Method<A> {
    pub(super) const NO_SLOT: u32 = u32::MAX;

    /// Whether it is `abstract`.
    #[inline]
    pub fn is_abstract(self) -> bool {
        self.flags().contains(MethodFlags::ABSTRACT)
    }

    /// Whether it is `native`.
    #[inline]
    pub fn is_native(self) -> bool {
        self.flags().contains(MethodFlags::NATIVE)
    }

    /// Whether it is `synchronized`.
    #[inline]
    pub fn is_synchronized(self) -> bool {
        self.flags().contains(MethodFlags::SYNCHRONIZED)
    }

    /// Whether it is an instance initializer, `<init>`.
    #[inline]
    pub fn is_constructor(self) -> bool {
        self.name().as_bytes() == b"<init>"
    }

    /// Whether it takes part in overriding: it is not static, private or an initializer.
    #[inline]
    pub fn is_virtual(self) -> bool {
        !self.flags().intersects(MethodFlags::STATIC | MethodFlags::PRIVATE) && !self.is_constructor()
    }

    /// Whether a call may give it any descriptor (JVMS 2.9.3).
    pub fn is_signature_polymorphic(self) -> bool {
        self.flags().contains(MethodFlags::NATIVE | MethodFlags::VARARGS)
            && self.descriptor().as_bytes().starts_with(b"([Ljava/lang/Object;)")
            && self.edition.has_polymorphic_methods()
    }

    /// Its parameter and return types, parsed on each call.
    ///
    /// # Panics
    /// If the descriptor is malformed, which format checking rules out.
    pub fn parsed_descriptor(self) -> MethodDescriptor<'a> {
        MethodDescriptor::parse(self.descriptor()).expect("format checking accepts only well-formed descriptors")
    }

    /// The number of arguments, counting the receiver.
    pub fn argument_count(self) -> usize {
        self.parsed_descriptor().parameters().len() + usize::from(!self.is_static())
    }

    /// The local variables that the arguments take, counting the receiver.
    pub fn argument_slots(self) -> usize {
        self.parsed_descriptor().parameter_slots() + usize::from(!self.is_static())
    }

    /// Its return type; `None` for `void`.
    pub fn return_type(self) -> Option<FieldType<'a>> {
        self.parsed_descriptor().return_type()
    }

    /// Its entry in the class file, with its attributes. `None` if the holder is an outline.
    pub fn info(self) -> Option<phin_classfile::Method<'a, 'a>> {
        self.edition.file()?.method(self.index().into())
    }

    /// The constant pool that its code and its attributes refer to.
    #[inline]
    pub fn pool(self) -> &'a phin_classfile::ConstantPool<'a> {
        self.edition.pool()
    }

    /// Its body, located on each call.
    pub fn code(self) -> Option<phin_classfile::Code<'a>> {
        self.info()?.code().ok()?
    }

    #[inline]
    pub(crate) fn signature_hash(self) -> u32 {
        self.declaration.hash
    }

    #[inline]
    pub(crate) fn has_signature(self, signature: Signature<'_>) -> bool {
        self.matches(signature)
    }

    /// Meaningful once the holder's tables are built, which publishes it.
    #[inline]
    pub(crate) fn vtable_slot(self) -> Option<u32> {
        Some(self.slot.load(Ordering::Relaxed)).filter(|&slot| slot != Self::NO_SLOT)
    }

    pub(crate) fn set_vtable_slot(self, slot: usize) {
        self.slot.store(slot as u32, Ordering::Relaxed);
    }
}
