//! The exceptions that the VM throws.

use std::fmt::Display;
use std::sync::OnceLock;

use phin_heap::Global;
use phin_interpreter::Fault;
use phin_linker::error::ClassInfo;
use phin_linker::{Error, ExceptionKind, LinkageError, Reason, Signature};

use crate::jdk::JdkClass;
use crate::prelude::*;

pub(crate) const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
pub(crate) const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";
pub(crate) const ILLEGAL_MONITOR_STATE: &str = "java/lang/IllegalMonitorStateException";
pub(crate) const INDEX_OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";
pub(crate) const ARRAY_STORE: &str = "java/lang/ArrayStoreException";
pub(crate) const INTERNAL_ERROR: &str = "java/lang/InternalError";
pub(crate) const NULL_POINTER: &str = "java/lang/NullPointerException";
pub(crate) const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
pub(crate) const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

const HEAP_SPACE: &str = "Java heap space";

/// Thrown when there is no room even for an error.
static LAST_RESORT: OnceLock<Global> = OnceLock::new();

impl Env {
    /// Takes the exception that `thrown` stands for.
    pub fn catch(&self, _thrown: Thrown) -> Local {
        self.take_exception().expect("an exception is pending")
    }

    /// Throws a new exception of the JDK's class `name`.
    #[cold]
    pub fn throw_new<T>(&mut self, name: &str, message: impl Display) -> JavaResult<T> {
        Err(self.throw_named(name, Some(&message.to_string()), None))
    }

    #[cold]
    pub fn throw_without_message<T>(&mut self, name: &str) -> JavaResult<T> {
        Err(self.throw_named(name, None, None))
    }

    /// Throws the error for something that phin does not do.
    pub fn not_implemented<T>(&mut self, what: impl Display) -> JavaResult<T> {
        self.throw_new(UNSUPPORTED, format_args!("phin does not implement {what}"))
    }

    fn throw_named(&mut self, name: &str, message: Option<&str>, cause: Option<Local>) -> Thrown {
        self.take_exception();
        let made = self.load_boot(name).and_then(|class| self.new_exception(class, message, cause));
        made.map_or_else(|thrown| thrown, |exception| self.throw(exception))
    }

    pub fn new_exception(&mut self, class: Class, message: Option<&str>, cause: Option<Local>) -> JavaResult<Local> {
        let message = message.map(|message| self.new_string(message)).transpose()?;
        let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
        let Some(constructor) = class.declared_method(Signature::of("<init>", descriptor)) else {
            return self
                .throw_new("java/lang/NoSuchMethodError", format_args!("{}.<init>{descriptor}", class.java_name()));
        };
        let exception = self.construct_with(constructor, message.map(Value::from).as_slice(), Reason::Vm.into())?;
        if cause.is_some() {
            self.set_ref(exception, &jdk::throwable::CAUSE, cause);
        }
        Ok(exception)
    }

    /// `cause` is the exception behind it, when that is at hand.
    pub fn throw_linkage_error(&mut self, error: &LinkageError, cause: Option<Local>) -> Thrown {
        let made = self.new_linkage_error(error, cause).inspect(|&it| crate::observe::linkage_error(self, error, it));
        made.map_or_else(|thrown| thrown, |exception| self.throw(exception))
    }

    fn new_linkage_error(&mut self, error: &LinkageError, cause: Option<Local>) -> JavaResult<Local> {
        let recorded = error.cause().filter(|_| cause.is_none());
        // A recorded exception may be of a class that the bootstrap loader does not have.
        let recorded =
            recorded.and_then(|recorded| self.new_linkage_error(recorded, None).map_err(|it| self.catch(it)).ok());
        let class = self.load_boot(error.java_class())?;
        self.new_exception(class, error.message().as_deref(), cause.or(recorded))
    }

    pub fn exception_kind(&self, exception: Local) -> ExceptionKind {
        let kinds = [
            (&jdk::class_not_found::CLASS, ExceptionKind::ClassNotFound),
            (&jdk::linkage_error::CLASS, ExceptionKind::Linkage),
            (&jdk::virtual_machine_error::CLASS, ExceptionKind::VirtualMachine),
            (&jdk::error::CLASS, ExceptionKind::Error),
        ];
        let class = self.class_of(exception);
        kinds.into_iter().find(|(family, _)| family.is_supertype_of(class)).map_or(ExceptionKind::Exception, |it| it.1)
    }

    pub fn exception_message(&self, exception: Local) -> Option<String> {
        self.get_ref(exception, &jdk::throwable::MESSAGE).map(|message| self.text(message))
    }

    pub fn exception_cause(&self, exception: Local) -> Option<Local> {
        self.get_ref(exception, &jdk::throwable::CAUSE).filter(|&cause| !self.same_object(cause, exception))
    }

    /// The class and message of an exception and of its cause, from which an equal one can be made later. A class of
    /// the program's is recorded as the nearest superclass that the JDK has.
    pub fn record_exception(&self, exception: Local) -> LinkageError {
        self.record_exception_about(exception, None)
    }

    /// As [`record_exception`](Self::record_exception), with `subject` for the message if the exception has none.
    pub fn record_exception_about(&self, exception: Local, subject: Option<String>) -> LinkageError {
        let record = |exception, subject| {
            let class = self.class_of(exception).ancestry().find(|class| class.loader().is_boot());
            let message = self.exception_message(exception).or(subject);
            LinkageError::thrown(class.expect("Throwable is one").name().to_string(), message)
        };
        self.exception_cause(exception)
            .into_iter()
            .fold(record(exception, subject), |error, cause| error.caused_by(record(cause, None)))
    }

