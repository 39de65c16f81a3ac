//! The header that all objects share, and the collector's bits in it.

pub use phin_header::*;

/// In the hash word: how many minor collections the object has survived.
pub const AGE_MASK: u32 = 0b111;
/// The age of a large object that only a full collection can free.
pub const TENURED: u32 = AGE_MASK;
/// In the hash word: the object keeps an owner alive.
pub const KEEPER_BIT: u32 = 0b1000;
/// The identity hash takes the rest of its word, and is zero until asked for.
pub const HASH_SHIFT: u32 = 4;
