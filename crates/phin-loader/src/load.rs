//! Loading by name, with the bootstrap loader (JVMS 5.3.1) or any other (5.3.2), and creating array classes (5.3.3).

use phin_classfile::{FieldType, Mutf8};
use phin_linker::error::ClassInfo;
use phin_linker::{
    Attachments, Cause, Class, Error, ExceptionKind, LinkageError, LinkageFault, Loader, LoaderKind, MAX_DIMENSIONS,
    Reason, Result, Supertypes, package_of,
};

use crate::placeholders::Claim;
use crate::{Definition, Event, Host, Registry};

impl<A: Attachments> Registry<A> {
    /// Loads a class, interface or array class by its internal name, with `loader` as the initiating loader.
    ///
    /// A class that is not found is a `NoClassDefFoundError`, caused by the loader's `ClassNotFoundException`.
    pub fn load<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> Result<Class<A>, H::Exception> {
        let cause = match self.try_load(host, loader, name, cause) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => None,
            Err(Error::Thrown(thrown)) if host.classify(&thrown) == ExceptionKind::ClassNotFound => Some(thrown),
            Err(error) => return Err(error),
        };
        Err(Error::Linkage(
            self.error(LinkageFault::NotFound { name: name.into(), loader: loader.name().into() }),
            cause,
        ))
    }

    /// As [`load`](Self::load), for `Class.forName`: a loader's `ClassNotFoundException` passes through, and the result
    /// is `None` if the bootstrap loader has no such class or `loadClass` returns `null` or a class of another name.
    pub fn try_load<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> Result<Option<Class<A>>, H::Exception> {
        if name.as_bytes().starts_with(b"[") {
            let Some(array) = FieldType::parse(name) else { return Ok(None) };
            return self.load_array(host, loader, array, cause);
        }
        let loader = match loader.kind() {
            LoaderKind::Reflection => loader.parent().unwrap_or(self.boot()),
            _ => loader,
        };
        if let Some(class) = loader.find_loaded(name) {
            return Ok(Some(class));
        }
        host.event(Event::Requesting { loader, name, cause });
        let outcome = match loader.is_boot() {
            true => self.load_with_boot(host, name, cause),
            false => locked(host, loader, |host| self.load_with_java(host, loader, name, cause)),
        };
        host.event(Event::Requested { loader, name, class: outcome.as_ref().ok().copied().flatten() });
        outcome
    }

    /// The class that a parsed descriptor names, which may be primitive. `None` stands for `void`.
    pub fn load_type<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        named: Option<FieldType<'_>>,
        cause: Cause,
    ) -> Result<Class<A>, H::Exception> {
        match named {
            None => Ok(self.primitive(None)),
            Some(FieldType::Base(base)) => Ok(self.primitive(Some(base))),
            Some(FieldType::Object(name) | FieldType::Array(name)) => self.load(host, loader, name, cause),
        }
    }

    /// Loads a class of the bootstrap loader that the virtual machine names, in ASCII.
    pub fn load_boot<H: Host<A>>(&self, host: &mut H, name: &str) -> Result<Class<A>, H::Exception> {
        self.load(host, self.boot(), Mutf8::from_ascii(name), Reason::Vm.into())
    }

    /// Threads may race here. Each derives the class, and all get the one that was published first.
    fn load_with_boot<H: Host<A>>(
        &self,
        host: &mut H,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> Result<Option<Class<A>>, H::Exception> {
        let Some(found) = host.boot_class(name, self.boot().module_of_package(package_of(name)))? else {
            return Ok(None);
        };
        let definition =
            Definition { source: found.source, cause, reuse: true, ..Definition::new(self.boot(), Some(name)) };
        self.define(host, found.bytes, definition).map(Some)
    }

    fn load_with_java<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> Result<Option<Class<A>>, H::Exception> {
        // Taking the other thread's next step first turns a cycle that spans threads into an error, not a deadlock.
        if H::LOADERS_WAIT
            && let Some(supertype) = self.placeholders.awaited_supertype(loader, name)
        {
            self.load_supertype(host, loader, name, supertype.as_mutf8())?;
        }
        if let Some(class) = loader.find_loaded(name) {
            return Ok(Some(class));
        }
        let (mark, claim) = (self.mark(), Claim { name, thread: host.thread(), supertype: None });
        let answer = match loader.is_parallel_capable() {
            true => host.load_class(loader, name, cause),
            false => {
                let answer = self.placeholders.with(loader, claim, || host.load_class(loader, name, cause));
                answer.ok_or_else(|| self.error(LinkageFault::Circularity { name: name.into() }))?
            }
        };
        let Some(class) = answer?.filter(|class| class.name() == name && !class.is_hidden() && !class.is_primitive())
        else {
            return Ok(None);
        };
        if Self::is_newer(class, mark) && class.provenance().loaded.reason == Reason::Explicit {
            class.record_load(cause);
        }
        if class.loader() != loader {
            keep_alive(host, loader.arena(), class)?;
            self.publish(loader, class, false)?;
        }
        Ok(Some(class))
    }

    /// Loads a direct supertype of `name`, which `loader` is defining.
    pub(crate) fn load_supertype<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        name: Mutf8<'_>,
        supertype: Mutf8<'_>,
    ) -> Result<Class<A>, H::Exception> {
        if let Some(class) = loader.find_loaded(supertype) {
            return Ok(class);
        }
        let claim = Claim { name, thread: host.thread(), supertype: Some(supertype) };
        let loaded =
            self.placeholders.with(loader, claim, || self.load(host, loader, supertype, Reason::Supertype.into()));
        loaded.ok_or_else(|| self.error(LinkageFault::Circularity { name: name.into() }))?
    }

    /// Enters `class` in `loader`'s namespace. With `reuse`, a class that is already there is returned in its place.
    pub(crate) fn publish(
        &self,
        loader: Loader<A>,
        class: Class<A>,
        reuse: bool,
    ) -> std::result::Result<Class<A>, LinkageError> {
        let mut constraints = self.constraints.lock();
        match (loader.find_loaded(class.name()), constraints.bound(class.name(), loader)) {
            (Some(existing), _) if existing == class || reuse => Ok(existing),
            (Some(existing), _) => Err(self.duplicate(loader, ClassInfo::of(class), existing)),
            (None, Some(existing)) if existing != class => {
                Err(self.constrained(loader, ClassInfo::of(class), existing))
            }
            (None, _) => {
                class.advance(phin_linker::Phase::Loaded);
                constraints.bind(loader, class);
                loader.record(class);
                Ok(class)
            }
        }
    }

    pub(crate) fn duplicate(&self, loader: Loader<A>, class: ClassInfo, existing: Class<A>) -> LinkageError {
        self.error(LinkageFault::Duplicate { loader: loader.name().into(), class, existing: ClassInfo::of(existing) })
    }

    pub(crate) fn constrained(&self, loader: Loader<A>, class: ClassInfo, existing: Class<A>) -> LinkageError {
        self.error(LinkageFault::ConstrainedLoad {
            loader: loader.name().into(),
            class,
            existing: ClassInfo::of(existing),
        })
    }

    pub(crate) fn error(&self, fault: LinkageFault) -> LinkageError {
        LinkageError::new(fault, self.config.release)
    }

    fn load_array<H: Host<A>>(
        &self,
        host: &mut H,
        loader: Loader<A>,
        array: FieldType<'_>,
        cause: Cause,
    ) -> Result<Option<Class<A>>, H::Exception> {
        let element = match array.element() {
            _ if array.dimensions() > MAX_DIMENSIONS.into() => None,
            FieldType::Base(base) => Some(self.primitive(Some(base))),
            FieldType::Object(name) if !name.as_bytes().starts_with(b"[") => {
                self.try_load(host, loader, name, cause)?
            }
            _ => None,
        };
        element
            .map(|element| (0..array.dimensions()).try_fold(element, |class, _| self.array_of(host, class)))
            .transpose()
    }

    /// The class of arrays of `component`. For `void` or past 255 dimensions it is an `IllegalArgumentException`.
    #[inline]
    pub fn array_of<H: Host<A>>(&self, host: &mut H, component: Class<A>) -> Result<Class<A>, H::Exception> {
        component.known_array().map_or_else(|| self.create_array(host, component), Ok)
    }

    fn create_array<H: Host<A>>(&self, host: &mut H, component: Class<A>) -> Result<Class<A>, H::Exception> {
        let supertypes = Supertypes {
            superclass: Some(self.load_boot(host, "java/lang/Object")?),
            interfaces: vec![
                self.load_boot(host, "java/lang/Cloneable")?,
                self.load_boot(host, "java/io/Serializable")?,
            ],
        };
        let array =
            component.new_array(self.next_id(), supertypes).ok_or_else(|| self.error(LinkageFault::NoArrayClass))?;
        host.class_created(array, None)?;
        Ok(array.publish_array())
    }
}

/// Runs `work` in the loader's monitor, unless the loader is parallel capable.
pub(crate) fn locked<A: Attachments, H: Host<A>, T>(
    host: &mut H,
    loader: Loader<A>,
    work: impl FnOnce(&mut H) -> T,
) -> T {
    if loader.is_parallel_capable() {
        return work(host);
    }
    host.lock_loader(loader);
    let outcome = work(host);
    host.unlock_loader(loader);
    outcome
}

/// Tells the host that `holder` now points to `class`, unless that is safe anyway.
pub(crate) fn keep_alive<A: Attachments, H: Host<A>>(
    host: &mut H,
    holder: phin_linker::Arena<A>,
    class: Class<A>,
) -> Result<(), H::Exception> {
    let needed = class.arena();
    if needed.is_permanent() || needed == holder || needed == holder.loader().arena() {
        return Ok(());
    }
    host.keep_alive(holder, needed)
}