    /// The cause that every later use of a class gets once its initialization has failed. It describes the exception
    /// without keeping it, and so keeps none of the classes in its stack trace.
    pub fn summarize_initialization_failure(&mut self, error: &Error<Local>) -> JavaResult<Local> {
        let exception = match error {
            Error::Thrown(exception) => *exception,
            Error::Linkage(error, cause) => self.new_linkage_error(error, *cause)?,
        };
        let message = self.exception_message(exception).map(|message| format!(": {message}")).unwrap_or_default();
        let (class, thread) = (self.class_of(exception).java_name(), self.thread_name(self.current_thread));
        let text = self.new_string(&format!("Exception {class}{message} [in thread \"{thread}\"]"))?;
        let summary = self.construct(&jdk::initializer_error::NEW_WITH_MESSAGE, &[text.into()])?;
        let trace = self.invoke(&jdk::throwable::GET_STACK_TRACE, &[exception.into()])?;
        self.set_ref(summary, &jdk::throwable::STACK_TRACE, trace.object());
        self.set_ref(summary, &jdk::throwable::BACKTRACE, phin_heap::Null);
        Ok(summary)
    }

    pub fn raise(&mut self, fault: Fault) -> Thrown {
        let (name, message) = match fault {
            Fault::NullPointer => (NULL_POINTER, None),
            Fault::ArrayIndex { index, .. } if vm().release() == 8 => (INDEX_OUT_OF_BOUNDS, Some(index.to_string())),
            Fault::ArrayIndex { index, length } => {
                (INDEX_OUT_OF_BOUNDS, Some(format!("Index {index} out of bounds for length {length}")))
            }
            Fault::DivisionByZero => ("java/lang/ArithmeticException", Some("/ by zero".into())),
            Fault::NegativeArraySize(size) => ("java/lang/NegativeArraySizeException", Some(size.to_string())),
            Fault::ClassCast { from, to } => return self.throw_failed_cast(from, to),
            Fault::ArrayStore(class) => (ARRAY_STORE, Some(class.java_name())),
            Fault::IllegalMonitorState => (ILLEGAL_MONITOR_STATE, None),
            Fault::StrayReturn => (INTERNAL_ERROR, Some("phin cannot follow the return address of this ret".into())),
            Fault::Linkage(error) => return self.throw_linkage_error(&error, None),
            Fault::StackOverflow => return self.throw_unconstructed(&jdk::stack_overflow_error::CLASS, None),
            Fault::ArrayTooLong => (OUT_OF_MEMORY, Some("Requested array size exceeds VM limit".into())),
            Fault::OutOfMemory => return self.throw_out_of_memory(),
        };
        self.throw_named(name, message.as_deref(), None)
    }

    fn throw_failed_cast(&mut self, from: Class, to: Class) -> Thrown {
        let thrown = self.throw_named("java/lang/ClassCastException", Some(&cast_message(from, to)), None);
        crate::observe::failed_cast(self, from, to);
        thrown
    }

    fn throw_out_of_memory(&mut self) -> Thrown {
        if vm().options.behaviour.exit_on_out_of_memory {
            println!("Terminating due to java.lang.OutOfMemoryError: {HEAP_SPACE}");
            crate::exit::halt(self, 3);
        }
        let Some(last_resort) = self.local(LAST_RESORT.get().copied()) else {
            crate::exit::fatal(format_args!("the heap is too small to start the VM: raise -Xmx"))
        };
        if std::mem::replace(&mut self.is_out_of_memory, true) {
            return self.throw(last_resort);
        }
        let message = self.get_ref(last_resort, &jdk::throwable::MESSAGE);
        let thrown = self.throw_unconstructed(&jdk::out_of_memory_error::CLASS, message);
        self.is_out_of_memory = false;
        thrown
    }

    /// Throws an error without running any Java code.
    fn throw_unconstructed(&mut self, class: &JdkClass, message: Option<Local>) -> Thrown {
        let Some(class) = class.loaded() else {
            crate::exit::fatal(format_args!("the stack is too small to start the VM"))
        };
        let made = self.new_object(class).and_then(|error| {
            self.set_ref(error, &jdk::throwable::MESSAGE, message);
            self.fill_in_stack_trace(error).map(|()| error)
        });
        made.map_or_else(|thrown| thrown, |error| self.throw(error))
    }

    /// Gets ready for the errors that come when nothing more can be loaded or allocated.
    pub fn prepare_errors(&mut self) -> JavaResult<()> {
        self.initialized(&jdk::stack_overflow_error::CLASS)?;
        let (error, message) = (self.allocate(&jdk::out_of_memory_error::CLASS)?, self.new_string(HEAP_SPACE)?);
        self.set_ref(error, &jdk::throwable::MESSAGE, message);
        self.array_class(vm().registry.primitive(Some(phin_classfile::BaseType::Long)))?;
        LAST_RESORT.get_or_init(|| self.new_global(error));
        Ok(())
    }
}

fn cast_message(from: Class, to: Class) -> String {
    let (source, target) = (from.java_name(), to.java_name());
    if vm().release() == 8 {
        return format!("{source} cannot be cast to {target}");
    }
    format!(
        "class {source} cannot be cast to class {target} ({})",
        ClassInfo::of(from).location_with(&ClassInfo::of(to))
    )
}
