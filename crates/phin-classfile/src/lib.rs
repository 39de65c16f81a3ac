//! Reads, checks and writes Java class files.
