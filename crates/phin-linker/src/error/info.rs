//! Copies of what errors say about classes and members.

use std::sync::Arc;

use phin_classfile::{ClassFlags, MethodFlags, Mutf8, Mutf8Buf};

use super::dotted;
use crate::{Attachments, Class, ClassId, Field, Method, Module, Signature};

/// What messages call a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named as in Java")]
pub enum ClassSort {
    Class,
    AbstractClass,
    Interface,
}

impl std::fmt::Display for ClassSort {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Class => "class",
            Self::AbstractClass => "abstract class",
            Self::Interface => "interface",
        })
    }
}

/// A module and its loader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleInfo {
    /// Absent for an unnamed module.
    pub name: Option<String>,
    /// Absent for the JDK's modules.
    pub version: Option<String>,
    /// The identity hash of the Java object.
    pub identity_hash: u32,
    /// The loader's name.
    pub loader: String,
    /// The name of the loader's parent, unless the loader is one of the JDK's.
    pub parent_loader: Option<String>,
}

impl ModuleInfo {
    fn of<A: Attachments>(module: Module<A>) -> Self {
        let loader = module.loader();
        let parent = || loader.parent().map_or("'bootstrap'", |parent| parent.name()).to_owned();
        Self {
            name: module.name().map(str::to_owned),
            version: module.shown_version().map(str::to_owned),
            identity_hash: module.identity_hash(),
            loader: loader.name().to_owned(),
            parent_loader: (!loader.kind().is_builtin()).then(parent),
        }
    }
}

/// A class or interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassInfo {
    /// Absent if the error kept the class from being made.
    pub id: Option<ClassId>,
    /// Its internal name.
    pub name: Mutf8Buf,
    /// Its name as `Class.getName` gives it.
    pub java_name: String,
    /// What it is.
    pub sort: ClassSort,
    /// Its module and defining loader.
    pub module: ModuleInfo,
    /// Where its bytes came from.
    pub source: Option<Arc<str>>,
}

impl ClassInfo {
    /// Describes a class.
    #[cold]
    pub fn of<A: Attachments>(class: Class<A>) -> Self {
        let info = Self::planned(class.name(), class.flags(), class.module(), class.element().provenance().source);
        Self { id: Some(class.id()), java_name: class.java_name(), ..info }
    }

    /// Describes a class that is about to be derived.
    #[cold]
    pub fn planned<A: Attachments>(
        name: Mutf8<'_>,
        flags: ClassFlags,
        module: Module<A>,
        source: Option<Arc<str>>,
    ) -> Self {
        let sort = match (flags.contains(ClassFlags::INTERFACE), flags.contains(ClassFlags::ABSTRACT)) {
            (true, _) => ClassSort::Interface,
            (false, true) => ClassSort::AbstractClass,
            (false, false) => ClassSort::Class,
        };
        Self { id: None, name: name.into(), java_name: dotted(name), sort, module: ModuleInfo::of(module), source }
    }

    /// Where it is, as messages say: `p.A is in unnamed module of loader 'app'`.
    pub fn location(&self) -> String {
        self.located("is")
    }

    /// Where it and `other` are, as `ClassCastException` and `IllegalAccessError` say in parentheses.
    pub fn location_with(&self, other: &Self) -> String {
        match self.module == other.module {
            true => format!("{} and {}", self.java_name, other.located("are")),
            false => format!("{}; {}", self.location(), other.location()),
        }
    }

    /// [`location`](Self::location), with the loader's parent.
    pub(super) fn lineage(&self) -> String {
        let parent = self.module.parent_loader.iter().map(|parent| format!(", parent loader {parent}"));
        std::iter::once(self.location()).chain(parent).collect()
    }

    fn located(&self, verb: &str) -> String {
        let module = match (&self.module.name, &self.module.version) {
            (Some(name), Some(version)) => format!("module {name}@{version}"),
            (Some(name), None) => format!("module {name}"),
            (None, _) => "unnamed module".to_owned(),
        };
        format!("{} {verb} in {module} of loader {}", self.java_name, self.module.loader)
    }
}

impl std::fmt::Display for ClassInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.java_name)
    }
}

/// A field or method, or a reference to one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberInfo {
    /// The class that declares it, or that the reference names.
    pub class: ClassInfo,
    /// Its name.
    pub name: Mutf8Buf,
    /// Its descriptor.
    pub descriptor: Mutf8Buf,
    /// Its flags; empty for a reference. The access bits and `STATIC` and `FINAL` mean the same for a field.
    pub flags: MethodFlags,
}

impl MemberInfo {
    pub(crate) fn new(class: ClassInfo, signature: Signature<'_>, flags: u16) -> Self {
        let flags = MethodFlags::from_bits_retain(flags);
        Self { class, name: signature.name().into(), descriptor: signature.descriptor().into(), flags }
    }

    /// Describes a method.
    #[cold]
    pub fn of<A: Attachments>(method: Method<A>) -> Self {
        Self::new(ClassInfo::of(method.holder()), method.signature(), method.flags().bits())
    }

    /// Describes a field.
    #[cold]
    pub fn of_field<A: Attachments>(field: Field<A>) -> Self {
        Self::new(ClassInfo::of(field.holder()), field.signature(), field.flags().bits())
    }

    /// Whether it is a method.
    pub fn is_method(&self) -> bool {
        self.descriptor.as_bytes().starts_with(b"(")
    }

    /// As Java source would declare it, with its class: `int p.A.size(java.lang.String)`.
    pub fn qualified(&self) -> String {
        self.in_class(&self.class)
    }

    /// As Java source would declare it: `int size(java.lang.String)`.
    pub fn unqualified(&self) -> String {
        super::declaration(&self.name.to_string(), self.descriptor.as_mutf8())
    }

    pub(super) fn in_class(&self, class: &ClassInfo) -> String {
        super::declaration(&format!("{class}.{}", self.name), self.descriptor.as_mutf8())
    }
}
