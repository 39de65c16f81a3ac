//! The kinds of constant (JVMS 4.4), as they stand in the pool and with their indices followed.

use std::fmt;

use crate::mutf8::Mutf8;

/// An index into the constant pool. Zero names no constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoolIndex(pub u16);

impl PoolIndex {
    /// The index, unless it is the zero that stands for "none".
    #[inline]
    pub fn nonzero(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }
}

impl From<PoolIndex> for usize {
    #[inline]
    fn from(index: PoolIndex) -> usize {
        index.0.into()
    }
}

impl fmt::Display for PoolIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

macro_rules! tags {
    ($($name:ident = $byte:literal),* $(,)?) => {
        /// The kind of a constant.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Tag {
            $(#[doc = concat!("`CONSTANT_", stringify!($name), "`")] $name = $byte,)*
        }

        impl Tag {
            /// The kind that a tag byte stands for.
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Self> {
                match byte {
                    $($byte => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The specification's name for it, without `CONSTANT_`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

tags! {
    Utf8 = 1, Integer = 3, Float = 4, Long = 5, Double = 6, Class = 7, String = 8, Fieldref = 9, Methodref = 10,
    InterfaceMethodref = 11, NameAndType = 12, MethodHandle = 15, MethodType = 16, Dynamic = 17, InvokeDynamic = 18,
    Module = 19, Package = 20,
}

impl Tag {
    /// Whether `ldc` and bootstrap methods can take a constant of this kind (JVMS table 4.4-C).
    pub const fn is_loadable(self) -> bool {
        use Tag::*;
        matches!(self, Integer | Float | Long | Double | Class | String | MethodHandle | MethodType | Dynamic)
    }
}

/// A pool entry as it is stored. [`ConstantPool`](super::ConstantPool)'s typed accessors follow the indices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields carry the specification's names")]
pub enum Constant<'data> {
    /// Text.
    Utf8(Mutf8<'data>),
    /// An `int`.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// A `long`, which takes two entries.
    Long(i64),
    /// A `double`, which takes two entries.
    Double(f64),
    /// A class, interface or array type, by the index of its name.
    Class(PoolIndex),
    /// A `String`, by the index of its text.
    String(PoolIndex),
    /// A `Fieldref`, `Methodref` or `InterfaceMethodref`.
    Member { kind: MemberKind, class: PoolIndex, name_and_type: PoolIndex },
    /// A member without its class.
    NameAndType { name: PoolIndex, descriptor: PoolIndex },
    /// A method handle. [`ReferenceKind::from_byte`] decodes its kind.
    MethodHandle { reference_kind: u8, reference: PoolIndex },
    /// A method type, by the index of its descriptor.
    MethodType(PoolIndex),
    /// A constant that a bootstrap method computes.
    Dynamic { bootstrap_method: u16, name_and_type: PoolIndex },
    /// A call site that a bootstrap method links.
    InvokeDynamic { bootstrap_method: u16, name_and_type: PoolIndex },
    /// A module, by the index of its name.
    Module(PoolIndex),
    /// A package, by the index of its name.
    Package(PoolIndex),
}

impl Constant<'_> {
    /// Its kind.
    pub const fn tag(&self) -> Tag {
        match self {
            Self::Utf8(_) => Tag::Utf8,
            Self::Integer(_) => Tag::Integer,
            Self::Float(_) => Tag::Float,
            Self::Long(_) => Tag::Long,
            Self::Double(_) => Tag::Double,
            Self::Class(_) => Tag::Class,
            Self::String(_) => Tag::String,
            Self::Member { kind: MemberKind::Field, .. } => Tag::Fieldref,
            Self::Member { kind: MemberKind::Method, .. } => Tag::Methodref,
            Self::Member { kind: MemberKind::InterfaceMethod, .. } => Tag::InterfaceMethodref,
            Self::NameAndType { .. } => Tag::NameAndType,
            Self::MethodHandle { .. } => Tag::MethodHandle,
            Self::MethodType(_) => Tag::MethodType,
            Self::Dynamic { .. } => Tag::Dynamic,
            Self::InvokeDynamic { .. } => Tag::InvokeDynamic,
            Self::Module(_) => Tag::Module,
            Self::Package(_) => Tag::Package,
        }
    }
}

/// Which of the three kinds of member reference a constant is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum MemberKind {
    /// `CONSTANT_Fieldref`
    Field = Tag::Fieldref as u8,
    /// `CONSTANT_Methodref`
    Method = Tag::Methodref as u8,
    /// `CONSTANT_InterfaceMethodref`
    InterfaceMethod = Tag::InterfaceMethodref as u8,
}

impl MemberKind {
    #[inline]
    pub(crate) fn of(tag: Tag) -> Option<Self> {
        match tag {
            Tag::Fieldref => Some(Self::Field),
            Tag::Methodref => Some(Self::Method),
            Tag::InterfaceMethodref => Some(Self::InterfaceMethod),
            _ => None,
        }
    }
}

/// A member's name and descriptor (JVMS 4.4.6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameAndType<'data> {
    /// The unqualified name.
    pub name: Mutf8<'data>,
    /// The field or method descriptor.
    pub descriptor: Mutf8<'data>,
}

/// A symbolic reference to a field or method (JVMS 4.4.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef<'data> {
    /// The kind of reference.
    pub kind: MemberKind,
    /// The `Class` constant that it goes through.
    pub class_index: PoolIndex,
    /// That class's name.
    pub class: Mutf8<'data>,
    /// The member's name.
    pub name: Mutf8<'data>,
    /// The member's descriptor.
    pub descriptor: Mutf8<'data>,
}

/// A method handle constant (JVMS 4.4.8).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodHandleRef {
    /// What the handle does with the member.
    pub kind: ReferenceKind,
    /// The member reference.
    pub reference: PoolIndex,
}

/// A dynamic constant or call site (JVMS 4.4.10).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynamicRef<'data> {
    /// A position in the `BootstrapMethods` attribute.
    pub bootstrap_method: u16,
    /// The name passed to the bootstrap method.
    pub name: Mutf8<'data>,
    /// A field descriptor for a constant, a method descriptor for a call site.
    pub descriptor: Mutf8<'data>,
}

/// The behaviour of a method handle (JVMS 5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[allow(missing_docs, reason = "each is named for the instruction that it behaves as")]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    /// The kind that a `reference_kind` byte stands for.
    pub const fn from_byte(byte: u8) -> Option<Self> {
        Some(match byte {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }

    /// Whether the handle reads or writes a field.
    pub const fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}
