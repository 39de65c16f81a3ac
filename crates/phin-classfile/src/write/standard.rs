//! The standard attributes as owned, typed values (JVMS 4.7).

use super::output::{Encode, Output, Written};
use super::{Annotation, Attribute, Code, Contents, ElementValue, FrameChange, Module, Pool};
use super::{StackMapWriter, TypeAnnotation, WriteError};
use crate::attribute::{self, AttributeKind, EnclosingMethod, InnerClass, LineNumber, LocalVariable, MethodParameter};
use crate::error::Result;
use crate::instruction::Bci;
use crate::mutf8::Mutf8Buf;
use crate::pool::PoolIndex;

/// An entry of `BootstrapMethods`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootstrapMethod {
    /// The `MethodHandle` constant to invoke.
    pub method: PoolIndex,
    /// The loadable constants to pass to it.
    pub arguments: Vec<PoolIndex>,
}

/// An entry of `Record`.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordComponent {
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// The `Utf8` constant of its descriptor.
    pub descriptor: PoolIndex,
    /// Its signature and annotations.
    pub attributes: Vec<Attribute>,
}

/// Declares [`Standard`], whose variants are named as their kinds are.
macro_rules! standard {
    ($($name:ident $(($contents:ty))?,)*) => {
        /// A standard attribute, owned. [`Attribute::standard`] encodes one, and [`Attribute::to_standard`] decodes one.
        ///
        /// The variants hold what those of [`attribute::Attribute`] do.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Standard {
            $(#[doc = concat!("`", stringify!($name), "`")] $name $(($contents))?,)*
        }

        impl Standard {
            /// Which attribute it is.
            pub fn kind(&self) -> AttributeKind {
                match self {
                    $(Self::$name { .. } => AttributeKind::$name,)*
                }
            }
        }
    };
}

standard! {
    Code(Code),
    LineNumberTable(Vec<LineNumber>),
    LocalVariableTable(Vec<LocalVariable>),
    StackMapTable(Vec<(Bci, FrameChange)>),
    Signature(PoolIndex),
    LocalVariableTypeTable(Vec<LocalVariable>),
    Exceptions(Vec<PoolIndex>),
    ConstantValue(PoolIndex),
    SourceFile(PoolIndex),
    InnerClasses(Vec<InnerClass>),
    EnclosingMethod(EnclosingMethod),
    Synthetic,
    Deprecated,
    SourceDebugExtension(Mutf8Buf),
    RuntimeVisibleAnnotations(Vec<Annotation>),
    RuntimeInvisibleAnnotations(Vec<Annotation>),
    RuntimeVisibleParameterAnnotations(Vec<Vec<Annotation>>),
    RuntimeInvisibleParameterAnnotations(Vec<Vec<Annotation>>),
    RuntimeVisibleTypeAnnotations(Vec<TypeAnnotation>),
    RuntimeInvisibleTypeAnnotations(Vec<TypeAnnotation>),
    AnnotationDefault(ElementValue),
    BootstrapMethods(Vec<BootstrapMethod>),
    MethodParameters(Vec<MethodParameter>),
    Module(Module),
    ModulePackages(Vec<PoolIndex>),
    ModuleMainClass(PoolIndex),
    NestHost(PoolIndex),
    NestMembers(Vec<PoolIndex>),
    Record(Vec<RecordComponent>),
    PermittedSubclasses(Vec<PoolIndex>),
}

fn owned<T, Owned: From<T>>(items: impl IntoIterator<Item = T>) -> Vec<Owned> {
    items.into_iter().map(Owned::from).collect()
}

impl Standard {
    /// An owned copy of a decoded attribute, unless it is an unknown one. Only a `StackMapTable` can still be malformed.
    pub fn copy_of(attribute: attribute::Attribute<'_>) -> Result<Option<Self>> {
        use attribute::Attribute as A;
        Ok(Some(match attribute {
            A::Code(code) => Self::Code(code.into()),
            A::LineNumberTable(rows) => Self::LineNumberTable(owned(rows)),
            A::LocalVariableTable(rows) => Self::LocalVariableTable(owned(rows)),
            A::StackMapTable(frames) => Self::StackMapTable(
                frames.map(|frame| frame.map(|frame| (frame.bci, frame.change.into()))).collect::<Result<_>>()?,
            ),
            A::Signature(text) => Self::Signature(text),
            A::LocalVariableTypeTable(rows) => Self::LocalVariableTypeTable(owned(rows)),
            A::Exceptions(classes) => Self::Exceptions(owned(classes)),
            A::ConstantValue(constant) => Self::ConstantValue(constant),
            A::SourceFile(text) => Self::SourceFile(text),
            A::InnerClasses(rows) => Self::InnerClasses(owned(rows)),
            A::EnclosingMethod(method) => Self::EnclosingMethod(method),
            A::Synthetic => Self::Synthetic,
            A::Deprecated => Self::Deprecated,
            A::SourceDebugExtension(text) => Self::SourceDebugExtension(text.into()),
            A::RuntimeVisibleAnnotations(list) => Self::RuntimeVisibleAnnotations(owned(list)),
            A::RuntimeInvisibleAnnotations(list) => Self::RuntimeInvisibleAnnotations(owned(list)),
            A::RuntimeVisibleParameterAnnotations(lists) => {
                Self::RuntimeVisibleParameterAnnotations(lists.map(owned).collect())
            }
            A::RuntimeInvisibleParameterAnnotations(lists) => {
                Self::RuntimeInvisibleParameterAnnotations(lists.map(owned).collect())
            }
            A::RuntimeVisibleTypeAnnotations(list) => Self::RuntimeVisibleTypeAnnotations(owned(list)),
            A::RuntimeInvisibleTypeAnnotations(list) => Self::RuntimeInvisibleTypeAnnotations(owned(list)),
            A::AnnotationDefault(value) => Self::AnnotationDefault(value.into()),
            A::BootstrapMethods(methods) => Self::BootstrapMethods(owned(methods)),
            A::MethodParameters(rows) => Self::MethodParameters(owned(rows)),
            A::Module(module) => Self::Module(module.into()),
            A::ModulePackages(packages) => Self::ModulePackages(owned(packages)),
            A::ModuleMainClass(class) => Self::ModuleMainClass(class),
            A::NestHost(class) => Self::NestHost(class),
            A::NestMembers(classes) => Self::NestMembers(owned(classes)),
            A::Record(components) => Self::Record(owned(components)),
            A::PermittedSubclasses(classes) => Self::PermittedSubclasses(owned(classes)),
            A::Unknown(_) => return Ok(None),
        }))
    }

