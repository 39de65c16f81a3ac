//! What the collector asks of the VM: the roots of each thread, and freeing the classes of loaders that have died.

use std::io::Write;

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

    fn collected(&self, pause: &Pause) {
        crate::system::mapped_files::restore();
        vm().tell(|listener| listener.collected(pause));
        // `-verbose:gc`, in HotSpot's format.
        if vm().options.diagnostics.verbose_gc {
            let (uptime, sort) = (vm().started.elapsed().as_secs_f64(), if pause.is_full { "Full" } else { "Young" });
            let [before, after, max] =
                [pause.before.total(), pause.after.total(), vm().heap.max_bytes()].map(|bytes| bytes >> 20);
            let (number, cause, time) = (pause.number, pause.cause.name(), pause.time.as_secs_f64() * 1000.0);
            // A closed stream must not end the program.
            _ = writeln!(
                std::io::stdout(),
                "[{uptime:.3}s][info][gc] GC({number}) Pause {sort} ({cause}) {before}M->{after}M({max}M) {time:.3}ms"
            );
        }
    }

    fn owners_died(&self, clients: &[usize]) {
        let dead: FxHashSet<usize> = clients.iter().copied().collect();
        let report = |event: Event<'_, Running>| vm().tell(|listener| listener.event(None, event));
        // SAFETY: Whatever points into an arena also keeps its owner alive: objects by their shapes, frames by the scan
        // above, and other arenas by `keep_alive`. A stopped thread is not in the loader crate, or is calling its host.
        unsafe { vm().registry.unload(|arena| dead.contains(&arena.address()), report) };
    }
}
