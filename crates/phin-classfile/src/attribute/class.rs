//! The smaller structures inside attributes, and a class's attributes as a JVM sees them.

use nom::Parser;

use super::{AttributeKind, Attributes, InnerClass, Module, RawAttribute, first_ambiguity};
use crate::class::ClassFile;
use crate::flags::ParameterFlags;
use crate::grammar::{Parsed, Rule, Structure, index, optional_index, table, u2};
use crate::list::List;
use crate::mutf8::Mutf8;
use crate::pool::PoolIndex;
use crate::reader::{Reader, index_at, u16_at};
use crate::table::{Row, Table};

/// An entry of `BootstrapMethods` (JVMS 4.7.23).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BootstrapMethod<'data> {
    /// The `MethodHandle` constant to invoke.
    pub method: PoolIndex,
    /// The loadable constants to pass to it.
    pub arguments: Table<'data, PoolIndex>,
}

impl<'data> Structure<'data> for BootstrapMethod<'data> {
    #[inline]
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (index, table(u2)).map(|(method, arguments)| Self { method, arguments }).parse(input)
    }
}

/// The contents of `EnclosingMethod` (JVMS 4.7.7).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    /// The `Class` constant of the innermost enclosing class.
    pub class: PoolIndex,
    /// The `NameAndType` constant of the method; `None` in an initializer.
    pub method: Option<PoolIndex>,
}

impl<'data> Structure<'data> for EnclosingMethod {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (index, optional_index).map(|(class, method)| Self { class, method }).parse(input)
    }
}

/// A row of `MethodParameters` (JVMS 4.7.24).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    /// The `Utf8` constant of its name, if it has one.
    pub name: Option<PoolIndex>,
    /// Its flags.
    pub access_flags: ParameterFlags,
}

impl Row for MethodParameter {
    const SIZE: usize = 4;

    fn decode(bytes: &[u8]) -> Self {
        Self { name: index_at(bytes, 0).nonzero(), access_flags: ParameterFlags::from_bits_retain(u16_at(bytes, 2)) }
    }
}

/// An entry of `Record` (JVMS 4.7.30).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordComponent<'data> {
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// The `Utf8` constant of its descriptor.
    pub descriptor: PoolIndex,
    /// Its signature and annotations.
    pub attributes: Attributes<'data>,
}

impl<'data> Structure<'data> for RecordComponent<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        let attributes = |mut rest| Attributes::parse(&mut rest).map(|all| (rest, all)).map_err(nom::Err::Failure);
        (index, index, attributes)
            .map(|(name, descriptor, attributes)| Self { name, descriptor, attributes })
            .parse(input)
    }
}

/// A class's attributes as a JVM sees them. One that is newer than the class's version counts as absent.
/// So does a malformed one, which the format checks would have refused.
impl<'data> ClassFile<'data> {
    fn recognized(&self, kind: AttributeKind) -> Option<RawAttribute<'data>> {
        self.version().since(kind.since()).then(|| self.attribute(kind.name()))?
    }

    fn contents<T>(&self, kind: AttributeKind, rule: impl Rule<'data, T>) -> Option<T> {
        self.recognized(kind)?.reader().apply(rule).ok()
    }

    /// The name of the source file.
    pub fn source_file(&self) -> Option<Mutf8<'data>> {
        self.recognized(AttributeKind::SourceFile)?.text(self.pool())
    }

    /// The generic signature.
    pub fn signature(&self) -> Option<Mutf8<'data>> {
        self.recognized(AttributeKind::Signature)?.text(self.pool())
    }

    /// The `Class` constant of the nest host that the class claims.
    pub fn nest_host(&self) -> Option<PoolIndex> {
        self.contents(AttributeKind::NestHost, index)
    }

    /// The `Class` constants of the nest members that the class admits.
    pub fn nest_members(&self) -> Table<'data, PoolIndex> {
        self.contents(AttributeKind::NestMembers, table(u2)).unwrap_or_default()
    }

    /// The `Class` constants of the permitted subclasses, if the class is sealed.
    pub fn permitted_subclasses(&self) -> Option<Table<'data, PoolIndex>> {
        self.contents(AttributeKind::PermittedSubclasses, table(u2))
    }

    /// The nested classes. As in HotSpot, there are none if a class is listed twice or encloses itself.
    pub fn inner_classes(&self) -> Table<'data, InnerClass> {
        let rows = self.contents(AttributeKind::InnerClasses, table(u2));
        rows.filter(|&rows| first_ambiguity(rows, self.pool()).is_none()).unwrap_or_default()
    }

    /// Where the class is declared, if it is local or anonymous.
    pub fn enclosing_method(&self) -> Option<EnclosingMethod> {
        self.contents(AttributeKind::EnclosingMethod, Structure::parse)
    }

    /// The components, if the class has a `Record` attribute.
    pub fn record_components(&self) -> Option<List<'data, RecordComponent<'data>>> {
        self.contents(AttributeKind::Record, List::parse)
    }

    /// The declaration in a `module-info` class.
    pub fn module(&self) -> Option<Module<'data>> {
        self.contents(AttributeKind::Module, Structure::parse)
    }

    /// The `Package` constants that a `module-info` class lists.
    pub fn module_packages(&self) -> Option<Table<'data, PoolIndex>> {
        self.contents(AttributeKind::ModulePackages, table(u2))
    }
}
