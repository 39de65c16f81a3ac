//! The outcome of resolving each constant of a class (JVMS 5.4.3), kept so that it is the same every time.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use phin_classfile::PoolIndex;
use rustc_hash::FxHashMap;

use crate::{Attachments, Class, Field, LinkageError, Method};

// An entry is zero, or an address with one of these in its low bits.
const CLASS: usize = 1;
const FIELD: usize = 2;
const METHOD: usize = 3;
const FAILED: usize = 4;
const KIND: usize = 7;

/// Entries are written once. What they point to is kept alive by the class's loader, which has it in its namespace.
pub(crate) struct ResolutionCache<A> {
    entries: OnceLock<Box<[AtomicUsize]>>,
    failures: Mutex<FxHashMap<PoolIndex, LinkageError>>,
    attachments: PhantomData<A>,
}

impl<A> Default for ResolutionCache<A> {
    fn default() -> Self {
        Self { entries: OnceLock::new(), failures: Mutex::default(), attachments: PhantomData }
    }
}

impl<A: Attachments> Class<A> {
    #[inline]
    fn cached(self, index: PoolIndex, kind: usize) -> Option<usize> {
        let entry = self.cache.entries.get()?.get(usize::from(index))?.load(Ordering::Acquire);
        (entry & KIND == kind).then_some(entry & !KIND)
    }

    /// Sets the entry, unless another thread has settled it.
    fn settle(self, index: PoolIndex, entry: usize) {
        let empty = || (0..self.pool().count()).map(|_| AtomicUsize::new(0)).collect();
        let slot = &self.cache.entries.get_or_init(empty)[usize::from(index)];
        _ = slot.compare_exchange(0, entry, Ordering::AcqRel, Ordering::Acquire);
    }

    #[inline]
    pub(crate) fn cached_class(self, index: PoolIndex) -> Option<Self> {
        // SAFETY: only `cache_class` writes this kind.
        self.cached(index, CLASS).map(|address| unsafe { Self::from_address(address) })
    }

    #[inline]
    pub(crate) fn cached_field(self, index: PoolIndex) -> Option<Field<A>> {
        // SAFETY: only `cache_field` writes this kind.
        self.cached(index, FIELD).map(|address| unsafe { Field::from_address(address) })
    }

    #[inline]
    pub(crate) fn cached_method(self, index: PoolIndex) -> Option<Method<A>> {
        // SAFETY: only `cache_method` writes this kind.
        self.cached(index, METHOD).map(|address| unsafe { Method::from_address(address) })
    }

    pub(crate) fn cached_failure(self, index: PoolIndex) -> Option<LinkageError> {
        self.cached(index, FAILED)?;
        self.cache.failures.lock().get(&index).cloned()
    }

    pub(crate) fn cache_class(self, index: PoolIndex, class: Self) {
        self.settle(index, class.address() | CLASS);
    }

    pub(crate) fn cache_field(self, index: PoolIndex, field: Field<A>) {
        self.settle(index, field.address() | FIELD);
    }

    pub(crate) fn cache_method(self, index: PoolIndex, method: Method<A>) {
        self.settle(index, method.address() | METHOD);
    }

    pub(crate) fn cache_failure(self, index: PoolIndex, error: LinkageError) {
        self.cache.failures.lock().entry(index).or_insert(error);
        self.settle(index, FAILED);
    }
}
