//! A mock virtual machine. Exceptions are strings, and what happens is written to a log.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use phin_classfile::{Mutf8, Release};
use phin_linker::{
    Arena, Attachments, Cause, Error, ExceptionKind, LinkageError, LoaderKind, LoaderSpec, Method, Module, ModuleSpec,
    Reason, ThreadId,
};
use phin_loader::{ClassBytes, Config, Definition, Executor, Host, Readiness, Registry};

use crate::spec::{Spec, roots};

pub struct Mock;
pub type Class = phin_linker::Class<Mock>;
pub type Loader = phin_linker::Loader<Mock>;
type Action = Arc<dyn Fn(&mut Thread<'_>) -> Result<(), String> + Send + Sync>;

#[derive(Default)]
pub struct ClassState {
    /// What its `<clinit>` does after logging.
    pub action: Mutex<Option<Action>>,
    failure: Mutex<Option<String>>,
}

#[derive(Default)]
pub struct LoaderState {
    /// What it defines itself. For other names it asks its parent.
    pub own: Mutex<HashMap<String, Vec<u8>>>,
    /// Exceptions that it throws for certain names.
    pub throws: Mutex<HashMap<String, String>>,
}

impl Attachments for Mock {
    type Class = ClassState;
    type Method = ();
    type Field = ();
    type Loader = LoaderState;
    type Module = ();
    type Arena = ();
}

pub struct Vm {
    pub registry: Registry<Mock>,
    log: Mutex<Vec<String>>,
}

impl Vm {
    pub fn new() -> Self {
        let registry = Registry::<Mock>::new(Config::new(Release(17)));
        registry.boot().attachment.own.lock().unwrap().extend(roots().map(|spec| (spec.name.clone(), spec.bytes())));
        let base = ModuleSpec { name: "java.base".into(), open: true, ..ModuleSpec::default() };
        registry.boot().define_module(base, &["java/lang", "java/io"].map(Mutf8::from_ascii)).unwrap();
        Self { registry, log: Mutex::default() }
    }

    pub fn loader(&self, name: &str, parent: Option<Loader>, specs: impl IntoIterator<Item = Spec>) -> Loader {
        let parallel_capable = name != "locked";
        let loader = self.registry.new_loader(LoaderSpec {
            kind: LoaderKind::User,
            name: name.into(),
            parent,
            parallel_capable,
        });
        loader.attachment.own.lock().unwrap().extend(specs.into_iter().map(|spec| (spec.name.clone(), spec.bytes())));
        loader
    }

    pub fn thread(&self, id: u64) -> Thread<'_> {
        Thread { vm: self, id: ThreadId(id) }
    }

    /// Empties the log, and gives its entries of one kind.
    pub fn logged(&self, kind: &str) -> String {
        let log = std::mem::take(&mut *self.log.lock().unwrap());
        log.iter().filter_map(|entry| entry.strip_prefix(kind)).map(str::trim).collect::<Vec<_>>().join(", ")
    }
}

pub struct Thread<'vm> {
    pub vm: &'vm Vm,
    id: ThreadId,
}

/// The exception that a host would throw.
pub fn thrown(error: Error<String>) -> String {
    match error {
        Error::Linkage(error, None) => error.to_string().replace("java.lang.", ""),
        Error::Linkage(error, Some(cause)) => format!("{} < {cause}", thrown(error.into())),
        Error::Thrown(exception) => exception,
    }
}

impl Thread<'_> {
    fn log(&self, entry: String) {
        self.vm.log.lock().unwrap().push(entry);
    }

    pub fn load(&mut self, loader: Loader, name: &str) -> Result<Class, String> {
        self.vm.registry.load(self, loader, Mutf8::from_ascii(name), Reason::Reflection.into()).map_err(thrown)
    }

    pub fn define(&mut self, spec: &Spec, definition: Definition<'_, Mock, ()>) -> Result<Class, String> {
        self.vm.registry.define(self, spec.bytes().into(), definition).map_err(thrown)
    }

    pub fn link(&mut self, loader: Loader, name: &str) -> Result<(), String> {
        let class = self.load(loader, name)?;
        self.vm.registry.link(self, class).map_err(thrown)
    }

    pub fn initialize(&mut self, loader: Loader, name: &str) -> Result<Readiness, String> {
        let class = self.load(loader, name)?;
        self.vm.registry.initialize(self, class, Reason::New.into()).map_err(thrown)
    }
}

