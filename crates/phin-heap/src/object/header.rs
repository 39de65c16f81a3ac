//! The layout that all objects share.
//!
//! ```text
//! 0      4            8       12                16
//! | lock | hash, age  | shape | fields...
//! | lock | hash, age  | shape | array length    | elements...
//! ```

/// Where the lock word is.
pub const LOCK_OFFSET: u32 = 0;
/// Where the word with the identity hash and the collector's bits is.
pub const HASH_OFFSET: u32 = 4;
/// Where the shape's 32-bit address is.
pub const SHAPE_OFFSET: u32 = 8;
/// Where an instance's fields start.
pub const FIELDS_OFFSET: u32 = 12;
/// Where an array's length is.
pub const LENGTH_OFFSET: u32 = 12;
/// Where an array's elements start.
pub const ELEMENTS_OFFSET: u32 = 16;
/// The size of a reference in a field or an array.
pub const REFERENCE_BYTES: u32 = 4;
/// An object's address is its reference shifted left by this.
pub const REFERENCE_SHIFT: u32 = 3;
/// Objects start and end on multiples of this.
pub const OBJECT_ALIGNMENT: u32 = 1 << REFERENCE_SHIFT;

/// In the hash word: how many minor collections the object has survived.
pub const AGE_MASK: u32 = 0b111;
/// The age of a large object that only a full collection can free.
pub const TENURED: u32 = AGE_MASK;
/// In the hash word: the object keeps an owner alive.
pub const KEEPER_BIT: u32 = 0b1000;
/// The identity hash takes the rest of its word, and is zero until asked for.
pub const HASH_SHIFT: u32 = 4;
