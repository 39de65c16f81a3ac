//! The names of the exceptions that the VM throws in many places.

/// For an argument that a method does not accept.
pub const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
pub(crate) const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";
pub(crate) const ILLEGAL_MONITOR_STATE: &str = "java/lang/IllegalMonitorStateException";
/// For an index outside an array.
pub const INDEX_OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";
/// For an element that does not fit its array's type.
pub const ARRAY_STORE: &str = "java/lang/ArrayStoreException";
/// For a state that the class library should never be in.
pub const INTERNAL_ERROR: &str = "java/lang/InternalError";
pub(crate) const NULL_POINTER: &str = "java/lang/NullPointerException";
/// For memory or another resource that has run out.
pub const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
/// For something that cannot be done at all.
pub const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";
