//! Why a class file is refused, as data, and the Java error that HotSpot throws for it.

use std::fmt;

use crate::attribute::AttributeKind;
use crate::error::{Error, ErrorKind};
use crate::mutf8::{Mutf8, Mutf8Buf};
use crate::version::{Release, Version};

/// A class file that a JVM refuses to load. It displays as HotSpot's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    violation: Violation,
    class: Option<Mutf8Buf>,
    offset: usize,
}

impl FormatError {
    #[cold]
    #[inline(never)]
    pub(super) fn new(violation: Violation, offset: usize) -> Self {
        Self(Box::new(Details { violation, class: None, offset }))
    }

    /// The error to throw when [`ClassFile::parse`](crate::ClassFile::parse) fails on the class called `name`.
    pub fn from_parse(error: Error, name: Option<Mutf8<'_>>) -> Self {
        Self::from(error).in_class(name)
    }

    pub(super) fn in_class(mut self, name: Option<Mutf8<'_>>) -> Self {
        self.0.class = name.map(Into::into);
        self
    }

    pub(super) fn at(mut self, offset: usize) -> Self {
        self.0.offset = offset;
        self
    }

    /// The rule that is broken.
    pub fn violation(&self) -> &Violation {
        &self.0.violation
    }

    /// Where the checks had got to, in bytes from the start of the file: at the fault, or just past it.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The internal name of the Java error's class.
    pub fn java_class(&self) -> &'static str {
        match self.0.violation {
            Violation::VersionTooOld { .. }
            | Violation::VersionTooNew { .. }
            | Violation::OtherPreview { .. }
            | Violation::PreviewDisabled { .. }
            | Violation::MinorVersion { .. } => "java/lang/UnsupportedClassVersionError",
            Violation::Module | Violation::WrongName { .. } => "java/lang/NoClassDefFoundError",
            _ => "java/lang/ClassFormatError",
        }
    }
}

impl From<Error> for FormatError {
    #[cold]
    fn from(error: Error) -> Self {
        let violation = match *error.kind() {
            ErrorKind::Truncated => Violation::Truncated,
            ErrorKind::TrailingBytes => Violation::ExtraBytes,
            ErrorKind::BadMagic(magic) => Violation::BadMagic { magic },
            ErrorKind::EmptyPool => Violation::EmptyPool,
            ErrorKind::UnknownTag(tag) => Violation::UnknownTag { tag },
            ErrorKind::WideConstantAtEnd(index) => Violation::WideConstantAtEnd { index: index.0 },
            ErrorKind::WrongConstant { index, .. } => Violation::BadIndex { index: index.0 },
            cause => Violation::Unreadable { cause },
        };
        Self::new(violation, error.offset())
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.0.class.as_ref().map_or(Mutf8::from_ascii("<Unknown>"), Mutf8Buf::as_mutf8);
        self.0.violation.describe(class, f)
    }
}

impl std::error::Error for FormatError {}

/// What an attribute belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Owner {
    Class,
    Field,
    Method,
    Code,
    RecordComponent,
}

/// Declares each violation with its message, which is also its documentation. `$class` names the class there.
macro_rules! violations {
    ($class:ident; $($name:ident $({ $($field:ident: $type:ty),* })? => $message:literal $([$($argument:expr),*])?,)*) => {
        /// A rule of the format that a class file breaks.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each variant's message shows its fields")]
        pub enum Violation {
            $(#[doc = concat!("`", $message, "`")] $name $({ $($field: $type),* })?,)*
        }

        impl Violation {
            fn describe(&self, $class: Mutf8<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$name $({ $($field),* })? => write!(f, $message $($(, $argument)*)?),)*
                }
            }
        }
    };
}

