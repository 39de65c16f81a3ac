//! The exceptions that the VM throws.

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use phin_heap::Global;
use phin_interpreter::Trap;
use phin_linker::error::ClassInfo;
use phin_linker::{Error, ExceptionKind, LinkageError, Reason, Signature};

use crate::jdk::JdkClass;
pub use crate::jdk::errors::*;
use crate::prelude::*;
use crate::{backtrace, classes, threads};

const HEAP_SPACE: &str = "Java heap space";

/// The error that is thrown when there is no room even for an error.
#[derive(Default)]
struct LastResort(OnceLock<Global>);

impl Env {
    /// Takes the exception that `thrown` stands for.
    pub fn catch(&self, _thrown: Thrown) -> Local {
        self.take_exception().expect("an exception is pending")
    }

    /// Throws a new exception of the JDK's class `name`.
    #[cold]
    pub fn throw_new<T>(&mut self, name: &str, message: impl Display) -> JavaResult<T> {
        Err(throw_named(self, name, Some(&message.to_string()), None))
    }

    /// As [`throw_new`](Self::throw_new), with a null message.
    #[cold]
    pub fn throw_without_message<T>(&mut self, name: &str) -> JavaResult<T> {
        Err(throw_named(self, name, None, None))
    }

    /// Throws the error for something that phin does not do.
    pub fn not_implemented<T>(&mut self, what: impl Display) -> JavaResult<T> {
        self.throw_new(UNSUPPORTED, format_args!("phin does not implement {what}"))
    }
}

fn throw_named(env: &mut Env, name: &str, message: Option<&str>, cause: Option<Local>) -> Thrown {
    env.take_exception();
    let made = classes::load_boot(env, name).and_then(|class| new_exception(env, class, message, cause));
    made.map_or_else(|thrown| thrown, |exception| env.throw(exception))
}

/// Constructs an exception of any class, without throwing it.
pub fn new_exception(env: &mut Env, class: Class, message: Option<&str>, cause: Option<Local>) -> JavaResult<Local> {
    let message = message.map(|message| env.new_string(message)).transpose()?;
    let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
    let Some(constructor) = class.declared_method(Signature::of("<init>", descriptor)) else {
        return env.throw_new("java/lang/NoSuchMethodError", format_args!("{}.<init>{descriptor}", class.java_name()));
    };
    let exception = env.construct_with(constructor, message.map(Value::from).as_slice(), Reason::Vm.into())?;
    if cause.is_some() {
        env.set_ref(exception, &jdk::throwable::CAUSE, cause);
    }
    Ok(exception)
}

/// Throws the exception for `error`. `cause` is the exception behind it, when that is at hand.
pub(crate) fn throw_linkage_error(env: &mut Env, error: &LinkageError, cause: Option<Local>) -> Thrown {
    match new_linkage_error(env, error, cause) {
        Ok(exception) => {
            vm().tell(|listener| listener.linkage_error(env, error, exception));
            env.throw(exception)
        }
        Err(thrown) => thrown,
    }
}

fn new_linkage_error(env: &mut Env, error: &LinkageError, cause: Option<Local>) -> JavaResult<Local> {
    let recorded = error.cause().filter(|_| cause.is_none());
    // A recorded exception may be of a class that the bootstrap loader does not have.
    let recorded =
        recorded.and_then(|recorded| new_linkage_error(env, recorded, None).map_err(|it| env.catch(it)).ok());
    let class = classes::load_boot(env, error.java_class())?;
    new_exception(env, class, error.message().as_deref(), cause.or(recorded))
}

/// Which of the families that loading and linking tell apart it belongs to.
pub fn exception_kind(env: &Env, exception: Local) -> ExceptionKind {
    let kinds = [
        (&jdk::class_not_found::CLASS, ExceptionKind::ClassNotFound),
        (&jdk::linkage_error::CLASS, ExceptionKind::Linkage),
        (&jdk::virtual_machine_error::CLASS, ExceptionKind::VirtualMachine),
        (&jdk::error::CLASS, ExceptionKind::Error),
    ];
    let class = env.class_of(exception);
    kinds.into_iter().find(|(family, _)| family.is_supertype_of(class)).map_or(ExceptionKind::Exception, |it| it.1)
}

