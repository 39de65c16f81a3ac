//! Calls that meet many receiver classes. Each class caches what it has selected, in a hash table keyed by a number
//! that stands for the resolved method, so a virtual call and an interface call cost the same few loads.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use phin_heap::Obj;
use phin_linker::{InvokeKind, LinkageError, ResolvedMethod, check_special_receiver};
use rustc_hash::FxHashMap;

use crate::types::TypeInfo;
use crate::{Class, Machine, Method, VirtualCall};

/// A table's address and its index mask share one word, so that they are replaced together.
const MASK_BITS: u32 = 16;

#[derive(Default)]
#[repr(C, align(16))]
struct Entry {
    /// Zero while the entry is free.
    selector: AtomicU32,
    method: AtomicUsize,
}

/// How machine code finds the first entry to try for a selector.
pub struct DispatchLayout;

impl DispatchLayout {
    /// A shape's word is the table's address shifted left by this, over the mask for an index.
    pub const MASK_BITS: u32 = MASK_BITS;
    /// The base-two logarithm of an entry's size. It starts with its 32-bit selector.
    pub const ENTRY_SHIFT: u32 = size_of::<Entry>().ilog2();
    /// Where in an entry the method's address is.
    pub const METHOD: i32 = std::mem::offset_of!(Entry, method) as i32;
}

static EMPTY: [Entry; 1] = [Entry { selector: AtomicU32::new(0), method: AtomicUsize::new(0) }];

#[derive(Default)]
pub(crate) struct DispatchState {
    /// Each twice the size of the one before. A thread may still be reading an earlier one.
    tables: Vec<Box<[Entry]>>,
    used: usize,
    /// The selectors of calls through this class that select or check more than their method alone would, by method and
    /// by whether they are `invokespecial`.
    selectors: FxHashMap<(Method, bool), u32>,
}

fn pack(table: &[Entry]) -> u64 {
    (table.as_ptr() as u64) << MASK_BITS | (table.len() as u64 - 1)
}

pub(crate) fn empty_cache() -> u64 {
    pack(&EMPTY)
}

impl TypeInfo {
    #[inline(always)]
    pub fn cached_method(&self, selector: u32) -> Option<Method> {
        let packed = self.methods.load(Acquire);
        let (table, mask) = ((packed >> MASK_BITS) as *const Entry, u32::from(packed as u16));
        let mut index = selector;
        loop {
            // SAFETY: The word was packed from a table that lives as long as this class, and the mask is its own.
            let entry = unsafe { &*table.add((index & mask) as usize) };
            match entry.selector.load(Acquire) {
                0 => return None,
                // SAFETY: The method was stored before its selector, and belongs to this class or a supertype.
                found if found == selector => return Some(unsafe { Method::from_address(entry.method.load(Relaxed)) }),
                _ => index = index.wrapping_add(1),
            }
        }
    }
}

impl DispatchState {
    fn insert(&mut self, selector: u32, method: usize) {
        let capacity = self.tables.last().map_or(0, |table| table.len());
        if self.used * 4 >= capacity && capacity < 1 << MASK_BITS {
            let larger: Box<[Entry]> = (0..(capacity * 2).max(8)).map(|_| Entry::default()).collect();
            for entry in self.tables.last().into_iter().flatten().filter(|entry| entry.selector.load(Relaxed) != 0) {
                place(&larger, entry.selector.load(Relaxed), entry.method.load(Relaxed));
            }
            self.tables.push(larger);
        }
        // A free entry ends every search, so a table at its largest size stops short of full.
        if let Some(table) = self.tables.last().filter(|table| self.used * 4 < table.len() * 3) {
            self.used += usize::from(place(table, selector, method));
        }
    }
}

/// Returns whether the selector is new.
fn place(table: &[Entry], selector: u32, method: usize) -> bool {
    let mut probes = (selector as usize..).map(|index| &table[index % table.len()]);
    let entry = probes.find(|entry| [0, selector].contains(&entry.selector.load(Relaxed))).expect("an entry is free");
    entry.method.store(method, Relaxed);
    entry.selector.swap(selector, Release) == 0
}

impl VirtualCall {
    /// The number that stands for this call's way of selecting. Numbers are never used again.
    pub fn selector(&self, machine: &Machine) -> u32 {
        let fresh = || machine.next_selector.fetch_add(1, Relaxed);
        let (through, holder) = (self.through, self.resolved.holder());
        let is_special = self.kind == InvokeKind::Special;
        if is_special || through != holder && (through.is_interface() || holder.is_interface()) {
            return *through
                .attachment()
                .dispatch
                .lock()
                .selectors
                .entry((self.resolved, is_special))
                .or_insert_with(fresh);
        }
        let own = &self.resolved.attachment().active().selector;
        if own.load(Relaxed) == 0 {
            // If another thread wins, its number serves as well.
            _ = own.compare_exchange(0, fresh(), Relaxed, Relaxed);
        }
        own.load(Relaxed)
    }

    /// The method that `receiver` selects (JVMS 5.4.6).
    pub fn select(&self, receiver: Class) -> Result<Method, LinkageError> {
        if self.kind == InvokeKind::Special {
            return check_special_receiver(self.through, receiver).map(|()| self.resolved);
        }
        ResolvedMethod { class: self.through, method: self.resolved, kind: self.kind }.select(receiver)
    }

    /// Like [`select`](Self::select), with the answer that the receiver's class remembers.
    pub fn select_for(&self, receiver: Obj<'_>, machine: &Machine) -> Result<Method, LinkageError> {
        self.select_cached(TypeInfo::of(receiver.shape()), machine)
    }

    pub(crate) fn select_cached(&self, receiver: &TypeInfo, machine: &Machine) -> Result<Method, LinkageError> {
        receiver.cached_method(self.selector(machine)).map_or_else(|| self.select_and_cache(receiver, machine), Ok)
    }

    /// Like [`select`](Self::select), and has the receiver's class remember the answer.
    pub(crate) fn select_and_cache(&self, receiver: &TypeInfo, machine: &Machine) -> Result<Method, LinkageError> {
        let (method, selector) = (self.select(receiver.class())?, self.selector(machine));
        let mut state = receiver.class().attachment().dispatch.lock();
        state.insert(selector, method.address());
        receiver.methods.store(state.tables.last().map_or_else(empty_cache, |table| pack(table)), Release);
        Ok(method)
    }
}
