//! A class, interface, array class or primitive class.

use std::fmt;
use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_classfile::{BaseType, ClassFile, ClassFlags, ConstantPool, Mutf8, Mutf8Buf, Version};

use super::cache::ResolutionCache;
use super::edition::Editions;
use super::lifecycle::Lifecycle;
use super::member::Members;
use super::pointer::{Named, Pointer, handle};
use super::{Declaration, Span, Text};
use crate::error::dotted;
use crate::hierarchy::{Hierarchy, Supertypes};
use crate::nest::Nest;
use crate::vtable::Tables;
use crate::{Arena, Attachments, ClassId, FieldLayout, Loader, Method, Module, Package, Provenance, Signature};

handle! {
    /// A class, interface, array class or primitive class.
    Class => ClassData<A>
}

/// The three sorts of class.
pub enum Shape<A: Attachments> {
    /// A class or interface, derived from a class file.
    Instance,
    /// An array class (JVMS 5.3.3).
    Array {
        /// The type of its components.
        component: Class<A>,
        /// The type without any dimension.
        element: Class<A>,
        /// From 1 to 255.
        dimensions: u8,
    },
    /// A primitive type; `None` is `void`.
    Primitive(Option<BaseType>),
}

bitflags::bitflags! {
    /// Facts worked out when the class is derived.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Traits: u8 {
        const HIDDEN = 1;
        /// It is, or extends, the JDK's `MagicAccessorImpl`.
        const MAGIC_ACCESSOR = 2;
        /// It is an interface that declares an instance method with a body.
        const DECLARES_DEFAULTS = 4;
        /// It or a supertype declares one.
        const HAS_DEFAULTS = 8;
        const DECLARES_FINAL_METHODS = 16;
    }
}

/// What a [`Class`] points to.
#[repr(C)]
pub struct ClassData<A: Attachments> {
    /// The virtual machine's data.
    pub attachment: A::Class,
    pub(super) editions: Editions<A>,
    pub(super) lifecycle: Lifecycle,
    pub(crate) hierarchy: Hierarchy<A>,
    pub(crate) tables: OnceLock<Tables<A>>,
    arena: Arena<A>,
    shape: Shape<A>,
    layout: FieldLayout,
    id: ClassId,
    flags: ClassFlags,
    pub(crate) traits: Traits,
    version: Version,
    name: Mutf8Buf,
    package: Package<A>,
    text: Text,
    pub(super) fields: Members<A, A::Field>,
    pub(super) methods: Members<A, A::Method>,
    pub(crate) nest: Nest<A>,
    /// The permitted subclasses in order of name, if the class is sealed.
    pub(crate) permitted: Option<Box<[Span]>>,
    pub(crate) array: OnceLock<Class<A>>,
    pub(super) cache: ResolutionCache<A>,
    pub(super) provenance: Mutex<Provenance>,
}

/// Everything that a class is made of.
pub(crate) struct Blueprint<A: Attachments> {
    pub id: ClassId,
    pub name: Mutf8Buf,
    pub shape: Shape<A>,
    pub flags: ClassFlags,
    pub traits: Traits,
    pub version: Version,
    pub package: Package<A>,
    pub supertypes: Supertypes<A>,
    pub layout: FieldLayout,
    pub text: Text,
    /// Each with its offset.
    pub fields: Vec<(Declaration, u32)>,
    pub methods: Vec<Declaration>,
    pub nest: Nest<A>,
    pub permitted: Option<Box<[Span]>>,
    pub provenance: Provenance,
}

impl<A: Attachments> Blueprint<A> {
    /// Makes the class in `arena`, or in one of its own.
    pub(crate) fn build(self, arena: Option<Arena<A>>) -> Class<A> {
        let class = self.allocate(arena, None);
        class.arena.adopt(class);
        class
    }

    /// As [`build`](Self::build), but the class is freed again if `check` refuses it. `check` must not keep it.
    pub(crate) fn build_if(
        self,
        arena: Option<Arena<A>>,
        check: fn(Class<A>) -> Result<(), crate::LinkageError>,
    ) -> Result<Class<A>, crate::LinkageError> {
        let class = self.allocate(arena, None);
        let (home, verdict) = (class.arena, check(class));
        if verdict.is_ok() {
            home.adopt(class);
        } else {
            // SAFETY: only `check` has seen the class and its own arena, and an error holds no pointer.
            unsafe {
                class.0.free();
                if arena.is_none() {
                    home.free();
                }
            }
        }
        verdict.map(|()| class)
    }

