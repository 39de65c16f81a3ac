//! Run-time modules and run-time packages (JVMS 5.3.6).

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::RwLock;
use phin_classfile::{Mutf8, Mutf8Buf};
use rustc_hash::FxHashSet;

use super::pointer::{ByName, Named, Pointer, handle};
use crate::error::dotted;
use crate::{Attachments, Loader, LoaderKind};

const JAVA_BASE: &str = "java.base";

handle! {
    /// A named module, or a loader's unnamed one. Before Java 9 every class is in an unnamed module.
    Module => ModuleData<A>
}

handle! {
    /// A run-time package: a name and a defining loader.
    Package => PackageData<A>
}

/// What a named module is made from.
#[derive(Clone, Debug, Default)]
pub struct ModuleSpec {
    /// Its name.
    pub name: String,
    /// Its version, for messages.
    pub version: Option<String>,
    /// The URI that it came from.
    pub location: Option<String>,
    /// Whether all its packages are exported to all modules.
    pub open: bool,
}

/// What a [`Module`] points to.
pub struct ModuleData<A: Attachments> {
    /// The virtual machine's data.
    pub attachment: A::Module,
    loader: Loader<A>,
    name: Option<Box<str>>,
    /// Unset in an unnamed module, and in `java.base` until it is defined.
    spec: OnceLock<ModuleSpec>,
    reads: Grants<A>,
    identity_hash: AtomicU32,
}

/// What a [`Package`] points to.
pub struct PackageData<A: Attachments> {
    name: Mutf8Buf,
    module: Module<A>,
    exports: Grants<A>,
}

/// The modules that a package is exported to, or that a module reads.
pub enum Audience<A: Attachments> {
    /// Every module.
    All,
    /// Every unnamed module.
    AllUnnamed,
    /// One module.
    Only(Module<A>),
}

struct Grants<A: Attachments> {
    all: AtomicBool,
    all_unnamed: AtomicBool,
    listed: RwLock<FxHashSet<Module<A>>>,
}

impl<A: Attachments> Grants<A> {
    fn new() -> Self {
        Self { all: false.into(), all_unnamed: false.into(), listed: RwLock::default() }
    }

    fn add(&self, audience: Audience<A>) {
        match audience {
            Audience::All => self.all.store(true, Ordering::Release),
            Audience::AllUnnamed => self.all_unnamed.store(true, Ordering::Release),
            Audience::Only(module) => _ = self.listed.write().insert(module),
        }
    }

    fn audiences(&self) -> Vec<Audience<A>> {
        let wide = [(&self.all, Audience::All), (&self.all_unnamed, Audience::AllUnnamed)];
        let wide = wide.into_iter().filter(|(is_granted, _)| is_granted.load(Ordering::Acquire)).map(|it| it.1);
        wide.chain(self.listed.read().iter().copied().map(Audience::Only)).collect()
    }

    fn includes(&self, module: Module<A>) -> bool {
        self.all.load(Ordering::Acquire)
            || (!module.is_named() && self.all_unnamed.load(Ordering::Acquire))
            || self.listed.read().contains(&module)
    }
}

/// Why a module cannot be defined or changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ModuleError {
    #[error("Module {0} is already defined")]
    Duplicate(String),
    #[error("Class loader must be the boot class loader")]
    MisplacedJavaBase,
    #[error("Class loader (instance of): {loader} tried to define prohibited package name: {package}")]
    ProhibitedPackage { loader: String, package: String },
    #[error("Package {package} for module {module} is already in another module, {owner}, defined to the class loader")]
    PackageInModule { package: String, module: String, owner: String },
    #[error("Package {package} for module {module} is already in the unnamed module defined to the class loader")]
    PackageInUnnamedModule { package: String, module: String },
    #[error("Package {package} not found in from_module {module}")]
    NoSuchPackage { package: String, module: String },
}

impl ModuleError {
    /// The internal name of the exception that HotSpot throws for it.
    pub fn java_class(&self) -> &'static str {
        match self {
            Self::Duplicate(_) | Self::PackageInModule { .. } | Self::PackageInUnnamedModule { .. } => {
                "java/lang/IllegalStateException"
            }
            _ => "java/lang/IllegalArgumentException",
        }
    }
}

