//! Verifies Java bytecode by type checking and type inference.
