//! Errors as data. The Java exception, its message and any explanation are all made from one [`LinkageFault`].

mod fault;
mod info;
mod message;

use std::fmt;
use std::sync::Arc;

pub use fault::{ConstraintSite, Denial, LinkageFault, Misuse, SelectionProblem, SupertypeProblem};
pub use info::{ClassInfo, ClassSort, MemberInfo, ModuleInfo};
use phin_classfile::{FieldType, MethodDescriptor, Mutf8, Release};

use crate::{Attachments, Class};

/// The result of an operation that may run Java code, which throws exceptions of type `E`.
pub type Result<T, E> = std::result::Result<T, Error<E>>;

/// Why loading, linking or initialization did not complete.
#[derive(Clone, Debug)]
pub enum Error<E> {
    /// An error for the host to throw, with the exception that is to be its cause. Without one the cause is
    /// [`LinkageError::cause`], if any.
    Linkage(LinkageError, Option<E>),
    /// An exception from Java code, passed through.
    Thrown(E),
}

impl<E> From<LinkageError> for Error<E> {
    fn from(error: LinkageError) -> Self {
        Self::Linkage(error, None)
    }
}

impl From<Error<std::convert::Infallible>> for LinkageError {
    fn from(error: Error<std::convert::Infallible>) -> Self {
        match error {
            Error::Linkage(error, _) => error,
        }
    }
}

/// A [`LinkageFault`] under one release's rules. It is one word, and holds no pointer to metadata, so it may outlive classes.
///
/// It displays as `Throwable.toString` would.
#[derive(Clone, Debug)]
pub struct LinkageError(Arc<Report>);

#[derive(Clone, Debug)]
struct Report {
    fault: LinkageFault,
    release: Release,
    cause: Option<LinkageError>,
}

impl LinkageError {
    /// The error that `release` gives for `fault`.
    #[cold]
    pub fn new(fault: LinkageFault, release: Release) -> Self {
        Self(Arc::new(Report { fault, release, cause: None }))
    }

    /// The record of a Java exception, by the internal name of its class and its message.
    pub fn thrown(class: String, message: Option<String>) -> Self {
        Self::new(LinkageFault::Thrown { class, message }, Release::LATEST)
    }

    /// The same error with a cause.
    #[must_use]
    pub fn caused_by(mut self, cause: Self) -> Self {
        Arc::make_mut(&mut self.0).cause = Some(cause);
        self
    }

    /// What went wrong.
    pub fn fault(&self) -> &LinkageFault {
        &self.0.fault
    }

    /// The recorded cause.
    pub fn cause(&self) -> Option<&Self> {
        self.0.cause.as_ref()
    }

    /// The internal name of the exception's class: `java/lang/NoSuchMethodError`.
    pub fn java_class(&self) -> &str {
        self.0.fault.java_class(self.0.release)
    }

    /// The exception's message, as HotSpot words it.
    pub fn message(&self) -> Option<String> {
        message::message(&self.0.fault, self.0.release)
    }

    /// Whether the exception is a `java.lang.LinkageError`, as nearly all are.
    pub(crate) fn is_linkage_error(&self) -> bool {
        !matches!(self.0.fault, LinkageFault::ProhibitedPackage { .. } | LinkageFault::NoArrayClass)
    }
}

impl fmt::Display for LinkageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.java_class().replace('/', "."))?;
        self.message().map_or(Ok(()), |message| write!(f, ": {message}"))
    }
}

impl std::error::Error for LinkageError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause().map(|cause| cause as _)
    }
}

impl LinkageFault {
    /// The error under the rules that apply to `class`.
    #[cold]
    pub fn under<A: Attachments>(self, class: Class<A>) -> LinkageError {
        LinkageError::new(self, class.loader().release())
    }
}

/// An internal name with dots for its slashes.
pub fn dotted(name: Mutf8<'_>) -> String {
    name.to_str_lossy().replace('/', ".")
}

/// A field or method as Java source would declare it: `int size(java.lang.String)`.
pub fn declaration(name: &str, descriptor: Mutf8<'_>) -> String {
    if let Some(method) = MethodDescriptor::parse(descriptor) {
        let parameters: Vec<_> = method.parameters().map(|parameter| parameter.to_string()).collect();
        let result = method.return_type().map_or("void".to_owned(), |result| result.to_string());
        return format!("{result} {name}({})", parameters.join(", "));
    }
    FieldType::parse(descriptor).map_or_else(|| format!("{name}{descriptor}"), |field| format!("{field} {name}"))
}
