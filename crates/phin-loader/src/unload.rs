//! Unloading (JLS 12.7). The collector decides what is dead; this forgets it and frees it.

use phin_linker::{Arena, Attachments, Phase, Scoped};
use rustc_hash::FxHashSet;

use crate::{Config, Event, Registry};

impl<A: Attachments> Registry<A> {
    /// Frees each arena that `is_dead` picks and the hidden arenas of dead loaders, with the constraints, read edges
    /// and exports that mention them. Permanent arenas stay. Returns the number of arenas freed.
    ///
    /// `listen` gets [`Event::Unloaded`] for each of their classes while all of them can still be read.
    ///
    /// # Safety
    /// No pointer into those arenas, and no reference made from one, may be used again. That includes the pointers
    /// in live arenas: whatever [`Host::keep_alive`](crate::Host::keep_alive) named must be alive with its holder, and
    /// a loader with its children and hidden arenas. No other thread may be running this crate's or the linker's code,
    /// except inside a call of its host.
    pub unsafe fn unload(
        &self,
        mut is_dead: impl FnMut(Arena<A>) -> bool,
        mut listen: impl FnMut(Event<'_, A>),
    ) -> usize {
        let picked: FxHashSet<_> =
            self.arenas().into_iter().filter(|&arena| !arena.is_permanent() && is_dead(arena)).collect();
        let dead = |arena: Arena<A>| picked.contains(&arena) || picked.contains(&arena.loader().arena());
        let doomed: Vec<_> = self.arenas.lock().extract_if(.., |arena| dead(*arena)).collect();
        let classes = doomed.iter().flat_map(|arena| arena.classes());
        classes.filter(|class| class.phase() > Phase::Created).for_each(|class| listen(Event::Unloaded { class }));
        if doomed.iter().any(|arena| !arena.is_hidden()) {
            self.constraints.lock().purge(dead);
            self.loaders().into_iter().for_each(|loader| loader.forget_modules_of(|other| dead(other.arena())));
        }
        let count = doomed.len();
        // SAFETY: the caller's promise, and the registry's own pointers are gone.
        unsafe { free(doomed) };
        count
    }
}

/// # Safety
/// As for [`Arena::free`]. `arenas` are in order of creation.
unsafe fn free<A: Attachments>(arenas: Vec<Arena<A>>) {
    for arena in arenas.into_iter().rev() {
        // SAFETY: the caller's promise. A hidden arena is younger than its loader, and an edition than its class, so
        // those are still alive.
        unsafe { arena.free() };
    }
}

/// Runs `work` with a registry, and then frees all its metadata. No pointer can leave the closure, nor any name
/// borrowed through one:
///
/// ```compile_fail
/// let config = phin_loader::Config::new(phin_classfile::Release(25));
/// let name = phin_loader::scoped(config, |registry| registry.primitive(None).name());
/// ```
pub fn scoped<T>(config: Config, work: impl for<'id> FnOnce(&Registry<Scoped<'id>>) -> T) -> T {
    let registry = Registry::new(config);
    let outcome = work(&registry);
    // SAFETY: every pointer, and every reference made from one, has `'id` in its type or is bounded by it, and `work`
    // had to accept any `'id`.
    unsafe { free(registry.arenas.into_inner()) };
    outcome
}
