//! Resolution (JVMS 5.4.3): the linker's rules, with this crate's loading and constraints as their environment.

use phin_classfile::{Mutf8, PoolIndex};
use phin_linker::{
    Attachments, Cause, Class, Environment, ExceptionKind, Field, FieldUse, InvokeKind, LinkageError, Loader, Lookup,
    Method, ResolvedMethod, Result,
};

use crate::{Host, Registry};

struct Session<'a, A: Attachments, H> {
    registry: &'a Registry<A>,
    host: &'a mut H,
}

impl<A: Attachments, H: Host<A>> Environment<A> for Session<'_, A, H> {
    type Exception = H::Exception;

    fn load(&mut self, loader: Loader<A>, name: Mutf8<'_>, cause: Cause) -> Result<Class<A>, H::Exception> {
        self.registry.load(self.host, loader, name, cause)
    }

    fn permit(&mut self, accessor: Class<A>, class: Class<A>) -> Result<(), H::Exception> {
        self.host.permit(accessor, class)
    }

    fn constrain(&mut self, name: Mutf8<'_>, first: Loader<A>, second: Loader<A>) -> bool {
        // A namespace never changes its mind, so loaders that already agree need no record.
        let agree = first.find_loaded(name).is_some_and(|class| second.find_loaded(name) == Some(class));
        agree || self.registry.constraints.lock().add(name, first, second)
    }

    fn classify(&mut self, exception: &H::Exception) -> ExceptionKind {
        self.host.classify(exception)
    }

    fn record(&mut self, exception: &H::Exception) -> LinkageError {
        self.host.record(exception)
    }
}

/// None of these initializes anything. To ask what is resolved already, without a host, use
/// [`Class::resolved_class`], [`Method::resolved_field`] and [`Class::resolved_method`].
impl<A: Attachments> Registry<A> {
    pub(crate) fn environment<'a, H: Host<A>>(
        &'a self,
        host: &'a mut H,
    ) -> impl Environment<A, Exception = H::Exception> {
        Session { registry: self, host }
    }

    /// Resolves a `Class` constant of `accessor`. Once it has failed with a `LinkageError` it always fails with the same.
    pub fn resolve_class<H: Host<A>>(
        &self,
        host: &mut H,
        accessor: Class<A>,
        index: PoolIndex,
    ) -> Result<Class<A>, H::Exception> {
        phin_linker::resolve_class(&mut self.environment(host), accessor, index)
    }

    /// Resolves the field constant of an instruction in `current`, with that instruction's checks.
    pub fn resolve_field<H: Host<A>>(
        &self,
        host: &mut H,
        current: Method<A>,
        index: PoolIndex,
        usage: FieldUse,
    ) -> Result<Field<A>, H::Exception> {
        phin_linker::resolve_field(&mut self.environment(host), current, index, usage)
    }

    /// Resolves the method constant of a call in `accessor`, with that instruction's checks.
    pub fn resolve_method<H: Host<A>>(
        &self,
        host: &mut H,
        accessor: Class<A>,
        index: PoolIndex,
        kind: InvokeKind,
    ) -> Result<ResolvedMethod<A>, H::Exception> {
        phin_linker::resolve_method(&mut self.environment(host), accessor, index, kind)
    }

    /// Loads `name` with `accessor`'s loader and checks that `accessor` may use it. Nothing is remembered.
    pub fn find_class<H: Host<A>>(
        &self,
        host: &mut H,
        accessor: Class<A>,
        name: Mutf8<'_>,
    ) -> Result<Class<A>, H::Exception> {
        phin_linker::find_class(&mut self.environment(host), accessor, name)
    }

    /// Resolves a field by name. It may be static or not.
    pub fn find_field<H: Host<A>>(&self, host: &mut H, lookup: Lookup<'_, A>) -> Result<Field<A>, H::Exception> {
        phin_linker::find_field(&mut self.environment(host), lookup)
    }

    /// Resolves a method by name, for one kind of call.
    pub fn find_method<H: Host<A>>(
        &self,
        host: &mut H,
        lookup: Lookup<'_, A>,
        kind: InvokeKind,
    ) -> Result<ResolvedMethod<A>, H::Exception> {
        phin_linker::find_method(&mut self.environment(host), lookup, kind)
    }

    /// Resolves the member of a method handle by name.
    pub fn find_handle_target<H: Host<A>>(
        &self,
        host: &mut H,
        lookup: Lookup<'_, A>,
        kind: phin_classfile::ReferenceKind,
    ) -> Result<phin_linker::HandleTarget<A>, H::Exception> {
        phin_linker::find_handle_target(&mut self.environment(host), lookup, kind)
    }

    /// The validated host of `class`'s nest, which is the class itself if its claim fails.
    pub fn nest_host<H: Host<A>>(&self, host: &mut H, class: Class<A>) -> Result<Class<A>, H::Exception> {
        phin_linker::nest_host(&mut self.environment(host), class)
    }

    /// Whether two classes have the same nest host.
    pub fn are_nestmates<H: Host<A>>(
        &self,
        host: &mut H,
        first: Class<A>,
        second: Class<A>,
    ) -> Result<bool, H::Exception> {
        phin_linker::are_nestmates(&mut self.environment(host), first, second)
    }
}