    pub(crate) fn into_contents(self) -> Result<Contents, WriteError> {
        let mut out = Output::default();
        match self {
            Self::Code(code) => return Ok(Contents::Code(code)),
            Self::StackMapTable(frames) => {
                let mut table = StackMapWriter::default();
                frames.iter().try_for_each(|(bci, change)| table.push(*bci, change))?;
                return Ok(Contents::Bytes(table.into_bytes()));
            }
            Self::LineNumberTable(rows) => out.list("line numbers", &rows),
            Self::LocalVariableTable(rows) | Self::LocalVariableTypeTable(rows) => out.list("local variables", &rows),
            Self::Signature(index)
            | Self::ConstantValue(index)
            | Self::SourceFile(index)
            | Self::ModuleMainClass(index)
            | Self::NestHost(index) => index.encode(&mut out),
            Self::Exceptions(indices)
            | Self::ModulePackages(indices)
            | Self::NestMembers(indices)
            | Self::PermittedSubclasses(indices) => out.list("entries in an attribute", &indices),
            Self::InnerClasses(rows) => out.list("inner classes", &rows),
            Self::EnclosingMethod(EnclosingMethod { class, method }) => out.index(class).optional(method).done(),
            Self::Synthetic | Self::Deprecated => Ok(()),
            Self::SourceDebugExtension(text) => out.bytes(text.as_bytes()).done(),
            Self::RuntimeVisibleAnnotations(list) | Self::RuntimeInvisibleAnnotations(list) => list.encode(&mut out),
            Self::RuntimeVisibleParameterAnnotations(lists) | Self::RuntimeInvisibleParameterAnnotations(lists) => {
                out.short_list("parameters", &lists)
            }
            Self::RuntimeVisibleTypeAnnotations(list) | Self::RuntimeInvisibleTypeAnnotations(list) => {
                out.list("annotations", &list)
            }
            Self::AnnotationDefault(value) => value.encode(&mut out),
            Self::BootstrapMethods(methods) => out.list("bootstrap methods", &methods),
            Self::MethodParameters(rows) => out.short_list("parameters", &rows),
            Self::Module(module) => module.encode(&mut out),
            Self::Record(components) => out.list("record components", &components),
        }?;
        Ok(Contents::Bytes(out.0))
    }
}

impl Attribute {
    /// Any standard attribute, from its value.
    pub fn standard(pool: &mut Pool, value: Standard) -> Result<Self, WriteError> {
        Ok(Self { name: pool.attribute_name(value.kind()), contents: value.into_contents()? })
    }

    /// The attribute's value, if it is a standard one. An error's offset counts from the start of its contents.
    pub fn to_standard(&self, pool: &Pool) -> Result<Option<Standard>> {
        match &self.contents {
            Contents::Code(code) | Contents::Unframed(code) => Ok(Some(Standard::Code(code.clone()))),
            Contents::Bytes(_) => self.decode(pool)?.map_or(Ok(None), Standard::copy_of),
        }
    }
}

impl From<attribute::BootstrapMethod<'_>> for BootstrapMethod {
    fn from(entry: attribute::BootstrapMethod<'_>) -> Self {
        Self { method: entry.method, arguments: owned(entry.arguments) }
    }
}

impl From<attribute::RecordComponent<'_>> for RecordComponent {
    fn from(component: attribute::RecordComponent<'_>) -> Self {
        Self { name: component.name, descriptor: component.descriptor, attributes: owned(component.attributes) }
    }
}

impl Encode for BootstrapMethod {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.method).list("bootstrap arguments", &self.arguments)
    }
}

impl Encode for RecordComponent {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.name).index(self.descriptor).list("attributes", &self.attributes)
    }
}

impl Encode for LineNumber {
    #[inline]
    fn encode(&self, out: &mut Output) -> Written {
        out.bci(self.start)?.u16(self.line).done()
    }
}

impl Encode for LocalVariable {
    #[inline]
    fn encode(&self, out: &mut Output) -> Written {
        out.bci(self.start)?.u16(self.length).index(self.name).index(self.descriptor).u16(self.local.0).done()
    }
}

impl Encode for InnerClass {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.inner).optional(self.outer).optional(self.name).u16(self.access_flags.bits()).done()
    }
}

impl Encode for MethodParameter {
    fn encode(&self, out: &mut Output) -> Written {
        out.optional(self.name).u16(self.access_flags.bits()).done()
    }
}
