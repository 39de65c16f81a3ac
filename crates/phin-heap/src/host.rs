//! What the collector needs from the VM above it.

use crate::{Owner, Pause};

/// The VM, as the collector sees it.
///
/// Every method runs with the world stopped, and maybe on a thread of the collector's own. None may take a lock that
/// a thread can hold across a safepoint, or call into the heap, except that `owners_died` may delete global and weak
/// handles.
pub trait Host: Send + Sync + 'static {
    /// Reports the references in one thread's frames, and the owners of the code that it runs.
    ///
    /// Workers scan several threads at once, but never one thread. A slot may be reported more than once. A full collection scans twice, and both scans must report the same
    /// slots in the same order; the second may not read objects, which are moving.
    ///
    /// # Safety
    /// `client` is the pointer that the thread gave to [`Mutator::attach`](crate::Mutator::attach), and the thread is
    /// stopped or is the caller.
    unsafe fn scan_thread(&self, _client: *mut (), _visitor: &mut dyn RootVisitor) {}

    /// Gives the client words of the owners that a full collection found dead. Their cells are stale by now, and
    /// are freed with their shapes when this returns.
    fn owners_died(&self, _clients: &[usize]) {}

    /// Tells of a collection that is about to start.
    fn collecting(&self) {}

    /// Tells of a collection that has just ended.
    fn collected(&self, _pause: &Pause) {}
}

/// Receives the roots of a thread.
pub trait RootVisitor {
    /// A slot that holds the bits of a [`Ref`](crate::Ref), possibly null. It is updated if the object moves.
    fn slot(&mut self, slot: &mut u32);

    /// An owner that must stay alive.
    fn owner(&mut self, owner: Owner);
}
