//! Class and interface resolution (JVMS 5.4.3.1).

use phin_classfile::{Mutf8, PoolIndex};

use super::bad_constant;
use crate::error::{ClassInfo, LinkageFault};
use crate::{
    Attachments, Cause, Class, Environment, Error, ExceptionKind, LinkageError, Reason, Result, check_class_access,
};

/// Loads `name` with `accessor`'s loader and checks that `accessor` may use it.
pub fn find_class<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    accessor: Class<A>,
    name: Mutf8<'_>,
) -> Result<Class<A>, E::Exception> {
    let accessor = accessor.original();
    let class = environment.load(accessor.loader(), name, Cause::by(Reason::Resolution, accessor))?;
    environment.permit(accessor, class)?;
    check_class_access(accessor, class)?;
    Ok(class)
}

/// Resolves a `Class` constant of `accessor`. Once it has failed with a `LinkageError` it always fails with the same.
pub fn resolve_class<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    accessor: Class<A>,
    index: PoolIndex,
) -> Result<Class<A>, E::Exception> {
    if let Some(class) = accessor.resolved_class(index) {
        return Ok(class);
    }
    if let Some(error) = accessor.cached_failure(index) {
        return Err(error.into());
    }
    let name = accessor.pool().class_name(index).map_err(|error| bad_constant(accessor, error))?;
    let outcome = find_class(environment, accessor, name);
    match &outcome {
        Ok(class) => accessor.cache_class(index, *class),
        Err(error) => match lasting_form(environment, error) {
            Some(error) => accessor.cache_failure(index, error),
            None => return outcome,
        },
    }
    // If threads raced and disagreed, the first outcome binds them all.
    match (accessor.cached_class(index), accessor.cached_failure(index)) {
        (Some(class), _) => Ok(class),
        (_, Some(error)) if outcome.is_ok() => Err(error.into()),
        _ => outcome,
    }
}

/// The error as data, if it is a `LinkageError`. Keeping the exception itself would keep its stack trace's loaders.
fn lasting_form<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    error: &Error<E::Exception>,
) -> Option<LinkageError> {
    match error {
        Error::Linkage(error, _) if !error.is_linkage_error() => None,
        Error::Linkage(error, None) => Some(error.clone()),
        Error::Linkage(error, Some(cause)) => Some(error.clone().caused_by(environment.record(cause))),
        Error::Thrown(thrown) => {
            (environment.classify(thrown) == ExceptionKind::Linkage).then(|| environment.record(thrown))
        }
    }
}

impl<A: Attachments> Class<A> {
    /// The class that one of its constants has resolved to. Loads nothing.
    ///
    /// `this_class` is always the class itself, which is the only way for a hidden class to name itself.
    #[inline]
    pub fn resolved_class(self, index: PoolIndex) -> Option<Self> {
        self.cached_class(index).or_else(|| (self.file()?.this_class() == index).then_some(self.original()))
    }
}

/// The check that `new` makes of its class (JVMS 6.5).
pub fn check_instantiable<A: Attachments>(class: Class<A>) -> std::result::Result<(), LinkageError> {
    if class.is_abstract() || class.name().as_bytes() == b"java/lang/Class" {
        return Err(LinkageFault::Instantiation { class: ClassInfo::of(class) }.under(class));
    }
    Ok(())
}