    /// Makes an edition of `original`, in an arena of its own.
    pub(crate) fn build_edition(self, original: Class<A>) -> Class<A> {
        let edition = self.allocate(None, Some(original));
        edition.arena.adopt_edition(edition);
        edition
    }

    fn allocate(self, arena: Option<Arena<A>>, original: Option<Class<A>>) -> Class<A> {
        let build = |this| ClassData {
            attachment: A::Class::default(),
            editions: Editions::of(original.unwrap_or(Class(this))),
            lifecycle: Lifecycle::default(),
            hierarchy: Hierarchy::new(self.supertypes),
            tables: OnceLock::new(),
            arena: arena.unwrap_or_else(|| Arena::new(self.package.module().loader())),
            shape: self.shape,
            layout: self.layout,
            id: self.id,
            flags: self.flags,
            traits: self.traits,
            version: self.version,
            name: self.name,
            package: self.package,
            text: self.text,
            fields: Members::new(Class(this), self.fields.into_iter()),
            methods: Members::new(Class(this), self.methods.into_iter().map(|method| (method, Method::<A>::NO_SLOT))),
            nest: self.nest,
            permitted: self.permitted,
            array: OnceLock::new(),
            cache: ResolutionCache::default(),
            provenance: Mutex::new(self.provenance),
        };
        // SAFETY: the editions and the members only store the pointer.
        Class(unsafe { Pointer::new_cyclic(build) })
    }
}

