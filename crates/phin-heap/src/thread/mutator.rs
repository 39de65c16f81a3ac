//! The state of one thread that uses the heap.

use std::cell::{Cell, RefCell};
use std::marker::PhantomPinned;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::allocation::Buffer;
use super::handshake::Status;
use crate::handle::local::LocalStack;
use crate::memory::cards::CardTable;
use crate::object::header::HASH_SHIFT;
use crate::{Heap, LockId, Owner, Ref, Seat, Waker};

/// A thread's access to the heap, made to be embedded in the client's own thread structure.
///
/// A method that takes `&mut self` may be a safepoint, at which objects move. One that takes `&self` never is.
#[repr(C)]
pub struct Mutator {
    pub(crate) poll_word: AtomicUsize,
    pub(crate) buffer: Buffer,
    pub(crate) cards: CardTable,
    /// The lock word of an object that this thread has locked once.
    pub(crate) thin_word: Cell<u32>,
    pub(crate) status: Status,
    pub(crate) poll_value: Cell<usize>,
    pub(crate) locals: LocalStack,
    pub(crate) client: *mut (),
    /// The arrays that must not move, in the order in which this thread pinned them.
    pub(crate) pinned: RefCell<Vec<Ref>>,
    /// The owner of a shape that is being allocated, and so may have no object yet to keep it alive.
    pub(crate) allocating: Option<Owner>,
    pub(crate) waker: Waker,
    pub(crate) seat: Seat,
    own_lock_id: LockId,
    hash_state: Cell<u32>,
    heap: Arc<Heap>,
    /// Other threads reach an attached mutator, so `&mut Mutator` must not promise the compiler that it is unique.
    _shared: PhantomPinned,
}

impl Mutator {
    /// Makes a mutator, which can do nothing until it is [attached](Self::attach).
    ///
    /// # Panics
    /// If all 16 million lock ids are in use.
    pub fn new(heap: &Arc<Heap>) -> Self {
        let own_lock_id = heap.new_lock_id().expect("all lock ids are in use");
        Self {
            poll_word: AtomicUsize::new(usize::MAX),
            buffer: Buffer::default(),
            cards: heap.geometry.cards,
            thin_word: Cell::new(own_lock_id.thin_word()),
            status: Status::default(),
            poll_value: Cell::new(usize::MAX),
            locals: LocalStack::default(),
            client: std::ptr::null_mut(),
            pinned: RefCell::default(),
            allocating: None,
            waker: Waker::default(),
            seat: Seat::default(),
            own_lock_id,
            hash_state: Cell::new(heap.lock_ids.lock().next_seed()),
            heap: Arc::clone(heap),
            _shared: PhantomPinned,
        }
    }

    /// The heap that this mutator uses.
    #[inline(always)]
    pub fn heap(&self) -> &Arc<Heap> {
        &self.heap
    }

    /// The pointer given to [`attach`](Self::attach).
    #[inline(always)]
    pub fn client(&self) -> *mut () {
        self.client
    }

    /// Records that a reference was stored at this address. [`Ref`](crate::Ref)'s setters do it themselves.
    ///
    /// # Safety
    /// `slot` is inside a current object, and no safepoint has come since the store.
    #[inline(always)]
    pub unsafe fn write_barrier(&self, slot: usize) {
        // SAFETY: the slot is in the heap.
        unsafe { self.cards.mark(slot) };
    }

    /// What decides the identity hashes that this thread gives out from here on.
    pub fn hash_state(&self) -> u32 {
        self.hash_state.get()
    }

    /// Goes on from a [`hash_state`](Self::hash_state).
    pub fn set_hash_state(&self, state: u32) {
        self.hash_state.set(state);
    }

    /// A non-zero identity hash, from a xorshift generator.
    pub(crate) fn next_hash(&self) -> u32 {
        let mut state = self.hash_state.get();
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.hash_state.set(state);
        (state >> HASH_SHIFT).max(1)
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        self.detach();
        self.heap.free_lock_id(self.own_lock_id);
    }
}
