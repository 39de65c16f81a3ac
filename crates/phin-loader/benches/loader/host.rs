//! A host that reads a real JDK's classes and runs none of their code.

use std::convert::Infallible;

use phin_classfile::Mutf8;
use phin_classpath::Jimage;
use phin_linker::{
    Attachments, Cause, Class, Error, ExceptionKind, LinkageError, Loader, Method, Module, Result, ThreadId,
};
use phin_loader::{ClassBytes, Definition, Executor, Host, Registry};

/// The module that stands for an application. The bootstrap loader has all the others.
pub const APPLICATION: &str = "jdk.compiler";

/// Each loader asks its parent first, so the topmost defines the application's classes.
pub struct ImageHost<'a, A: Attachments> {
    pub image: &'static Jimage,
    pub registry: &'a Registry<A>,
}

impl<A: Attachments> Host<A> for ImageHost<'_, A> {
    type Exception = Infallible;
    type Payload = ();

    fn thread(&self) -> ThreadId {
        ThreadId(1)
    }

    fn boot_class(&mut self, name: Mutf8<'_>, module: Module<A>) -> Result<Option<ClassBytes>, Infallible> {
        let class = match module.name() {
            Some(module) => self.image.find_class_in(module, name),
            None => self.image.find_class(name).filter(|class| class.module() != APPLICATION),
        };
        Ok(class.map(|class| ClassBytes { bytes: class.read().unwrap(), source: None }))
    }

    fn load_class(&mut self, loader: Loader<A>, name: Mutf8<'_>, cause: Cause) -> Result<Option<Class<A>>, Infallible> {
        let registry = self.registry;
        if let Some(class) = registry.try_load(self, loader.parent().unwrap_or(registry.boot()), name, cause)? {
            return Ok(Some(class));
        }
        let own = self.image.find_class_in(APPLICATION, name);
        own.map(|class| registry.define(self, class.read().unwrap(), Definition::new(loader, Some(name)))).transpose()
    }

    fn classify(&mut self, never: &Infallible) -> ExceptionKind {
        match *never {}
    }

    fn record(&mut self, never: &Infallible) -> LinkageError {
        match *never {}
    }
}

impl<A: Attachments> Executor<A> for ImageHost<'_, A> {
    fn prepare_statics(&mut self, _: Class<A>) -> std::result::Result<(), Infallible> {
        Ok(())
    }

    fn run_initializer(&mut self, _: Method<A>) -> std::result::Result<(), Infallible> {
        Ok(())
    }

    fn wrap_initializer_exception(&mut self, never: Infallible) -> Infallible {
        never
    }

    fn initialization_failed(&mut self, _: Class<A>, error: &Error<Infallible>) {
        panic!("{error:?}");
    }

    fn initialization_error(&mut self, _: Class<A>) -> Option<Infallible> {
        None
    }

    fn blocking(&mut self, _: Class<A>, wait: impl FnOnce()) {
        wait();
    }
}
