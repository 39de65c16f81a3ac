//! What linking needs from the layer above it.

use phin_classfile::Mutf8;

use crate::{Attachments, Cause, Class, LinkageError, Loader, Result};

/// The sorts of Java exception that loading and linking treat differently, each with its subclasses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceptionKind {
    /// `ClassNotFoundException`, which becomes a `NoClassDefFoundError`.
    ClassNotFound,
    /// `LinkageError`, which sticks to the reference whose resolution threw it.
    Linkage,
    /// `VirtualMachineError`, which is never swallowed.
    VirtualMachine,
    /// Any other `Error`, which an initializer throws unwrapped.
    Error,
    /// Anything else.
    Exception,
}

/// Loading and loader constraints. The linker holds no lock while it calls these.
pub trait Environment<A: Attachments> {
    /// A Java exception.
    type Exception;

    /// Loads a class, interface or array class with `loader` as the initiating loader (JVMS 5.3). One that is not
    /// found is a `NoClassDefFoundError`.
    fn load(&mut self, loader: Loader<A>, name: Mutf8<'_>, cause: Cause) -> Result<Class<A>, Self::Exception>;

    /// The last word on whether `accessor` may name `class`, which its loader has found. A security manager has it.
    fn permit(&mut self, _accessor: Class<A>, _class: Class<A>) -> Result<(), Self::Exception> {
        Ok(())
    }

    /// Requires `name` to mean one class in both loaders (JVMS 5.3.4). Returns false if it already does not.
    fn constrain(&mut self, name: Mutf8<'_>, first: Loader<A>, second: Loader<A>) -> bool;

    /// What sort of exception it is.
    fn classify(&mut self, exception: &Self::Exception) -> ExceptionKind;

    /// The exception's class and message and those of its cause, made with [`LinkageError::thrown`].
    fn record(&mut self, exception: &Self::Exception) -> LinkageError;
}