/// The message that it was made with. No Java code runs.
pub fn exception_message(env: &Env, exception: Local) -> Option<String> {
    env.get_ref(exception, &jdk::throwable::MESSAGE).map(|message| env.text(message))
}

/// The cause that it holds. No Java code runs.
pub fn exception_cause(env: &Env, exception: Local) -> Option<Local> {
    env.get_ref(exception, &jdk::throwable::CAUSE).filter(|&cause| !env.same_object(cause, exception))
}

/// The class and message of an exception and of its cause, from which an equal one can be made later. A class of
/// the program's is recorded as the nearest superclass that the JDK has.
pub(crate) fn record_exception(env: &Env, exception: Local) -> LinkageError {
    record_exception_about(env, exception, None)
}

/// As [`record_exception`](record_exception), with `subject` for the message if the exception has none.
pub(crate) fn record_exception_about(env: &Env, exception: Local, subject: Option<String>) -> LinkageError {
    let record = |exception, subject| {
        let class = env.class_of(exception).ancestry().find(|class| class.loader().is_boot());
        let message = exception_message(env, exception).or(subject);
        LinkageError::thrown(class.expect("Throwable is one").name().to_string(), message)
    };
    exception_cause(env, exception)
        .into_iter()
        .fold(record(exception, subject), |error, cause| error.caused_by(record(cause, None)))
}

/// The cause that every later use of a class gets once its initialization has failed. It describes the exception
/// without keeping it, and so keeps none of the classes in its stack trace.
pub(crate) fn summarize_initialization_failure(env: &mut Env, error: &Error<Local>) -> JavaResult<Local> {
    let exception = match error {
        Error::Thrown(exception) => *exception,
        Error::Linkage(error, cause) => new_linkage_error(env, error, *cause)?,
    };
    let message = exception_message(env, exception).map(|message| format!(": {message}")).unwrap_or_default();
    let (class, thread) = (env.class_of(exception).java_name(), threads::thread_name(env, env.current_thread));
    let text = env.new_string(&format!("Exception {class}{message} [in thread \"{thread}\"]"))?;
    let summary = env.construct(&jdk::initializer_error::NEW_WITH_MESSAGE, &[text.into()])?;
    let trace = env.invoke(&jdk::throwable::GET_STACK_TRACE, &[exception.into()])?;
    env.set_ref(summary, &jdk::throwable::STACK_TRACE, trace.object());
    env.set_ref(summary, &jdk::throwable::BACKTRACE, phin_heap::Null);
    Ok(summary)
}

/// Throws the exception for `fault`.
pub fn raise(env: &mut Env, fault: Trap) -> Thrown {
    let (name, message) = match fault {
        Trap::NullPointer => (NULL_POINTER, None),
        Trap::ArrayIndex { index, .. } if !jdk::Feature::DetailedMessages.is_present() => {
            (INDEX_OUT_OF_BOUNDS, Some(index.to_string()))
        }
        Trap::ArrayIndex { index, length } => {
            (INDEX_OUT_OF_BOUNDS, Some(format!("Index {index} out of bounds for length {length}")))
        }
        Trap::DivisionByZero => ("java/lang/ArithmeticException", Some("/ by zero".into())),
        Trap::NegativeArraySize(size) => ("java/lang/NegativeArraySizeException", Some(size.to_string())),
        Trap::ClassCast { from, to } => return throw_failed_cast(env, from, to),
        Trap::ArrayStore(class) => (ARRAY_STORE, Some(class.java_name())),
        Trap::IllegalMonitorState => (ILLEGAL_MONITOR_STATE, None),
        Trap::StrayReturn => (INTERNAL_ERROR, Some("phin cannot follow the return address of this ret".into())),
        Trap::Linkage(error) => return throw_linkage_error(env, &error, None),
        Trap::StackOverflow => return throw_unconstructed(env, &jdk::stack_overflow_error::CLASS, None),
        Trap::ArrayTooLong => return throw_limit_reached(env, "Requested array size exceeds VM limit"),
        Trap::OutOfMemory => return throw_out_of_memory(env),
    };
    throw_named(env, name, message.as_deref(), None)
}

