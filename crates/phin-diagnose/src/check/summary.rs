//! What is kept of a class's code once its file is dropped: for each method, what it can set going.

use std::sync::Arc;

use phin_linker::{Attachments, Class, ClassId, Method};

use super::guard::Guard;
use super::problem::Problem;

/// A field or method, by its class and its index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct MemberId(pub ClassId, pub u16);

impl MemberId {
    pub(super) fn of<A: Attachments>(method: Method<A>) -> Self {
        Self(method.holder().id(), method.index())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// Runs the method.
    Call,
    /// Runs whatever overrides the method in the classes that have instances.
    Dispatch,
    /// As `Call`, but later, through a method handle.
    Capture,
    /// As `Dispatch`, but later.
    CaptureVirtual,
    /// Uses the static field, and so initializes its class.
    Static,
    /// Initializes the class.
    Initialize,
    /// Makes an instance of the class, or a lambda of the interface.
    Instantiate,
    /// Names a service, whose providers `ServiceLoader` or a framework's own loader may look up.
    Service,
    /// Calls into a package of the JDK that looks up the providers of the service.
    JdkService,
    /// Calls `ServiceLoader.load`.
    LoadServices,
    /// Passes the service to the call that is the next use.
    PassService,
    /// Names the class in a literal, so reflection may use it.
    Mention,
    /// Fails. The index is that of the site, in the method's own class.
    Fail,
}

impl Action {
    pub(super) fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Dispatch | Self::Capture | Self::CaptureVirtual)
    }
}

/// One thing that a method does. Spark has ten million, so it is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub class: ClassId,
    pub index: u16,
    pub action: Action,
    /// A position in the summary's guards.
    pub guard: u8,
}

impl Use {
    pub(super) fn new<A: Attachments>(action: Action, class: Class<A>, index: u16) -> Self {
        Self { class: class.id(), index, action, guard: 0 }
    }

    pub(super) fn member(self) -> MemberId {
        MemberId(self.class, self.index)
    }
}

/// An instruction that fails.
pub(super) struct Site {
    pub problem: Arc<Problem>,
    pub line: Option<u16>,
    /// For a lambda that lacks a method, that method. The failure comes only when it is called.
    pub awaits: Option<MemberId>,
}

#[derive(Default)]
pub(super) struct Summary {
    /// Where each method's uses end.
    pub ends: Box<[u32]>,
    pub uses: Box<[Use]>,
    /// Starts with the empty guard, if it has any.
    pub guards: Box<[Guard]>,
    pub sites: Box<[Site]>,
    /// Kept only if there are sites.
    pub source_file: Option<Box<str>>,
}

impl Summary {
    pub(super) fn uses_of(&self, method: u16) -> &[Use] {
        let end = |method: u16| self.ends.get(usize::from(method)).map_or(0, |&end| end as usize);
        &self.uses[method.checked_sub(1).map_or(0, end)..end(method)]
    }

    pub(super) fn guard(&self, usage: Use) -> Guard {
        self.guards.get(usize::from(usage.guard)).copied().unwrap_or_default()
    }
}