impl<'a, A: Attachments + 'a> Class<A> {
    #[inline(always)]
    pub(crate) fn data(self) -> &'a ClassData<A> {
        self.0.get()
    }

    #[inline]
    pub(crate) fn text(self, span: Span) -> Mutf8<'a> {
        self.data().text.get(span)
    }

    /// The virtual machine's data.
    #[inline(always)]
    pub fn attachment(self) -> &'a A::Class {
        &self.data().attachment
    }

    /// Its serial number.
    #[inline]
    pub fn id(self) -> ClassId {
        self.id
    }

    /// Its internal name: `java/lang/String`, `[I`, `int`, or `p/Host$$Lambda+0x…` for a hidden class.
    #[inline]
    pub fn name(self) -> Mutf8<'a> {
        self.data().name.as_mutf8()
    }

    /// Its name as `Class.getName` gives it: `java.lang.String`, `[I`, or `p.Host$$Lambda/0x…`.
    pub fn java_name(self) -> String {
        let mut name = dotted(self.name());
        if let Some(at) = name.rfind('+').filter(|_| self.element().is_hidden()) {
            name.replace_range(at..=at, "/");
        }
        name
    }

    /// Its field descriptor: `Ljava/lang/String;`, `[I` or `I`.
    pub fn descriptor(self) -> Mutf8Buf {
        match self.shape {
            Shape::Instance => Mutf8Buf::from_bytes([b"L", self.name.as_bytes(), b";"].concat()),
            Shape::Array { .. } => self.name.clone(),
            Shape::Primitive(base) => Mutf8Buf::from_bytes([base.map_or(b'V', |base| base as u8)]),
        }
    }

    /// The flags of its class file. Array and primitive classes are final and abstract.
    #[inline]
    pub fn flags(self) -> ClassFlags {
        self.flags
    }

    /// The version of its class file.
    pub fn version(self) -> Version {
        self.version
    }

    /// Its class file. Array classes, primitive classes and outlines have none.
    #[inline]
    pub fn file(self) -> Option<&'a ClassFile<'a>> {
        match &self.data().text {
            Text::File(file) => Some(file.get()),
            Text::Names(_) => None,
        }
    }

    /// Its constant pool.
    ///
    /// # Panics
    /// If it has no [file](Self::file).
    #[inline]
    pub fn pool(self) -> &'a ConstantPool<'a> {
        self.file().expect("only a class that keeps its file has constants").pool()
    }

    /// The arena that owns it.
    #[inline]
    pub fn arena(self) -> Arena<A> {
        self.arena
    }

    /// Its defining loader. An array class has its element's.
    #[inline]
    pub fn loader(self) -> Loader<A> {
        self.arena.loader()
    }

    /// Its run-time package. An array class has its element's, and primitives are in `java.lang`.
    #[inline]
    pub fn package(self) -> Package<A> {
        self.package
    }

    /// Its run-time module.
    #[inline]
    pub fn module(self) -> Module<A> {
        self.package.module()
    }

    /// Where its fields are.
    #[inline]
    pub fn layout(self) -> &'a FieldLayout {
        &self.data().layout
    }

    /// Which sort of class it is.
    #[inline]
    pub fn shape(self) -> &'a Shape<A> {
        &self.data().shape
    }

    /// Whether it is an interface.
    #[inline]
    pub fn is_interface(self) -> bool {
        self.flags.contains(ClassFlags::INTERFACE)
    }

    /// Whether it is `abstract`.
    #[inline]
    pub fn is_abstract(self) -> bool {
        self.flags.contains(ClassFlags::ABSTRACT)
    }

    /// Whether it is `final`.
    #[inline]
    pub fn is_final(self) -> bool {
        self.flags.contains(ClassFlags::FINAL)
    }

    /// Whether its class file says `public`.
    #[inline]
    pub fn is_public(self) -> bool {
        self.flags.contains(ClassFlags::PUBLIC)
    }

    /// Whether it is an array class.
    #[inline]
    pub fn is_array(self) -> bool {
        matches!(self.shape, Shape::Array { .. })
    }

    /// Whether it is a primitive type or `void`.
    #[inline]
    pub fn is_primitive(self) -> bool {
        matches!(self.shape, Shape::Primitive(_))
    }

    /// Whether it is a hidden class, which no loader finds by name.
    pub fn is_hidden(self) -> bool {
        self.traits.contains(Traits::HIDDEN)
    }

    /// Whether it is one of the JDK's generated reflection accessors, which are neither verified nor access checked.
    pub fn is_magic_accessor(self) -> bool {
        self.traits.contains(Traits::MAGIC_ACCESSOR)
    }

    /// Whether it is an interface that declares an instance method with a body, and so is initialized with the
    /// classes that implement it (JVMS 5.5).
    pub fn declares_default_methods(self) -> bool {
        self.traits.contains(Traits::DECLARES_DEFAULTS)
    }

    /// Whether it or any supertype [declares default methods](Self::declares_default_methods).
    pub fn has_default_methods(self) -> bool {
        self.traits.contains(Traits::HAS_DEFAULTS)
    }

    pub(crate) fn has_polymorphic_methods(self) -> bool {
        matches!(self.name.as_bytes(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
    }

    /// The primitive type that it stands for, unless it is `void` or no primitive.
    #[inline]
    pub fn base_type(self) -> Option<BaseType> {
        if let Shape::Primitive(base) = self.shape { base } else { None }
    }

    /// An array class's component type.
    #[inline]
    pub fn component(self) -> Option<Self> {
        if let Shape::Array { component, .. } = self.shape { Some(component) } else { None }
    }

    /// An array class without its dimensions; any other class itself.
    #[inline]
    pub fn element(self) -> Self {
        if let Shape::Array { element, .. } = self.shape { element } else { self }
    }

    /// The number of array dimensions; zero for other classes.
    #[inline]
    pub fn dimensions(self) -> u8 {
        if let Shape::Array { dimensions, .. } = self.shape { dimensions } else { 0 }
    }

    /// The class of arrays of it, if that has been created.
    #[inline]
    pub fn known_array(self) -> Option<Self> {
        self.array.get().copied()
    }

    /// Its class initializer (JVMS 2.9.2).
    pub fn class_initializer(self) -> Option<Method<A>> {
        self.declared_method(Signature::of("<clinit>", "()V"))
    }
}

impl<A: Attachments> Named for Class<A> {
    fn key(&self) -> &[u8] {
        self.name.as_bytes()
    }
}

impl<A: Attachments> fmt::Debug for Class<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.name, f)
    }
}
