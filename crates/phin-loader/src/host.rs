//! What the lifecycle needs from the virtual machine.
//!
//! No lock is held during any of these calls, so they may run Java code, re-enter the [`Registry`](crate::Registry)
//! and stop at safepoints. Outside them the registry only takes locks that are held for a few table operations.

use std::borrow::Cow;
use std::sync::Arc;

use phin_classfile::Mutf8;
use phin_linker::{
    Arena, Attachments, Cause, Class, Error, ExceptionKind, LinkageError, Loader, Method, Module, Result, ThreadId,
};

use crate::Event;

/// A class file that the bootstrap loader found.
pub struct ClassBytes {
    /// Borrowed bytes are never copied.
    pub bytes: Cow<'static, [u8]>,
    /// Where they are from: `jrt:/java.base`, or a jar's path.
    pub source: Option<Arc<str>>,
}

/// A thread's view of the virtual machine, for loading, linking and resolution.
pub trait Host<A: Attachments> {
    /// A Java exception. The registry holds one across other calls of the host, so it must survive a collection.
    type Exception;
    /// What a [`Definition`](crate::Definition) hands on to [`class_created`](Self::class_created), such as the
    /// protection domain and the class data.
    type Payload;

    /// Whether [`load_class`](Self::load_class) may wait for another thread that is loading the same name, as Java's
    /// loaders do.
    const LOADERS_WAIT: bool = true;

    /// The current Java thread.
    fn thread(&self) -> ThreadId;

    /// Finds a class file for the bootstrap loader: in `module` if that is named, else on the boot class path.
    fn boot_class(&mut self, name: Mutf8<'_>, module: Module<A>) -> Result<Option<ClassBytes>, Self::Exception>;

    /// Calls `loadClass` on any other loader. `name` has slashes and is no array's. `None` stands for `null`.
    ///
    /// The registry checks the name of the class that comes back, and records the loader as initiating.
    fn load_class(
        &mut self,
        loader: Loader<A>,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> Result<Option<Class<A>>, Self::Exception>;

    /// The last word on whether a constant of `accessor` may resolve to `class`. A security manager has it.
    fn permit(&mut self, _accessor: Class<A>, _class: Class<A>) -> Result<(), Self::Exception> {
        Ok(())
    }

    /// What sort of exception it is.
    fn classify(&mut self, exception: &Self::Exception) -> ExceptionKind;

    /// The exception's class and message and those of its cause, made with [`LinkageError::thrown`].
    fn record(&mut self, exception: &Self::Exception) -> LinkageError;

    /// Enters the monitor of a loader that is not parallel capable.
    fn lock_loader(&mut self, _loader: Loader<A>) {}

    /// Leaves the monitor that [`lock_loader`](Self::lock_loader) entered.
    fn unlock_loader(&mut self, _loader: Loader<A>) {}

    /// Completes a class or array class before any other thread can see it: makes its mirror, and tells its Java loader.
    ///
    /// The class is already in its arena, and the arena in [`Registry::arenas`](crate::Registry::arenas). A weak
    /// hidden class's arena is new, and the host must keep it alive from here on. If this fails, or another thread
    /// publishes the same class first, the class stays in [`Phase::Created`](phin_linker::Phase::Created).
    fn class_created(&mut self, _class: Class<A>, _payload: Option<Self::Payload>) -> Result<(), Self::Exception> {
        Ok(())
    }

    /// From now on `needed`, which is not permanent, must live as long as `holder`. It may be told the same twice.
    ///
    /// It is not told that a hidden arena needs its loader's, or that a loader needs its parent.
    fn keep_alive(&mut self, _holder: Arena<A>, _needed: Arena<A>) -> Result<(), Self::Exception> {
        Ok(())
    }

    /// Reports a step of the lifecycle. An event is a few pointers, so ignoring it costs nothing.
    #[inline]
    fn event(&mut self, _event: Event<'_, A>) {}
}

/// A host that runs code, and so can initialize classes (JVMS 5.5).
pub trait Executor<A: Attachments>: Host<A> {
    /// Gives the static fields their [constant values](phin_linker::Field::constant_value). It is called once, when
    /// initialization starts and before the superclass's.
    fn prepare_statics(&mut self, class: Class<A>) -> std::result::Result<(), Self::Exception>;

    /// Runs a `<clinit>` method.
    fn run_initializer(&mut self, initializer: Method<A>) -> std::result::Result<(), Self::Exception>;

    /// Makes the `ExceptionInInitializerError` for an exception that is no `Error`, or whatever making it throws.
    fn wrap_initializer_exception(&mut self, exception: Self::Exception) -> Self::Exception;

    /// Remembers why `class` is about to become erroneous. `error` is not yet wrapped.
    fn initialization_failed(&mut self, class: Class<A>, error: &Error<Self::Exception>);

    /// What [`initialization_failed`](Self::initialization_failed) kept, as the cause for a later `NoClassDefFoundError`.
    fn initialization_error(&mut self, class: Class<A>) -> Option<Self::Exception>;

    /// Calls `wait`, which blocks while another thread initializes `class`, and lets safepoints proceed meanwhile.
    fn blocking(&mut self, class: Class<A>, wait: impl FnOnce());

    /// Comes about five times a second during such a wait, for the host to look for a deadlock.
    fn still_waiting(&mut self) {}
}
