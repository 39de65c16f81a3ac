//! Limits on input, far above real use. Input past one is refused before memory is spent on it.

/// The largest class file or other resource that is read into memory. Real classes end near 1 MiB.
pub const MAX_ENTRY_BYTES: u64 = 128 << 20;

/// How many compressors may be stacked on one jimage resource. `jlink` has two.
pub const MAX_COMPRESSION_LAYERS: usize = 4;