violations! { class;
    Truncated => "Truncated class file",
    ExtraBytes => "Extra bytes at the end of class file {class}",
    Unreadable { cause: ErrorKind } => "Unreadable class file {class}: {cause}",
    BadMagic { magic: u32 } => "Incompatible magic value {magic} in class file {class}",
    VersionTooOld { version: Version }
        => "{class} (class file version {version}) was compiled with an invalid major version",
    VersionTooNew { version: Version, release: Release }
        => "{class} has been compiled by a more recent version of the Java Runtime (class file version {version}), \
            this version of the Java Runtime only recognizes class file versions up to {}" [release.class_version()],
    OtherPreview { version: Version, release: Release }
        => "{class} (class file version {version}) was compiled with preview features that are unsupported. \
            This version of the Java Runtime only recognizes preview features for class file version {}.65535"
            [release.class_version().major],
    PreviewDisabled { version: Version }
        => "Preview features are not enabled for {class} (class file version {version}). \
            Try running with '--enable-preview'",
    MinorVersion { version: Version }
        => "{class} (class file version {version}) was compiled with an invalid non-zero minor version",

    EmptyPool => "Illegal constant pool size 0 in class file {class}",
    UnknownTag { tag: u8 } => "Unknown constant tag {tag} in class file {class}",
    TagTooNew { tag: u8 } => "Class file version does not support constant tag {tag} in class file {class}",
    WideConstantAtEnd { index: u16 } => "Invalid constant pool entry {index} in class file {class}",
    IllegalUtf8 => "Illegal UTF8 string in constant pool in class file {class}",
    BadIndex { index: u16 } => "Invalid constant pool index {index} in class file {class}",
    BadHandleTarget { index: u16, expected: &'static str }
        => "Invalid constant pool index {index} in class file {class} (not {expected})",
    BadHandleKind { index: u16 } => "Bad method handle kind at constant pool index {index} in class file {class}",
    EmptyText { index: u16 } => "Illegal zero length constant pool entry at {index} in class {class}",
    BadMethodName { index: u16 } => "Bad method name at constant pool index {index} in class file {class}",
    BadConstructorName { index: u16 } => "Bad constructor name at constant pool index {index} in class file {class}",

    IllegalClassName { name: Mutf8Buf } => "Illegal class name \"{name}\" in class file {class}",
    IllegalFieldName { name: Mutf8Buf } => "Illegal field name \"{name}\" in class {class}",
    IllegalMethodName { name: Mutf8Buf } => "Illegal method name \"{name}\" in class {class}",
    IllegalDescriptor { of: &'static str, name: Mutf8Buf, descriptor: Mutf8Buf }
        => "{of} \"{name}\" in class {class} has illegal signature \"{descriptor}\"",
    IllegalNameInDescriptor => "Class name is empty or contains illegal character in descriptor in class file {class}",
    TooManyDimensions => "Array type descriptor has more than 255 dimensions in class file {class}",

    Module => "{class} is not a class because access_flag ACC_MODULE is set",
    ClassFlags { flags: u16 } => "Illegal class modifiers in class {class}: 0x{flags:X}",
    BadThisClass { index: u16 } => "Invalid this class index {index} in constant pool in class file {class}",
    ThisClassIsArray => "Bad class name in class file {class}",
    WrongName { found: Mutf8Buf } => "{class} (wrong name: {found})",
    BadSuperclass { index: u16 } => "Invalid superclass index {index} in class file {class}",
    SuperclassIsArray => "Bad superclass name in class file {class}",
    InterfaceWithSuperclass => "Interfaces must have java.lang.Object as superclass in class file {class}",
    ObjectWithInterface => "java.lang.Object cannot implement an interface in class file {class}",
    BadInterface { index: u16 } => "Interface name has bad constant pool index {index} in class file {class}",
    InterfaceIsArray => "Bad interface name in class file {class}",
    DuplicateInterface { name: Mutf8Buf } => "Duplicate interface name \"{name}\" in class file {class}",

    FieldFlags { flags: u16 } => "Illegal field modifiers in class {class}: 0x{flags:X}",
    BadFieldPart { part: &'static str, index: u16 }
        => "Invalid constant pool index {index} for field {part} in class file {class}",
    DuplicateMember { kind: &'static str, name: Mutf8Buf, descriptor: Mutf8Buf }
        => "Duplicate {kind} name \"{name}\" with signature \"{}\" in class file {class}"
            [descriptor.to_string().replace('/', ".")],
    BadConstantValue { index: u16 }
        => "Bad initial value index {index} in ConstantValue attribute in class file {class}",
    InconsistentConstantValue => "Inconsistent constant value type in class file {class}",
    BadStringValue => "Bad string initial value in class file {class}",
    ConstantValueOfArray { index: u16 } => "Unable to set initial value {index} in class file {class}",

    MethodFlags { name: Mutf8Buf, flags: u16 } => "Method {name} in class {class} has illegal modifiers: 0x{flags:X}",
    BadMethodPart { part: &'static str, index: u16 }
        => "Illegal constant pool index {index} for method {part} in class file {class}",
    InitializerNotStatic => "Method <clinit> is not static in class file {class}",
    InterfaceConstructor => "Interface cannot have a method named <init>, class file {class}",
    TooManyArguments => "Too many arguments in method signature in class file {class}",
    UnexpectedCode => "Code attribute in native or abstract methods in class file {class}",
    AbsentCode => "Absent Code attribute in method that is not native or abstract in class file {class}",
    BadException { index: u16 } => "Exception name has bad type at constant pool {index} in class file {class}",

    TooFewLocals => "Arguments can't fit into locals in class file {class}",
    CodeLength { length: u32 } => "Invalid method Code length {length} in class file {class}",
    HandlerRange => "Illegal exception table range in class file {class}",
    HandlerTarget => "Illegal exception table handler in class file {class}",
    CatchType => "Catch type in exception table has bad constant type in class file {class}",
    LineOutsideCode => "Invalid pc in LineNumberTable in class file {class}",
    VariableOutOfRange { part: &'static str, value: u32, table: AttributeKind }
        => "Invalid {part} {value} in {} in class file {class}" [table.name()],
    BadVariablePart { part: &'static str, index: u16, table: AttributeKind }
        => "{part} index {index} in {} has bad constant type in class file {class}" [table.name()],
    DuplicateVariable { name: Mutf8Buf, table: AttributeKind }
        => "Duplicated {} attribute entry for '{name}' in class file {class}" [table.name()],
    UnmatchedVariableType { name: Mutf8Buf }
        => "LVTT entry for '{name}' in class file {class} does not match any LVT entry",

    BadAttributeName { owner: Owner, index: u16 } => "{} in class file {class}" [bad_attribute_name(*owner, *index)],
    RepeatedAttribute { owner: Owner, kind: AttributeKind }
        => "{} in class file {class}" [repeated_attribute(*owner, *kind)],
    AttributeLength { owner: Owner, kind: AttributeKind, length: u32 }
        => "{} in class file {class}" [attribute_length(*owner, *kind, *length)],
    MethodParametersLength { length: u32 }
        => "Invalid MethodParameters method attribute length {length} in class file",
    BadTextAttribute { kind: AttributeKind, index: u16 }
        => "Invalid {} attribute at constant pool index {index} in class file {class}" [kind.name()],
    BadClassSignature { index: u16 }
        => "Invalid constant pool index {index} in Signature attribute in class file {class}",
    BadConstantType { role: &'static str, index: u16 } => "{role} {index} has bad constant type in class file {class}",
    OuterClassIsArray => "Outer class is an array class in class file {class}",
    OwnOuterClass => "Class is both outer and inner class in class file {class}",
    DuplicateInnerClass => "Duplicate entry in InnerClasses attribute in class file {class}",
    NoEnclosingClass => "Invalid class index in EnclosingMethod attribute in class file {class}",
    BadEnclosingPart { part: &'static str }
        => "Invalid or out-of-bounds {part} index in EnclosingMethod attribute in class file {class}",
    NestConflict { first: AttributeKind, second: AttributeKind }
        => "Conflicting {} and {} attributes in class file {class}" [first.name(), second.name()],
    SealedFinalClass => "PermittedSubclasses attribute in final class file {class}",
    BadComponentPart { part: &'static str, index: u16 }
        => "Invalid constant pool index {index} for {part} in Record attribute in class file {class}",
    NoBootstrapMethods => "Missing BootstrapMethods attribute in class file {class}",
    TooFewBootstrapMethods => "Short length on BootstrapMethods in class file {class}",
    BootstrapMethodsOverrun
        => "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value in class file {class}",
}

fn bad_attribute_name(owner: Owner, index: u16) -> String {
    match owner {
        Owner::Class => format!("Attribute name has bad constant pool index {index}"),
        Owner::Field => format!("Invalid field attribute index {index}"),
        Owner::Method => format!("Invalid method attribute name index {index}"),
        Owner::Code => format!("Invalid code attribute name index {index}"),
        Owner::RecordComponent => format!("Invalid Record attribute name index {index}"),
    }
}

fn repeated_attribute(owner: Owner, kind: AttributeKind) -> String {
    use AttributeKind as K;
    let of = match (owner, kind) {
        (_, K::ConstantValue) => return "Duplicate ConstantValue attribute".into(),
        (Owner::Class | Owner::Code, _) | (_, K::Code | K::Exceptions | K::MethodParameters) => "",
        (Owner::Field, _) => " for field",
        (Owner::Method, _) => " for method",
        (Owner::RecordComponent, _) => " for Record component",
    };
    format!("Multiple {} attributes{of}", kind.name())
}

fn attribute_length(owner: Owner, kind: AttributeKind, length: u32) -> String {
    use AttributeKind as K;
    let name = kind.name();
    match (owner, kind) {
        (_, K::Code) => "Code segment has wrong length".into(),
        (Owner::Field, K::Signature) => format!("Wrong size {length} for field's Signature attribute"),
        (Owner::Field, _) => format!("Invalid {name} field attribute length {length}"),
        (Owner::Method, K::Signature) => format!("Invalid Signature attribute length {length}"),
        (Owner::RecordComponent, _) => format!("Invalid {name} attribute length {length} in Record component"),
        (_, K::Exceptions | K::LineNumberTable | K::Record) => format!("{name} attribute has wrong length"),
        (Owner::Method, _) => format!("Invalid {name} method attribute length {length}"),
        (Owner::Code, _) => format!("{name} has wrong length"),
        (_, K::Synthetic | K::Deprecated) => format!("Invalid {name} classfile attribute length {length}"),
        (_, K::Signature | K::EnclosingMethod) => format!("Wrong {name} attribute length {length}"),
        (_, K::BootstrapMethods) if length < 2 => format!("Invalid BootstrapMethods attribute length {length}"),
        (_, K::BootstrapMethods) => "Bad length on BootstrapMethods".into(),
        _ => format!("Wrong {name} attribute length"),
    }
}
