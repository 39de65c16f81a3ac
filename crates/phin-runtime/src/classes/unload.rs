//! What the collector asks of the VM: the roots of each thread, and freeing the classes of loaders that have died.

use phin_heap::{Pause, RootVisitor};
use phin_interpreter::{Running, Thread};
use phin_loader::Event;
use rustc_hash::FxHashSet;

use crate::prelude::*;

/// The VM, as the heap sees it.
pub struct Collector;

impl phin_heap::Host for Collector {
    unsafe fn scan_thread(&self, client: *mut (), visitor: &mut dyn RootVisitor) {
        // SAFETY: Every mutator was attached by a `Thread`.
        unsafe { Thread::scan(client, visitor) }
    }

    fn collecting(&self) {
        vm().tell(|listener| listener.collecting());
    }

    fn collected(&self, pause: &Pause) {
        crate::system::mapped_files::restore();
        vm().tell(|listener| listener.collected(pause));
    }

    fn owners_died(&self, clients: &[usize]) {
        let dead: FxHashSet<usize> = clients.iter().copied().collect();
        let report = |event: Event<'_, Running>| vm().tell(|listener| listener.event(None, event));
        // SAFETY: Whatever points into an arena also keeps its owner alive: objects by their shapes, frames by the scan
        // above, and other arenas by `keep_alive`. A stopped thread is not in the loader crate, or is calling its host.
        unsafe { vm().registry.unload(|arena| dead.contains(&arena.address()), report) };
    }
}