/// The package part of a class's internal name, which is empty for the unnamed package.
pub fn package_of(class: Mutf8<'_>) -> Mutf8<'_> {
    let bytes = class.as_bytes();
    Mutf8::from_bytes(&bytes[..bytes.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
}

/// A loader's modules and packages.
pub(super) struct ModuleTable<A: Attachments> {
    unnamed: Module<A>,
    java_base: Option<Module<A>>,
    defined: RwLock<Defined<A>>,
}

struct Defined<A: Attachments> {
    modules: FxHashSet<ByName<Module<A>>>,
    packages: FxHashSet<ByName<Package<A>>>,
}

impl<A: Attachments> ModuleTable<A> {
    /// Does not follow `loader`, which is under construction.
    pub(super) fn new(loader: Loader<A>, has_java_base: bool) -> Self {
        let java_base = has_java_base.then(|| Module::new(loader, Some(JAVA_BASE)));
        let defined = Defined { modules: java_base.map(ByName).into_iter().collect(), packages: FxHashSet::default() };
        Self { unnamed: Module::new(loader, None), java_base, defined: RwLock::new(defined) }
    }

    /// # Safety
    /// Neither the table nor any of its modules and packages may be used again.
    pub(super) unsafe fn free(&self) {
        let mut defined = self.defined.write();
        // SAFETY: the table owns them all, each once.
        unsafe {
            defined.packages.drain().for_each(|ByName(package)| package.0.free());
            defined.modules.drain().for_each(|ByName(module)| module.0.free());
            self.unnamed.0.free();
        }
    }
}

impl<A: Attachments> Loader<A> {
    /// The module of its classes whose package is in no named module.
    pub fn unnamed_module(self) -> Module<A> {
        self.modules.unnamed
    }

    /// `java.base`, which the bootstrap loader has from the start, since Java 9.
    pub fn java_base(self) -> Option<Module<A>> {
        self.modules.java_base
    }

    /// The package of that name, with slashes, if one of its modules has it or it has defined a class in it.
    pub fn find_package(self, name: Mutf8<'_>) -> Option<Package<A>> {
        self.modules.defined.read().packages.get(name.as_bytes()).map(|entry| entry.0)
    }

    /// The module that its classes of that package are, or would be, in.
    pub fn module_of_package(self, name: Mutf8<'_>) -> Module<A> {
        self.find_package(name).map_or_else(|| self.module_of_new_package(name), |package| package.module)
    }

    /// Whatever is loaded before `java.base` is defined comes from it.
    fn module_of_new_package(self, name: Mutf8<'_>) -> Module<A> {
        self.java_base().filter(|base| base.spec.get().is_none() && !name.is_empty()).unwrap_or(self.unnamed_module())
    }

    pub(crate) fn package(self, name: Mutf8<'_>) -> Package<A> {
        self.find_package(name).unwrap_or_else(|| {
            let mut defined = self.modules.defined.write();
            defined.package(name, self.module_of_new_package(name))
        })
    }

    /// Defines a named module with its packages, named with slashes. Nothing changes if it fails.
    pub fn define_module(self, spec: ModuleSpec, packages: &[Mutf8<'_>]) -> Result<Module<A>, ModuleError> {
        let is_java = |package: &&Mutf8<'_>| **package == "java" || package.as_bytes().starts_with(b"java/");
        if let Some(&package) = packages.iter().filter(|_| !self.may_define_java()).find(is_java) {
            return Err(ModuleError::ProhibitedPackage { loader: self.name().into(), package: dotted(package) });
        }
        let mut defined = self.modules.defined.write();
        let existing = defined.modules.get(spec.name.as_bytes()).map(|entry| entry.0);
        match existing {
            Some(module) if module.spec.get().is_some() => return Err(ModuleError::Duplicate(spec.name)),
            None if spec.name == JAVA_BASE => return Err(ModuleError::MisplacedJavaBase),
            _ => {}
        }
        let mut known = packages.iter().filter_map(|name| defined.packages.get(name.as_bytes()));
        if let Some(&ByName(taken)) = known.find(|package| Some(package.0.module) != existing) {
            let (package, module) = (taken.name.to_string(), spec.name);
            return Err(match taken.module.name() {
                Some(owner) => ModuleError::PackageInModule { package, module, owner: owner.into() },
                None => ModuleError::PackageInUnnamedModule { package, module },
            });
        }
        let module = existing.unwrap_or_else(|| Module::new(self, Some(&spec.name)));
        module.spec.get_or_init(|| spec);
        defined.modules.insert(ByName(module));
        defined.packages.reserve(packages.len());
        for &name in packages {
            defined.package(name, module);
        }
        Ok(module)
    }

    /// The named modules that it has defined.
    pub fn named_modules(self) -> Vec<Module<A>> {
        self.modules.defined.read().modules.iter().map(|module| module.0).collect()
    }

    /// Drops every read edge and export from its modules to those of `dead` loaders.
    pub fn forget_modules_of(self, dead: impl Fn(Self) -> bool) {
        let defined = self.modules.defined.read();
        if defined.modules.is_empty() {
            return;
        }
        let reads = defined.modules.iter().map(|module| &module.0.reads);
        for grants in reads.chain(defined.packages.iter().map(|package| &package.0.exports)) {
            grants.listed.write().retain(|module| !dead(module.loader));
        }
    }
}

impl<A: Attachments> Defined<A> {
    /// The package of that name, added to `module` if it is new.
    fn package(&mut self, name: Mutf8<'_>, module: Module<A>) -> Package<A> {
        if let Some(entry) = self.packages.get(name.as_bytes()) {
            return entry.0;
        }
        let package = Package(Pointer::new(PackageData { name: name.into(), module, exports: Grants::new() }));
        self.packages.insert(ByName(package));
        package
    }
}

impl<'a, A: Attachments + 'a> Module<A> {
    fn new(loader: Loader<A>, name: Option<&str>) -> Self {
        Self(Pointer::new(ModuleData {
            attachment: A::Module::default(),
            loader,
            name: name.map(Box::from),
            spec: OnceLock::new(),
            reads: Grants::new(),
            identity_hash: AtomicU32::new(0),
        }))
    }

    /// The virtual machine's data.
    pub fn attachment(self) -> &'a A::Module {
        &self.0.get().attachment
    }

    /// The loader that it is defined to.
    pub fn loader(self) -> Loader<A> {
        self.loader
    }

    /// Its name, unless it is an unnamed module.
    pub fn name(self) -> Option<&'a str> {
        self.0.get().name.as_deref()
    }

    /// Whether it has a name.
    #[inline]
    pub fn is_named(self) -> bool {
        self.name.is_some()
    }

    /// What it was defined with. Unnamed modules have none, nor has `java.base` before its definition.
    pub fn spec(self) -> Option<&'a ModuleSpec> {
        self.0.get().spec.get()
    }

    /// Its version, unless it is part of the JDK, whose version messages leave out.
    pub fn shown_version(self) -> Option<&'a str> {
        let spec = self.spec()?;
        let from = |prefix| spec.location.as_ref().is_some_and(|location| location.starts_with(prefix));
        let in_jdk = (from("jrt:/java.") && self.loader.may_define_java())
            || (from("jrt:/jdk.") && self.loader.kind() != LoaderKind::User);
        spec.version.as_deref().filter(|_| !in_jdk)
    }

    /// The identity hash of its Java object, by which messages tell unnamed modules apart.
    pub fn identity_hash(self) -> u32 {
        self.identity_hash.load(Ordering::Relaxed)
    }

    /// Sets [`identity_hash`](Self::identity_hash).
    pub fn set_identity_hash(self, hash: u32) {
        self.identity_hash.store(hash, Ordering::Relaxed);
    }

    /// Lets it read more modules.
    pub fn add_reads(self, audience: Audience<A>) {
        if self.is_named() {
            self.reads.add(audience);
        }
    }

    /// What it has been [let read](Self::add_reads).
    pub fn readings(self) -> Vec<Audience<A>> {
        self.reads.audiences()
    }

    /// Its packages, in no set order.
    pub fn packages(self) -> Vec<Package<A>> {
        self.loader.modules.defined.read().packages.iter().map(|it| it.0).filter(|it| it.module == self).collect()
    }

    /// Whether it reads `other`.
    pub fn reads(self, other: Self) -> bool {
        !self.is_named() || self == other || other.loader.java_base() == Some(other) || self.reads.includes(other)
    }

    fn exports_everything(self) -> bool {
        !self.is_named() || self.spec.get().is_some_and(|spec| spec.open)
    }

    /// Exports one of its packages, named with slashes.
    pub fn add_exports(self, package: Mutf8<'_>, audience: Audience<A>) -> Result<(), ModuleError> {
        if self.exports_everything() {
            return Ok(());
        }
        let found = self.loader.find_package(package).filter(|found| found.module == self);
        let absent = || ModuleError::NoSuchPackage { package: package.to_string(), module: format!("{self:?}") };
        found.ok_or_else(absent)?.exports.add(audience);
        Ok(())
    }
}

impl<'a, A: Attachments + 'a> Package<A> {
    /// Its name, with slashes. The unnamed package's is empty.
    pub fn name(self) -> Mutf8<'a> {
        self.0.get().name.as_mutf8()
    }

    /// The module that it is in.
    #[inline]
    pub fn module(self) -> Module<A> {
        self.module
    }

    /// Those that it has been [exported](Module::add_exports) to.
    pub fn audiences(self) -> Vec<Audience<A>> {
        self.exports.audiences()
    }

    /// Whether code in `module` may use its public classes, given that it reads them.
    pub fn is_exported_to(self, module: Module<A>) -> bool {
        self.module == module || self.module.exports_everything() || self.exports.includes(module)
    }
}

impl<A: Attachments> Named for Module<A> {
    fn key(&self) -> &[u8] {
        self.name().unwrap_or_default().as_bytes()
    }
}

impl<A: Attachments> Named for Package<A> {
    fn key(&self) -> &[u8] {
        self.name.as_bytes()
    }
}

impl<A: Attachments> fmt::Debug for Module<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("unnamed module"))
    }
}

impl<A: Attachments> fmt::Debug for Package<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.name, f)
    }
}
