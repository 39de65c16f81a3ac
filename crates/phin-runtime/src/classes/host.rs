//! What the loader crate asks of a running VM.

use std::sync::Arc;

use phin_classfile::{Constant, Mutf8};
use phin_classpath::Origin;
use phin_interpreter::{Running, Trap};
use phin_linker::{Cause, Error, ExceptionKind, LinkageError, Phase, ThreadId};
use phin_loader::{ClassBytes, Event, Executor, Host};

use super::{class_data, complete_class, keep_alive, loader_object, origin, owner_of, package_access};
use crate::listener::{Candidate, transform};
use crate::prelude::*;
use crate::system::abi::FloatMode;
use crate::{exceptions, threads};

/// A thread, as the loader crate sees it.
pub struct LoaderHost<'e>(pub &'e mut Env);

/// What a class's definer puts in its mirror.
#[derive(Clone, Copy, Default)]
pub struct MirrorData {
    /// Its `ProtectionDomain`.
    pub protection_domain: Option<Local>,
    /// What `MethodHandles.classData` gives a hidden class.
    pub class_data: Option<Local>,
}

impl LoaderHost<'_> {
    /// Turns a pending exception into a value, since the registry may go on before it throws it.
    fn catching<T>(&mut self, body: impl FnOnce(&mut Env) -> JavaResult<T>) -> Result<T, Local> {
        self.0.scope(body).map_err(|thrown| self.0.catch(thrown))
    }
}

impl Host<Running> for LoaderHost<'_> {
    type Exception = Local;
    type Payload = MirrorData;

    fn thread(&self) -> ThreadId {
        self.0.platform.id
    }

    fn boot_class(&mut self, name: Mutf8<'_>, module: Module) -> phin_linker::Result<Option<ClassBytes>, Local> {
        let path = &vm().boot_path;
        let found = match module.name() {
            Some(module) => path.find_in_module(module, name.as_bytes()),
            None => path.find_unnamed(name.as_bytes()),
        };
        let found = found
            .map_err(|error| LinkageError::thrown("java/lang/ClassFormatError".into(), Some(error.to_string())))?;
        let Some(class) = found else { return Ok(None) };
        let original = class.bytes.as_ptr();
        let source: Arc<str> = match class.origin {
            Origin::Image(module) => ["jrt:/", module].concat().into(),
            Origin::Path(path) => path.to_string_lossy().into(),
        };
        let candidate = Candidate { loader: module.loader(), name: Some(name), protection_domain: None };
        let bytes = self.catching(|env| transform(env, candidate, class.bytes)).map_err(Error::Thrown)?;
        origin::note_found(name, &class.origin, bytes.as_ptr() != original);
        Ok(Some(ClassBytes { bytes, source: Some(source) }))
    }

    fn load_class(&mut self, loader: Loader, name: Mutf8<'_>, _: Cause) -> phin_linker::Result<Option<Class>, Local> {
        let mark = self.0.mark();
        let call = |env: &mut Env| {
            let name = env.new_binary_name(name)?;
            env.invoke(&jdk::class_loader::LOAD_CLASS, &[loader_object(env, loader).into(), name.into()])
        };
        let mirror = call(self.0).map_err(|thrown| Error::Thrown(self.0.catch(thrown)))?;
        // The handle keeps the class until the registry has made the initiating loader do so.
        let class = self.0.release_keeping(mark, mirror.object()).map(|mirror| self.0.mirrored(mirror));
        Ok(class.inspect(|&class| package_access::note_asked(self.0, loader, class)))
    }

    fn permit(&mut self, accessor: Class, class: Class) -> phin_linker::Result<(), Local> {
        package_access::check(self.0, accessor, class).map_err(|thrown| Error::Thrown(self.0.catch(thrown)))
    }

    fn classify(&mut self, exception: &Local) -> ExceptionKind {
        exceptions::exception_kind(self.0, *exception)
    }

    fn record(&mut self, exception: &Local) -> LinkageError {
        exceptions::record_exception(self.0, *exception)
    }

    fn lock_loader(&mut self, loader: Loader) {
        if let Some(object) = loader_object(self.0, loader) {
            threads::enter_monitor(self.0, object);
        }
    }

    fn unlock_loader(&mut self, loader: Loader) {
        // Java code may have released it, and then there is nothing left to do.
        _ = loader_object(self.0, loader).map(|object| self.0.monitor_exit(self.0.obj(object)));
    }

    fn class_created(&mut self, class: Class, data: Option<MirrorData>) -> phin_linker::Result<(), Local> {
        if data.is_none() && !class.is_array() {
            origin::note_created(class);
        }
        let data = data.unwrap_or_default();
        let completed = complete_class(self.0, class, data);
        let checked = completed.and_then(|()| package_access::check_supertypes(self.0, class, data.protection_domain));
        checked.map_err(|thrown| Error::Thrown(self.0.catch(thrown)))
    }

    fn keep_alive(&mut self, holder: Arena, needed: Arena) -> phin_linker::Result<(), Local> {
        keep_alive(self.0, holder, needed);
        Ok(())
    }

    fn event(&mut self, event: Event<'_, Running>) {
        vm().tell(|listener| listener.event(Some(self.0), event));
        let (class, phase) = match event {
            Event::Defined { class: Some(class), .. } => (class, Phase::Loaded),
            Event::Linked { class } => (class, Phase::Linked),
            _ => return,
        };
        vm().tell(|listener| listener.class_advanced(self.0, class, phase));
    }
}

