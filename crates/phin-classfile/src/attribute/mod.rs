//! Attributes (JVMS 4.7). A [`RawAttribute`] gives its bytes as they are, or decodes into an [`Attribute`].

mod annotation;
mod class;
mod code;
mod inner_classes;
mod module;
mod raw;
mod stack_map;
mod type_annotation;

pub use annotation::{Annotation, Element, ElementValue, MAX_NESTING};
pub use class::{BootstrapMethod, EnclosingMethod, MethodParameter, RecordComponent};
pub use code::{Code, ExceptionHandler, LineNumber, LocalVariable};
pub use inner_classes::InnerClass;
pub(crate) use inner_classes::{Ambiguity, first_ambiguity};
pub use module::{Module, PackageAccess, Provides, Requires};
pub use raw::{Attributes, RawAttribute};
pub use stack_map::{FrameChange, FrameHeader, StackMapFrame, StackMapFrames, VerificationType};
pub use type_annotation::{LocalRange, Target, TypeAnnotation, TypePathStep};

use nom::Parser;
use nom::combinator::rest;

use crate::error::Result;
use crate::grammar::{Parsed, Structure, index, list, table, u1, u2};
use crate::list::List;
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::Reader;
use crate::table::Table;

/// Declares the standard attributes once: for each its name, the Java release that brought it, and its contents.
macro_rules! standard_attributes {
    ($($(#[$doc:meta])* $name:ident $(($contents:ty))? since $release:literal,)*) => {
        /// A decoded attribute. Its lists borrow the file.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Attribute<'data> {
            $($(#[$doc])* $name $(($contents))?,)*
            /// An attribute that the specification does not define.
            Unknown(RawAttribute<'data>),
        }

        /// The name of a standard attribute.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum AttributeKind {
            $($(#[$doc])* $name,)*
        }

        impl AttributeKind {
            /// How many there are.
            pub(crate) const COUNT: usize = [$(Self::$name),*].len();

            /// The standard attribute of that name.
            #[inline]
            pub fn from_name(name: Mutf8<'_>) -> Option<Self> {
                $(if name.as_bytes() == stringify!($name).as_bytes() {
                    return Some(Self::$name);
                })*
                None
            }

            /// Its name in a class file.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The first Java release in whose class files HotSpot recognizes it.
            #[inline]
            pub const fn since(self) -> u16 {
                match self {
                    $(Self::$name => $release,)*
                }
            }
        }
    };
}

standard_attributes! {
    /// A method's body.
    Code(Code<'data>) since 1,
    /// Source lines by instruction.
    LineNumberTable(Table<'data, LineNumber>) since 1,
    /// The names and descriptors of local variables.
    LocalVariableTable(Table<'data, LocalVariable>) since 1,
    /// The types that the verifier expects at branch targets.
    StackMapTable(StackMapFrames<'data>) since 6,
    /// The `Utf8` constant of a generic signature.
    Signature(PoolIndex) since 5,
    /// The generic signatures of local variables.
    LocalVariableTypeTable(Table<'data, LocalVariable>) since 5,
    /// The `Class` constants of a `throws` clause.
    Exceptions(Table<'data, PoolIndex>) since 1,
    /// The constant that a static field starts with.
    ConstantValue(PoolIndex) since 1,
    /// The `Utf8` constant of the source file's name.
    SourceFile(PoolIndex) since 1,
    /// The nested classes that the class declares or mentions.
    InnerClasses(Table<'data, InnerClass>) since 1,
    /// Where a local or anonymous class is declared.
    EnclosingMethod(EnclosingMethod) since 5,
    /// Marks what the source does not declare.
    Synthetic since 1,
    /// Marks what has been superseded.
    Deprecated since 1,
    /// Text for debuggers, such as a source map.
    SourceDebugExtension(Mutf8<'data>) since 1,
    /// Annotations that reflection sees.
    RuntimeVisibleAnnotations(List<'data, Annotation<'data>>) since 5,
    /// Annotations that only tools see.
    RuntimeInvisibleAnnotations(List<'data, Annotation<'data>>) since 5,
    /// For each parameter, the annotations that reflection sees.
    RuntimeVisibleParameterAnnotations(List<'data, List<'data, Annotation<'data>>>) since 5,
    /// For each parameter, the annotations that only tools see.
    RuntimeInvisibleParameterAnnotations(List<'data, List<'data, Annotation<'data>>>) since 5,
    /// Annotations on uses of types that reflection sees.
    RuntimeVisibleTypeAnnotations(List<'data, TypeAnnotation<'data>>) since 5,
    /// Annotations on uses of types that only tools see.
    RuntimeInvisibleTypeAnnotations(List<'data, TypeAnnotation<'data>>) since 5,
    /// The default value of an annotation interface's element.
    AnnotationDefault(ElementValue<'data>) since 5,
    /// What dynamic constants and call sites invoke.
    BootstrapMethods(List<'data, BootstrapMethod<'data>>) since 7,
    /// The names and flags of a method's parameters.
    MethodParameters(Table<'data, MethodParameter>) since 1,
    /// A module's declaration.
    Module(Module<'data>) since 9,
    /// The `Package` constants of all of a module's packages.
    ModulePackages(Table<'data, PoolIndex>) since 9,
    /// The `Class` constant of a module's main class.
    ModuleMainClass(PoolIndex) since 9,
    /// The `Class` constant of the nest's host.
    NestHost(PoolIndex) since 11,
    /// The `Class` constants of the nest's other members.
    NestMembers(Table<'data, PoolIndex>) since 11,
    /// A record's components.
    Record(List<'data, RecordComponent<'data>>) since 16,
    /// The `Class` constants of a sealed class's direct subclasses.
    PermittedSubclasses(Table<'data, PoolIndex>) since 17,
}

impl<'data> RawAttribute<'data> {
    /// Decodes the attribute by its name, wherever it stands and whatever the class's version.
    #[inline(always)]
    pub fn decode(&self, pool: &ConstantPool<'data>) -> Result<Attribute<'data>> {
        self.decode_as(AttributeKind::from_name(self.name(pool)?))
    }

    #[inline(always)]
    pub(crate) fn decode_as(&self, kind: Option<AttributeKind>) -> Result<Attribute<'data>> {
        let Some(kind) = kind else { return Ok(Attribute::Unknown(*self)) };
        let mut reader = self.reader();
        let attribute = match kind {
            // Nearly every method has these. As rules, even the two tables cost `cargo xtask peers` 3% of its parsing.
            AttributeKind::Code => return Code::parse(*self).map(Attribute::Code),
            AttributeKind::StackMapTable => return StackMapFrames::parse(reader).map(Attribute::StackMapTable),
            AttributeKind::LineNumberTable => Attribute::LineNumberTable(reader.table()?),
            AttributeKind::LocalVariableTable => Attribute::LocalVariableTable(reader.table()?),
            _ => reader.apply(|input| contents(kind, input))?,
        };
        reader.finish().map(|()| attribute)
    }
}

/// What follows the length in an attribute of that kind.
#[inline(never)]
fn contents(kind: AttributeKind, input: Reader<'_>) -> Parsed<'_, Attribute<'_>> {
    use {Attribute as A, AttributeKind as K};
    match kind {
        K::Code | K::StackMapTable | K::LineNumberTable | K::LocalVariableTable => {
            unreachable!("{kind:?} has a reader of its own")
        }
        K::LocalVariableTypeTable => table(u2).map(A::LocalVariableTypeTable).parse(input),
        K::Signature => index.map(A::Signature).parse(input),
        K::Exceptions => table(u2).map(A::Exceptions).parse(input),
        K::ConstantValue => index.map(A::ConstantValue).parse(input),
        K::SourceFile => index.map(A::SourceFile).parse(input),
        K::InnerClasses => table(u2).map(A::InnerClasses).parse(input),
        K::EnclosingMethod => EnclosingMethod::parse.map(A::EnclosingMethod).parse(input),
        K::Synthetic => Ok((input, A::Synthetic)),
        K::Deprecated => Ok((input, A::Deprecated)),
        K::SourceDebugExtension => {
            rest.map(|text: Reader<'_>| A::SourceDebugExtension(Mutf8::from_bytes(text.rest()))).parse(input)
        }
        K::RuntimeVisibleAnnotations => List::parse.map(A::RuntimeVisibleAnnotations).parse(input),
        K::RuntimeInvisibleAnnotations => List::parse.map(A::RuntimeInvisibleAnnotations).parse(input),
        K::RuntimeVisibleParameterAnnotations => {
            list(u1, List::parse).map(A::RuntimeVisibleParameterAnnotations).parse(input)
        }
        K::RuntimeInvisibleParameterAnnotations => {
            list(u1, List::parse).map(A::RuntimeInvisibleParameterAnnotations).parse(input)
        }
        K::RuntimeVisibleTypeAnnotations => List::parse.map(A::RuntimeVisibleTypeAnnotations).parse(input),
        K::RuntimeInvisibleTypeAnnotations => List::parse.map(A::RuntimeInvisibleTypeAnnotations).parse(input),
        K::AnnotationDefault => ElementValue::parse.map(A::AnnotationDefault).parse(input),
        K::BootstrapMethods => List::parse.map(A::BootstrapMethods).parse(input),
        K::MethodParameters => table(u1).map(A::MethodParameters).parse(input),
        K::Module => Module::parse.map(A::Module).parse(input),
        K::ModulePackages => table(u2).map(A::ModulePackages).parse(input),
        K::ModuleMainClass => index.map(A::ModuleMainClass).parse(input),
        K::NestHost => index.map(A::NestHost).parse(input),
        K::NestMembers => table(u2).map(A::NestMembers).parse(input),
        K::Record => List::parse.map(A::Record).parse(input),
        K::PermittedSubclasses => table(u2).map(A::PermittedSubclasses).parse(input),
    }
}
