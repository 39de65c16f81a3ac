//! Where a class came from and why, recorded always so that a failure can be explained without a second run.

use std::num::NonZeroU32;
use std::sync::Arc;

use crate::{Attachments, Class, Method};

/// A class's serial number. Unlike a pointer, it is safe to keep after the class is unloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(pub NonZeroU32);

/// Why a class was loaded or initialized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reason {
    /// Java code called a loader, or defined the class itself.
    #[default]
    Explicit,
    /// The virtual machine needs it.
    Vm,
    /// It is the main class.
    Main,
    /// It is a superclass or superinterface.
    Supertype,
    /// The verifier needed it.
    Verification,
    /// A symbolic reference to it was resolved.
    Resolution,
    /// `Class.forName`, or other reflection.
    Reflection,
    /// A method handle or call site.
    MethodHandle,
    /// Native code, through JNI.
    Native,
    /// A `new` instruction.
    New,
    /// A `getstatic` instruction.
    GetStatic,
    /// A `putstatic` instruction.
    PutStatic,
    /// An `invokestatic` instruction.
    InvokeStatic,
}

/// A reason, and the code that had it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What was being done.
    pub reason: Reason,
    /// The class that asked.
    pub class: Option<ClassId>,
    /// The [index](Method::index) of that class's method that asked.
    pub method: Option<u16>,
}

impl Cause {
    /// Asked for by `class`.
    pub fn by<A: Attachments>(reason: Reason, class: Class<A>) -> Self {
        Self { reason, class: Some(class.id()), method: None }
    }

    /// Asked for by `method`.
    pub fn by_method<A: Attachments>(reason: Reason, method: Method<A>) -> Self {
        Self { method: Some(method.original().index()), ..Self::by(reason, method.holder()) }
    }
}

impl From<Reason> for Cause {
    fn from(reason: Reason) -> Self {
        Self { reason, class: None, method: None }
    }
}

/// A class's history.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The jar, folder or module that held its bytes, as `-verbose:class` prints it.
    pub source: Option<Arc<str>>,
    /// Why it was loaded.
    pub loaded: Cause,
    /// What triggered its initialization.
    pub initialized: Option<Cause>,
}

impl<A: Attachments> Class<A> {
    /// A copy of its history.
    pub fn provenance(self) -> Provenance {
        self.provenance.lock().clone()
    }

    /// Notes why it was loaded.
    pub fn record_load(self, cause: Cause) {
        self.provenance.lock().loaded = cause;
    }

    /// Notes what triggered its initialization.
    pub fn record_initialization(self, cause: Cause) {
        self.provenance.lock().initialized = Some(cause);
    }
}