impl Executor<Running> for LoaderHost<'_> {
    fn prepare_statics(&mut self, class: Class) -> Result<(), Local> {
        self.catching(|env| class.fields().try_for_each(|field| assign_constant_value(env, field)))
    }

    fn run_initializer(&mut self, initializer: Method) -> Result<(), Local> {
        vm().tell(|listener| listener.running_initializer(self.0, initializer.holder()));
        // Many JNI functions can bring a library's thread here.
        let library_mode = FloatMode::JAVA.install();
        let outcome = self.catching(|env| env.call(initializer, &[]).map(drop));
        library_mode.install();
        outcome
    }

    fn wrap_initializer_exception(&mut self, exception: Local) -> Local {
        self.0
            .construct(&jdk::initializer_error::NEW, &[exception.into()])
            .unwrap_or_else(|thrown| self.0.catch(thrown))
    }

    fn initialization_failed(&mut self, class: Class, error: &Error<Local>) {
        vm().tell(|listener| listener.initializer_failed(self.0, class, error));
        let summary =
            exceptions::summarize_initialization_failure(self.0, error).map_err(|thrown| self.0.catch(thrown));
        if let Ok(summary) = summary {
            let cell = class_data(class).initialization_error.get_or_init(|| owner_of(class.arena()).new_cell());
            self.0.set_cell(*cell, summary);
        }
    }

    fn initialization_error(&mut self, class: Class) -> Option<Local> {
        self.0
            .local(class_data(class).initialization_error.get().copied())
            .filter(|_| jdk::Feature::InitializationErrorCause.is_present())
    }

    fn blocking(&mut self, _: Class, wait: impl FnOnce()) {
        self.0.blocking(wait);
    }

    fn still_waiting(&mut self) {
        vm().tell(|listener| listener.still_waiting(self.0));
    }
}

/// Gives a static field the value of its `ConstantValue` attribute (JVMS 4.7.2).
fn assign_constant_value(env: &mut Env, field: Field) -> JavaResult<()> {
    let Some(index) = field.constant_value().filter(|_| field.is_static()) else { return Ok(()) };
    let value = literal(env, field.holder(), index)?;
    let (mirror, offset) = env.static_field(field);
    jdk::write_field(mirror, offset, field.base_type(), value);
    Ok(())
}

/// The value of a number or a string in a constant pool.
pub fn literal(env: &mut Env, class: Class, index: phin_classfile::PoolIndex) -> JavaResult<Value> {
    match class.pool().get(index) {
        Ok(Constant::Integer(value)) => Ok(value.into()),
        Ok(Constant::Long(value)) => Ok(value.into()),
        Ok(Constant::Float(value)) => Ok(value.into()),
        Ok(Constant::Double(value)) => Ok(value.into()),
        _ => match class.pool().string(index) {
            Ok(text) => env.new_interned(text).map(Value::from),
            Err(error) => env.fail(Trap::Linkage(bad_constant(class, error))),
        },
    }
}

/// Only a class that was not checked can have such a constant.
pub(crate) fn bad_constant(class: Class, error: phin_classfile::Error) -> LinkageError {
    phin_linker::LinkageFault::BadConstant { class: phin_linker::error::ClassInfo::of(class), error }.under(class)
}
