//! Names of the JDK's classes and members, each resolved once.

use std::sync::OnceLock;

use phin_classfile::Mutf8;

use crate::prelude::*;

/// A class of the bootstrap loader.
pub struct JdkClass {
    names: &'static [&'static str],
    class: OnceLock<Class>,
}

impl JdkClass {
    pub(super) const fn new(names: &'static [&'static str]) -> Self {
        Self { names, class: OnceLock::new() }
    }

    /// Its internal name in this release.
    pub fn name(&self) -> &'static str {
        self.names[if vm().release() == 8 { self.names.len() - 1 } else { 0 }]
    }

    /// The class, if it has been loaded. It has if there is an instance or a subclass.
    #[inline]
    pub fn loaded(&self) -> Option<Class> {
        self.class.get().copied().or_else(|| self.search())
    }

    #[cold]
    fn search(&self) -> Option<Class> {
        let class = vm().registry.boot().find_loaded(Mutf8::from_ascii(self.name()))?;
        Some(*self.class.get_or_init(|| class))
    }

    /// Whether it is `class`. Nothing is loaded.
    pub fn is(&self, class: Class) -> bool {
        match self.class.get() {
            Some(&known) => known == class,
            None => class.loader().is_boot() && class.name() == self.name(),
        }
    }

    /// Whether `class` is it, or extends or implements it. Nothing is loaded.
    pub fn is_supertype_of(&self, class: Class) -> bool {
        self.loaded().is_some_and(|supertype| class.is_subtype_of(supertype))
    }
}

/// A field that a class of the JDK declares, or that the VM [injects](super::releases::injected_fields).
pub struct JdkField {
    class: &'static JdkClass,
    name: &'static str,
    offset: OnceLock<Option<u32>>,
}

impl JdkField {
    pub(super) const fn new(class: &'static JdkClass, name: &'static str) -> Self {
        Self { class, name, offset: OnceLock::new() }
    }

    fn find(&self, holder: Class) -> Option<u32> {
        let declared = holder.fields().find(|field| field.name() == self.name);
        declared.map(crate::metadata::field_offset).or_else(|| holder.layout().injected(self.name))
    }

    /// Its offset in an instance or, if it is static, in the mirror; unless this release has no such field. Its class
    /// has been loaded.
    #[inline]
    pub fn offset_if_any(&self) -> Option<u32> {
        *self.offset.get_or_init(|| self.find(self.class.loaded().expect("a field is used once its class is loaded")))
    }

    /// For a class that is being created, and so cannot be found by name yet.
    pub fn offset_in(&self, holder: Class) -> Option<u32> {
        *self.offset.get_or_init(|| self.find(holder))
    }

    /// Whether this release has it. Its class has been loaded.
    pub fn exists(&self) -> bool {
        self.offset_if_any().is_some()
    }

    /// The process ends if there is no such field, since then the JDK is not one that phin knows.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset_if_any().unwrap_or_else(|| missing(self.class, self.name))
    }
}

#[cold]
fn missing(class: &JdkClass, member: &str) -> ! {
    let (home, class) = (vm().options.jdk.home().display(), class.name());
    crate::exit::fatal(format_args!("{home} is not a JDK that phin supports: {class} has no member {member}"))
}

/// A method or constructor that a class of the JDK declares.
pub struct JdkMethod {
    class: &'static JdkClass,
    name: &'static str,
    /// Empty for any.
    descriptor: &'static str,
    method: OnceLock<Option<Method>>,
}

impl JdkMethod {
    pub(super) const fn new(class: &'static JdkClass, name: &'static str, descriptor: &'static str) -> Self {
        Self { class, name, descriptor, method: OnceLock::new() }
    }

    fn matches(&self, method: Method) -> bool {
        method.name() == self.name && (self.descriptor.is_empty() || method.descriptor() == self.descriptor)
    }
}

impl Env {
    /// A method of the JDK, unless this release has none such.
    pub fn method_if_any(&mut self, method: &JdkMethod) -> JavaResult<Option<Method>> {
        let class = self.class(method.class)?;
        Ok(*method.method.get_or_init(|| class.methods().find(|&candidate| method.matches(candidate))))
    }

    /// A method of the JDK. The process ends if there is none such.
    pub fn method(&mut self, method: &JdkMethod) -> JavaResult<Method> {
        Ok(self.method_if_any(method)?.unwrap_or_else(|| missing(method.class, method.name)))
    }
}
