//! Defining a class from bytes (JVMS 5.3.5): parsing, loading its supertypes, deriving it and publishing it.

use std::borrow::Cow;
use std::sync::Arc;

use phin_classfile::{ClassFile, FormatOptions, Mutf8};
use phin_linker::error::{ClassInfo, SupertypeProblem};
use phin_linker::{
    Attachments, Cause, Class, Content, Derivation, Hidden, LinkageError, LinkageFault, Loader, OwnedFile, Phase,
    Provenance, Reason, Result, Supertypes, derive, package_of,
};

use crate::load::{keep_alive, locked};
use crate::{Event, Host, Registry};

/// How a class is to be defined. `P` is the host's [payload](Host::Payload).
pub struct Definition<'a, A: Attachments, P> {
    /// The defining loader.
    pub loader: Loader<A>,
    /// The internal name that the class must have. A hidden class is given it instead.
    pub name: Option<Mutf8<'a>>,
    /// Where the bytes are from.
    pub source: Option<Arc<str>>,
    /// Why the class is needed. If it is left out, a load that leads to this definition fills it in when it ends.
    pub cause: Cause,
    /// Present for a hidden class.
    pub hidden: Option<Hidden<A>>,
    /// Whether a class that the loader already has under that name is the result, rather than an error.
    pub reuse: bool,
    /// Handed to [`Host::class_created`].
    pub payload: Option<P>,
}

impl<'a, A: Attachments, P> Definition<'a, A, P> {
    /// What `ClassLoader.defineClass` does.
    pub fn new(loader: Loader<A>, name: Option<Mutf8<'a>>) -> Self {
        Self { loader, name, source: None, cause: Cause::default(), hidden: None, reuse: false, payload: None }
    }

    /// The class, for an error that comes before it exists.
    fn describe(&self, name: Mutf8<'_>, file: &ClassFile<'_>) -> ClassInfo {
        ClassInfo::planned(
            name,
            file.access_flags(),
            self.loader.module_of_package(package_of(name)),
            self.source.clone(),
        )
    }
}

/// A class, and whether this definition made it.
struct Defined<A: Attachments> {
    class: Class<A>,
    is_new: bool,
}

impl<A: Attachments> Registry<A> {
    /// Defines a class that keeps `bytes`. It is loaded but not linked.
    pub fn define<H: Host<A>>(
        &self,
        host: &mut H,
        bytes: Cow<'static, [u8]>,
        definition: Definition<'_, A, H::Payload>,
    ) -> Result<Class<A>, H::Exception> {
        self.defining(host, definition, |definition| {
            OwnedFile::new(bytes, |bytes| self.parse(bytes, definition)).map(Content::Whole)
        })
    }

