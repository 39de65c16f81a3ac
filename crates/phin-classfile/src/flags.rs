//! Access flags (JVMS 4.1, 4.5, 4.6). Bits that have no name are kept.

/// Declares a set of two-byte flags, each documented by the name that the specification gives it.
macro_rules! access_flags {
    ($(#[$doc:meta])* $name:ident { $($flag:ident = $bit:literal),* $(,)? }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u16 {
                $(#[doc = concat!("`ACC_", stringify!($flag), "`")] const $flag = $bit;)*
            }
        }
    };
}

access_flags! {
    /// The flags of a class. `PRIVATE`, `PROTECTED` and `STATIC` have meaning only in `InnerClasses`.
    ClassFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, SUPER = 0x0020,
        INTERFACE = 0x0200, ABSTRACT = 0x0400, SYNTHETIC = 0x1000, ANNOTATION = 0x2000, ENUM = 0x4000, MODULE = 0x8000,
    }
}

access_flags! {
    /// The flags of a field.
    FieldFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, VOLATILE = 0x0040,
        TRANSIENT = 0x0080, SYNTHETIC = 0x1000, ENUM = 0x4000,
    }
}

access_flags! {
    /// The flags of a method.
    MethodFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, SYNCHRONIZED = 0x0020,
        BRIDGE = 0x0040, VARARGS = 0x0080, NATIVE = 0x0100, ABSTRACT = 0x0400, STRICT = 0x0800, SYNTHETIC = 0x1000,
    }
}

access_flags! {
    /// The flags of a parameter in `MethodParameters` (JVMS 4.7.24).
    ParameterFlags { FINAL = 0x0010, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}

access_flags! {
    /// The flags of a module (JVMS 4.7.25).
    ModuleFlags { OPEN = 0x0020, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}

access_flags! {
    /// The flags of a module's dependence.
    RequiresFlags { TRANSITIVE = 0x0020, STATIC_PHASE = 0x0040, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}

access_flags! {
    /// The flags of an exported or opened package.
    PackageFlags { SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}
