//! The steps of a class's life, as the host hears of them.

use phin_classfile::Mutf8;
use phin_linker::{Attachments, Cause, Class, Loader};

/// A step of the lifecycle, reported on the thread that takes it. Each `…ing` event is followed, on that thread and
/// properly nested, by the event of its end.
#[allow(missing_docs, reason = "the variants' docs name the fields")]
pub enum Event<'a, A: Attachments> {
    /// `loader` is asked for a name that it has not loaded yet.
    Requesting { loader: Loader<A>, name: Mutf8<'a>, cause: Cause },
    /// The request has ended, with the `class` unless it failed.
    Requested { loader: Loader<A>, name: Mutf8<'a>, class: Option<Class<A>> },
    /// `loader` starts to parse and derive a class, whose `name` may not be known yet.
    Defining { loader: Loader<A>, name: Option<Mutf8<'a>> },
    /// The definition has ended. `class` is the newly loaded class, unless it failed or another thread was first.
    Defined { loader: Loader<A>, class: Option<Class<A>> },
    /// Verification starts, with the supertypes already linked.
    Verifying { class: Class<A> },
    /// Verification has ended.
    Verified { class: Class<A>, succeeded: bool },
    /// The class is linked. This comes once.
    Linked { class: Class<A> },
    /// This thread starts to initialize the class, beginning with its supertypes.
    Initializing { class: Class<A>, cause: Cause },
    /// Initialization has ended.
    Initialized { class: Class<A>, succeeded: bool },
    /// The class is about to be freed.
    Unloaded { class: Class<A> },
}

// Deriving these would ask the same of `A`.
impl<A: Attachments> Clone for Event<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Attachments> Copy for Event<'_, A> {}