    /// Defines a class that keeps only [an outline](Content::Outline) of a file that [`parse`](Self::parse) has read.
    pub fn define_outline<'file, H: Host<A>>(
        &self,
        host: &mut H,
        file: &'file ClassFile<'file>,
        definition: Definition<'_, A, H::Payload>,
    ) -> Result<Class<A>, H::Exception> {
        self.defining(host, definition, |_| Ok(Content::Outline(file)))
    }

    /// Reads a class file, with the format checks that apply to the definition's loader.
    pub fn parse<'data, P>(
        &self,
        bytes: &'data [u8],
        definition: &Definition<'_, A, P>,
    ) -> std::result::Result<ClassFile<'data>, LinkageError> {
        let name = definition.name.filter(|_| definition.hidden.is_none());
        let options = FormatOptions { release: self.config.release, preview: self.config.preview, name };
        // Even a trusted class must have a supported version and the right name. The checks say what is wrong.
        let is_plain = |file: &ClassFile<'_>| {
            let version = file.version();
            version.since(1)
                && version <= options.release.class_version()
                && !version.is_preview()
                && name.is_none_or(|name| name == file.name())
        };
        if !self.config.verification.applies_to(definition.loader)
            && let Some(file) = ClassFile::parse(bytes).ok().filter(is_plain)
        {
            return Ok(file);
        }
        ClassFile::parse_checked(bytes, &options).map_err(|error| {
            self.error(LinkageFault::Format { name: name.map(Into::into), source: definition.source.clone(), error })
        })
    }

    fn defining<'file, H: Host<A>>(
        &self,
        host: &mut H,
        definition: Definition<'_, A, H::Payload>,
        read: impl FnOnce(&Definition<'_, A, H::Payload>) -> std::result::Result<Content<'file>, LinkageError>,
    ) -> Result<Class<A>, H::Exception> {
        let loader = definition.loader;
        host.event(Event::Defining { loader, name: definition.name });
        let outcome = match read(&definition) {
            Err(error) => Err(error.into()),
            Ok(content) if definition.hidden.is_some() => self.create(host, content, definition),
            Ok(content) => locked(host, loader, |host| self.create(host, content, definition)),
        };
        let class = outcome.as_ref().ok().filter(|defined| defined.is_new).map(|defined| defined.class);
        host.event(Event::Defined { loader, class });
        outcome.map(|defined| defined.class)
    }

    fn create<H: Host<A>>(
        &self,
        host: &mut H,
        content: Content<'_>,
        definition: Definition<'_, A, H::Payload>,
    ) -> Result<Defined<A>, H::Exception> {
        let file = content.file();
        let name = definition.name.unwrap_or(file.name());
        let mark = self.mark();
        let supertypes = self.load_supertypes(host, name, file, &definition)?;
        if let Some(class) = self.check_name(name, file, &definition)? {
            return Ok(Defined { class, is_new: false });
        }
        let Definition { loader, source, cause, hidden, reuse, payload, .. } = definition;
        let nest_host = hidden.as_ref().and_then(|hidden| hidden.nest_host);
        let provenance = Provenance { source, loaded: cause, initialized: None };
        let (id, name, injected) = (self.next_id(), name.into(), &self.config.injected);
        let class = derive(content, Derivation { id, name, loader, supertypes, hidden, injected, provenance })?;
        Self::credit_supertypes(class, mark);
        if class.arena().is_hidden() {
            self.arenas.lock().push(class.arena());
        }
        host.class_created(class, payload)?;
        if class.is_hidden() {
            nest_host.map_or(Ok(()), |nest_host| keep_alive(host, class.arena(), nest_host))?;
            return Ok(Defined { class, is_new: class.advance(Phase::Loaded) });
        }
        let published = self.publish(loader, class, reuse)?;
        Ok(Defined { class: published, is_new: published == class })
    }

    /// HotSpot loads the interfaces first, and loaders can see that.
    fn load_supertypes<H: Host<A>>(
        &self,
        host: &mut H,
        name: Mutf8<'_>,
        file: &ClassFile<'_>,
        definition: &Definition<'_, A, H::Payload>,
    ) -> Result<Supertypes<A>, H::Exception> {
        let mut load = |supertype, as_interface| {
            let supertype = self.load_supertype(host, definition.loader, name, supertype)?;
            if supertype.is_interface() == as_interface {
                return Ok(supertype);
            }
            let problem = if as_interface { SupertypeProblem::IsClass } else { SupertypeProblem::IsInterface };
            let (class, supertype) = (definition.describe(name, file), ClassInfo::of(supertype));
            Err(self.error(LinkageFault::Supertype { class, supertype, problem }).into())
        };
        let interfaces = file.interface_names().map(|name| load(name, true)).collect::<Result<_, H::Exception>>()?;
        Ok(Supertypes { interfaces, superclass: file.super_name().map(|name| load(name, false)).transpose()? })
    }

    /// Refuses a name that the loader may not define, before any memory is spent. Returns a class to reuse.
    fn check_name<P>(
        &self,
        name: Mutf8<'_>,
        file: &ClassFile<'_>,
        definition: &Definition<'_, A, P>,
    ) -> std::result::Result<Option<Class<A>>, LinkageError> {
        let (loader, describe) = (definition.loader, || definition.describe(name, file));
        let is_unchecked = definition.hidden.as_ref().is_some_and(|hidden| hidden.is_unchecked);
        if name.as_bytes().starts_with(b"java/") && !loader.may_define_java() && !is_unchecked {
            return Err(self.error(LinkageFault::ProhibitedPackage { class: describe() }));
        }
        if definition.hidden.is_some() {
            return Ok(None);
        }
        let mut constraints = self.constraints.lock();
        match (loader.find_loaded(name), constraints.bound(name, loader)) {
            (Some(existing), _) if definition.reuse => Ok(Some(existing)),
            (Some(existing), _) => Err(self.duplicate(loader, describe(), existing)),
            (None, Some(existing)) => Err(self.constrained(loader, describe(), existing)),
            (None, None) => Ok(None),
        }
    }

    /// The supertypes were loaded before the class had a serial number to put in their provenance.
    fn credit_supertypes(class: Class<A>, mark: u32) {
        for &supertype in class.superclass().iter().chain(class.interfaces()) {
            if Self::is_newer(supertype, mark) && supertype.provenance().loaded == Reason::Supertype.into() {
                supertype.record_load(Cause::by(Reason::Supertype, class));
            }
        }
    }
}
