//! A class loader as linking sees it: an identity with a namespace (JVMS 5.3).

use std::fmt;

use parking_lot::RwLock;
use phin_classfile::{Mutf8, Release};
use rustc_hash::FxHashSet;

use super::module::ModuleTable;
use super::pointer::{ByName, Pointer, handle};
use crate::{Arena, Attachments, Class};

handle! {
    /// A class loader.
    Loader => LoaderData<A>
}

/// The loaders that the virtual machine treats specially.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoaderKind {
    /// The bootstrap loader, which is `null` in Java.
    Boot,
    /// The JDK's platform loader, which may define `java.*` classes too.
    Platform,
    /// The JDK's application loader.
    Application,
    /// The JDK's `DelegatingClassLoader`, for a generated accessor. Its parent resolves names for it.
    Reflection,
    /// Any other.
    User,
}

impl LoaderKind {
    /// Whether it is one of the three loaders that never unload.
    pub fn is_builtin(self) -> bool {
        matches!(self, Self::Boot | Self::Platform | Self::Application)
    }
}

/// What a loader is made from.
pub struct LoaderSpec<A: Attachments> {
    /// Its role.
    pub kind: LoaderKind,
    /// Its name in messages, which is Java's `ClassLoader.nameAndId`: `'app'` or `Plugins @1b6d3586`.
    pub name: String,
    /// Its parent, which must stay alive as long as it does. `None` stands for the bootstrap loader.
    pub parent: Option<Loader<A>>,
    /// Whether it does its own locking. Otherwise it is locked while it loads or defines a class.
    pub parallel_capable: bool,
}

/// What a [`Loader`] points to.
pub struct LoaderData<A: Attachments> {
    /// The virtual machine's data.
    pub attachment: A::Loader,
    spec: LoaderSpec<A>,
    release: Release,
    arena: Arena<A>,
    /// The classes of which it is an initiating loader.
    namespace: RwLock<FxHashSet<ByName<Class<A>>>>,
    pub(super) modules: ModuleTable<A>,
}

impl<'a, A: Attachments + 'a> Loader<A> {
    /// Makes a loader that follows the rules of `release`. It lives until its [`Arena`] is freed.
    pub fn new(spec: LoaderSpec<A>, release: Release) -> Self {
        let has_java_base = spec.kind == LoaderKind::Boot && release >= Release(9);
        let build = |this| LoaderData {
            attachment: A::Loader::default(),
            spec,
            release,
            arena: Arena::new(Self(this)),
            namespace: RwLock::default(),
            modules: ModuleTable::new(Self(this), has_java_base),
        };
        // SAFETY: the arena and the modules only store the pointer.
        Self(unsafe { Pointer::new_cyclic(build) })
    }

    /// # Safety
    /// As for [`Arena::free`].
    pub(super) unsafe fn free(self) {
        // SAFETY: the caller vouches that the loader and its modules are unused.
        unsafe {
            self.modules.free();
            self.0.free();
        }
    }

    /// The virtual machine's data.
    #[inline]
    pub fn attachment(self) -> &'a A::Loader {
        &self.0.get().attachment
    }

    /// Its role.
    #[inline]
    pub fn kind(self) -> LoaderKind {
        self.spec.kind
    }

    /// Whether it is the bootstrap loader.
    #[inline]
    pub fn is_boot(self) -> bool {
        self.spec.kind == LoaderKind::Boot
    }

    /// Its name in messages.
    pub fn name(self) -> &'a str {
        &self.0.get().spec.name
    }

    /// Its parent, unless that is the bootstrap loader.
    pub fn parent(self) -> Option<Self> {
        self.spec.parent.filter(|parent| !parent.is_boot())
    }

    /// Whether it does its own locking.
    pub fn is_parallel_capable(self) -> bool {
        self.spec.parallel_capable
    }

    /// Whether it may define the package `java` and those below it.
    pub fn may_define_java(self) -> bool {
        matches!(self.spec.kind, LoaderKind::Boot | LoaderKind::Platform)
    }

    /// The Java release whose rules apply.
    #[inline]
    pub fn release(self) -> Release {
        self.release
    }

    /// The arena of the classes that it defines, except weak hidden ones.
    #[inline]
    pub fn arena(self) -> Arena<A> {
        self.arena
    }

    /// The class or interface of that name of which it is an initiating loader. Loads nothing.
    #[inline]
    pub fn find_loaded(self, name: Mutf8<'_>) -> Option<Class<A>> {
        self.namespace.read().get(name.as_bytes()).map(|entry| entry.0)
    }

    /// Every class and interface of which it is an initiating loader, in no set order.
    pub fn initiated(self) -> Vec<Class<A>> {
        self.namespace.read().iter().map(|entry| entry.0).collect()
    }

    /// Enters `class` in the namespace if its name is free. Loader constraints are the caller's concern.
    pub fn record(self, class: Class<A>) {
        self.namespace.write().insert(ByName(class));
    }
}

impl<A: Attachments> fmt::Debug for Loader<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
