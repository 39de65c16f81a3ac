//! A set of objects that does not keep them alive, for interning strings.
//!
//! An entry is eight bytes and needs no handle. Collections remove the dead ones themselves, and a minor collection looks
//! only at the young, so the set stays in proportion to the heap.

use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::memory::geometry::Geometry;
use crate::{Mutator, Obj, Ref};

/// Threads that intern, and workers that sweep, seldom meet in one of so many.
const SHARDS: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    object: Ref,
}

/// A table takes some bits of a hash from each end.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[derive(Default)]
pub(crate) struct Shard {
    young: HashTable<Entry>,
    old: HashTable<Entry>,
}

#[derive(Default)]
pub(crate) struct Interned(pub [Mutex<Shard>; SHARDS]);

impl Interned {
    /// The shard for a hash, and the bits that its entry keeps.
    fn locate(&self, hash: u64) -> (&Mutex<Shard>, u32) {
        (&self.0[(hash >> 32) as usize % SHARDS], hash as u32)
    }

    pub fn young_count(&self) -> usize {
        self.0.iter().map(|shard| shard.lock().young.len()).sum()
    }
}

impl Shard {
    fn find<'m>(&self, mutator: &'m Mutator, hash: u32, matches: impl Fn(Obj<'_>) -> bool) -> Option<Obj<'m>> {
        // SAFETY: collections keep the entries current.
        let object = |entry: &Entry| unsafe { mutator.adopt(entry.object) };
        let is_it = |entry: &Entry| entry.hash == hash && object(entry).is_some_and(&matches);
        self.old.find(spread(hash), is_it).or_else(|| self.young.find(spread(hash), is_it)).and_then(object)
    }

    fn insert(&mut self, entry: Entry, geometry: &Geometry) {
        let table = if geometry.may_be_young(entry.object) { &mut self.young } else { &mut self.old };
        table.insert_unique(spread(entry.hash), entry, |entry| spread(entry.hash));
    }

    /// Every object, and whether a minor collection would visit it.
    pub fn objects(&self) -> impl Iterator<Item = (Ref, bool)> {
        self.young.iter().map(|entry| (entry.object, true)).chain(self.old.iter().map(|entry| (entry.object, false)))
    }

    /// Replaces each young object by what `survivor` says that it has become, if anything.
    pub fn sweep_young(&mut self, geometry: &Geometry, survivor: impl Fn(Ref) -> Option<Ref>) {
        for Entry { hash, object } in std::mem::take(&mut self.young) {
            if let Some(object) = survivor(object) {
                self.insert(Entry { hash, object }, geometry);
            }
        }
    }

    /// As `sweep_young`, for all the objects.
    pub fn sweep_all(&mut self, geometry: &Geometry, survivor: impl Fn(Ref) -> Option<Ref>) {
        self.old.retain(|entry| survivor(entry.object).map(|object| entry.object = object).is_some());
        self.sweep_young(geometry, survivor);
        self.old.shrink_to(2 * self.old.len(), |entry| spread(entry.hash));
    }
}

impl Mutator {
    /// The interned object with this hash that `matches` accepts. That function must not intern.
    pub fn find_interned(&self, hash: u64, matches: impl Fn(Obj<'_>) -> bool) -> Option<Obj<'_>> {
        assert!(self.is_running(), "the mutator is not running");
        let (shard, hash) = self.heap().interned.locate(hash);
        shard.lock().find(self, hash, matches)
    }

    /// As [`find_interned`](Self::find_interned), but if there is none, `candidate` becomes it for as long as it lives.
    pub fn intern_object<'m>(&'m self, hash: u64, candidate: Obj<'m>, matches: impl Fn(Obj<'_>) -> bool) -> Obj<'m> {
        let (shard, hash) = self.heap().interned.locate(hash);
        let mut shard = shard.lock();
        shard.find(self, hash, matches).unwrap_or_else(|| {
            shard.insert(Entry { hash, object: candidate.raw() }, &self.heap().geometry);
            candidate
        })
    }
}
