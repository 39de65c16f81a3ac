//! Limits on input, far above real use. Input past one is refused before memory is spent on it.

/// The largest class file or other resource that is read into memory. Real classes end near 1 MiB.
pub const MAX_ENTRY_BYTES: u64 = 128 << 20;

/// How many compressors may be stacked on one jimage resource. `jlink` has two.
pub const MAX_COMPRESSION_LAYERS: usize = 4;

/// How much of the compressed archives inside one file may be inflated into memory. Stored ones cost nothing.
pub const MAX_INFLATED_ARCHIVE_BYTES: u64 = 1 << 30;

/// How many archives may lie around an archive. A jar in a war in an ear has two.
pub const MAX_NESTING: u32 = 4;

/// How many parents a POM may have, how deep BOMs may import each other, and how many properties one value may expand.
pub const MAX_POM_DEPTH: usize = 32;

/// The longest property that is put into a POM's coordinates.
pub const MAX_POM_VALUE_BYTES: usize = 1024;
