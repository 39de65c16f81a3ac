//! The layout that all objects share. The linker places fields by it and the heap makes objects by it, and neither
//! knows the other.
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
