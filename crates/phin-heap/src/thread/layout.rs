//! What machine code must know to allocate, store references, lock and poll as a [`Mutator`]'s own methods do.

use std::mem::offset_of;

use super::allocation::Buffer;
use super::handshake;
use crate::Mutator;
use crate::memory::cards::{CARD_BYTES, DIRTY};

/// Offsets in bytes from a [`Mutator`], and the constants that go with them.
pub struct MutatorLayout;

impl MutatorLayout {
    /// The [poll word](Mutator::poll_word).
    pub const POLL_WORD: i32 = offset_of!(Mutator, poll_word) as i32;
    /// The address at which the next object goes. The memory there is zeroed.
    pub const BUFFER_TOP: i32 = (offset_of!(Mutator, buffer) + offset_of!(Buffer, top)) as i32;
    /// The address that no new object may pass.
    pub const BUFFER_END: i32 = (offset_of!(Mutator, buffer) + offset_of!(Buffer, end)) as i32;
    /// The address of the card table's entry for address zero.
    pub const CARDS: i32 = offset_of!(Mutator, cards) as i32;
    /// An address shifted right by this is the index of its card.
    pub const CARD_SHIFT: u32 = CARD_BYTES.ilog2();
    /// What the [barrier](Mutator::write_barrier) writes to a card.
    pub const DIRTY_CARD: u8 = DIRTY;
    /// A byte that is zero while the thread is running and no stop is wanted.
    pub const STATUS: i32 = offset_of!(Mutator, status) as i32;
    /// A byte in which a thread stores one before a call of C, if its status is zero. Afterwards it stores zero, passes a
    /// full fence and reads its status again. Where either is not zero, it calls [`Mutator::enter_native`] or, unless it
    /// [is running](Mutator::is_running), its opposite.
    pub const AWAY: i32 = Self::STATUS + handshake::AWAY.ilog2() as i32 / 8;
    /// The 32-bit lock word of an object that this thread has locked once. That of a free object is zero.
    pub const THIN_WORD: i32 = offset_of!(Mutator, thin_word) as i32;
}