fn throw_failed_cast(env: &mut Env, from: Class, to: Class) -> Thrown {
    let thrown = throw_named(env, "java/lang/ClassCastException", Some(&cast_message(from, to)), None);
    vm().tell(|listener| listener.failed_cast(env, from, to));
    thrown
}

/// Throws an `OutOfMemoryError` for one of the VM's limits other than the size of the heap.
pub(crate) fn throw_limit_reached(env: &mut Env, message: &str) -> Thrown {
    announce_out_of_memory(env, message);
    throw_named(env, OUT_OF_MEMORY, Some(message), None)
}

/// Throws the error for an access that has found a mapped file cut short, if the thread has made one.
pub fn throw_if_access_faulted(env: &mut Env) -> JavaResult<()> {
    if !env.has_faulted.swap(false, Ordering::SeqCst) {
        return Ok(());
    }
    crate::system::mapped_files::restore();
    env.throw_new(INTERNAL_ERROR, "a fault occurred in an unsafe memory access operation")
}

#[derive(Default)]
struct HasRunOut(AtomicBool);

fn announce_out_of_memory(env: &mut Env, message: &str) {
    if !vm().state::<HasRunOut>().0.swap(true, Ordering::SeqCst) {
        vm().tell(|listener| listener.out_of_memory(env, message));
    }
}

fn throw_out_of_memory(env: &mut Env) -> Thrown {
    announce_out_of_memory(env, HEAP_SPACE);
    let Some(last_resort) = env.local(vm().state::<LastResort>().0.get().copied()) else {
        crate::exit::fatal(format_args!("the heap is too small to start the VM: raise -Xmx"))
    };
    if std::mem::replace(&mut env.is_out_of_memory, true) {
        return env.throw(last_resort);
    }
    let message = env.get_ref(last_resort, &jdk::throwable::MESSAGE);
    let thrown = throw_unconstructed(env, &jdk::out_of_memory_error::CLASS, message);
    env.is_out_of_memory = false;
    thrown
}

/// Throws an error without running any Java code.
fn throw_unconstructed(env: &mut Env, class: &JdkClass, message: Option<Local>) -> Thrown {
    let Some(class) = class.loaded() else {
        crate::exit::fatal(format_args!("the stack is too small to start the VM"))
    };
    let made = env.new_object(class).and_then(|error| {
        env.set_ref(error, &jdk::throwable::MESSAGE, message);
        backtrace::fill_in_stack_trace(env, error).map(|()| error)
    });
    made.map_or_else(|thrown| thrown, |error| env.throw(error))
}

/// Gets ready for the errors that come when nothing more can be loaded or allocated.
pub fn prepare_errors(env: &mut Env) -> JavaResult<()> {
    env.initialized(&jdk::stack_overflow_error::CLASS)?;
    let (error, message) = (env.allocate(&jdk::out_of_memory_error::CLASS)?, env.new_string(HEAP_SPACE)?);
    env.set_ref(error, &jdk::throwable::MESSAGE, message);
    classes::array_class(env, vm().registry.primitive(Some(phin_classfile::BaseType::Long)))?;
    vm().state::<LastResort>().0.get_or_init(|| env.new_global(error));
    Ok(())
}

fn cast_message(from: Class, to: Class) -> String {
    let (source, target) = (from.java_name(), to.java_name());
    if !jdk::Feature::DetailedMessages.is_present() {
        return format!("{source} cannot be cast to {target}");
    }
    format!(
        "class {source} cannot be cast to class {target} ({})",
        ClassInfo::of(from).location_with(&ClassInfo::of(to))
    )
}