impl Host<Mock> for Thread<'_> {
    type Exception = String;
    type Payload = ();

    fn thread(&self) -> ThreadId {
        self.id
    }

    fn boot_class(&mut self, name: Mutf8<'_>, _: Module<Mock>) -> phin_linker::Result<Option<ClassBytes>, String> {
        let bytes = self.vm.registry.boot().attachment.own.lock().unwrap().get(&name.to_string()).cloned();
        Ok(bytes.map(|bytes| ClassBytes { bytes: bytes.into(), source: None }))
    }

    fn load_class(
        &mut self,
        loader: Loader,
        name: Mutf8<'_>,
        cause: Cause,
    ) -> phin_linker::Result<Option<Class>, String> {
        let (registry, text) = (&self.vm.registry, name.to_string());
        self.log(format!("asked {name}"));
        if let Some(exception) = loader.attachment.throws.lock().unwrap().get(&text) {
            return Err(Error::Thrown(exception.clone()));
        }
        let own = loader.attachment.own.lock().unwrap().get(&text).cloned();
        let found = match own {
            Some(bytes) => registry
                .define(self, bytes.into(), Definition { reuse: true, ..Definition::new(loader, Some(name)) })
                .map(Some),
            None => registry.try_load(self, loader.parent().unwrap_or(registry.boot()), name, cause),
        };
        let found = found.map_err(thrown).and_then(|class| class.ok_or(format!("ClassNotFoundException: {name}")));
        found.map(Some).map_err(Error::Thrown)
    }

    fn classify(&mut self, exception: &String) -> ExceptionKind {
        match exception.split([':', ' ']).next().unwrap() {
            "ClassNotFoundException" => ExceptionKind::ClassNotFound,
            "OutOfMemoryError" => ExceptionKind::VirtualMachine,
            other if other.ends_with("Error") => ExceptionKind::Linkage,
            _ => ExceptionKind::Exception,
        }
    }

    fn record(&mut self, exception: &String) -> LinkageError {
        LinkageError::thrown(exception.clone(), None)
    }

    fn lock_loader(&mut self, _: Loader) {
        self.log("monitor enter".into());
    }

    fn unlock_loader(&mut self, _: Loader) {
        self.log("monitor exit".into());
    }

    fn keep_alive(&mut self, holder: Arena<Mock>, needed: Arena<Mock>) -> phin_linker::Result<(), String> {
        self.log(format!("keep {holder:?} needs {needed:?}"));
        Ok(())
    }
}

impl Executor<Mock> for Thread<'_> {
    fn prepare_statics(&mut self, class: Class) -> Result<(), String> {
        self.log(format!("prepare {class:?}"));
        Ok(())
    }

    fn run_initializer(&mut self, initializer: Method<Mock>) -> Result<(), String> {
        self.log(format!("run {:?}", initializer.holder()));
        let action = initializer.holder().attachment.action.lock().unwrap().clone();
        action.map_or(Ok(()), |action| action(self))
    }

    fn wrap_initializer_exception(&mut self, exception: String) -> String {
        format!("ExceptionInInitializerError < {exception}")
    }

    fn initialization_failed(&mut self, class: Class, error: &Error<String>) {
        *class.attachment.failure.lock().unwrap() = Some(thrown(error.clone()));
    }

    fn initialization_error(&mut self, class: Class) -> Option<String> {
        class.attachment.failure.lock().unwrap().clone()
    }

    fn blocking(&mut self, _: Class, wait: impl FnOnce()) {
        wait();
    }
}
