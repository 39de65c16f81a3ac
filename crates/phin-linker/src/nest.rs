//! Nests (JVMS 5.4.4): a host is found and validated on first need, and a class whose claim fails is its own host.

use std::sync::OnceLock;

use phin_classfile::Mutf8;

use crate::model::Span;
use crate::resolve::find_class;
use crate::{Attachments, Class, Environment, Error, ExceptionKind, Result};

pub(crate) struct Nest<A: Attachments> {
    claimed_host: Option<Span>,
    /// In order of name.
    members: Box<[Span]>,
    /// The validated host, or why the claim failed.
    host: OnceLock<std::result::Result<Class<A>, Box<str>>>,
}

impl<A: Attachments> Nest<A> {
    pub(crate) fn declared(claimed_host: Option<Span>, members: Box<[Span]>) -> Self {
        Self { claimed_host, members, host: OnceLock::new() }
    }

    /// A nest that no attribute describes.
    pub(crate) fn hidden(host: Option<Class<A>>) -> Self {
        Self {
            host: host.map(|host| OnceLock::from(Ok(host))).unwrap_or_default(),
            ..Self::declared(None, Box::default())
        }
    }
}

impl<'a, A: Attachments + 'a> Class<A> {
    /// Its nest host, if that is known without loading anything.
    pub fn known_nest_host(self) -> Option<Self> {
        match self.nest.host.get() {
            Some(host) => Some(*host.as_ref().unwrap_or(&self)),
            None => self.nest.claimed_host.is_none().then_some(self),
        }
    }

    /// The name in its `NestHost` attribute.
    pub fn claimed_nest_host(self) -> Option<Mutf8<'a>> {
        self.nest.claimed_host.map(|span| self.text(span))
    }

    pub(crate) fn nest_error(self) -> Option<String> {
        self.nest.host.get()?.as_ref().err().map(|error| error.to_string())
    }
}

/// The host of `class`'s nest. Only a `VirtualMachineError` makes it fail.
pub fn nest_host<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    class: Class<A>,
) -> Result<Class<A>, E::Exception> {
    let (None, Some(name)) = (class.known_nest_host(), class.claimed_nest_host()) else {
        return Ok(class.known_nest_host().unwrap_or(class));
    };
    let failed = |error: crate::LinkageError| {
        format!("Nest host resolution of {} with host {name} failed: {error}", class.java_name()).into()
    };
    let outcome = match find_class(environment, class, name) {
        Ok(host) => validate(class, host),
        Err(Error::Linkage(error, _)) => Err(failed(error)),
        Err(Error::Thrown(thrown)) if environment.classify(&thrown) == ExceptionKind::VirtualMachine => {
            return Err(Error::Thrown(thrown));
        }
        Err(Error::Thrown(thrown)) => Err(failed(environment.record(&thrown))),
    };
    Ok(*class.nest.host.get_or_init(|| outcome).as_ref().unwrap_or(&class))
}

fn validate<A: Attachments>(class: Class<A>, host: Class<A>) -> std::result::Result<Class<A>, Box<str>> {
    let problem = if class.package() != host.package() {
        "types are in different packages"
    } else if host.is_array() {
        "host is not an instance class"
    } else if !host.lists(&host.nest.members, class.name()) {
        "current type is not listed as a nest member"
    } else {
        return Ok(host);
    };
    let describe = |class: Class<A>| format!("{} (loader: {})", class.java_name(), class.loader().name());
    Err(format!("Type {} is not a nest member of type {}: {problem}", describe(class), describe(host)).into())
}

/// Whether two classes have the same nest host.
pub fn are_nestmates<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    first: Class<A>,
    second: Class<A>,
) -> Result<bool, E::Exception> {
    Ok(nest_host(environment, first)? == nest_host(environment, second)?)
}
