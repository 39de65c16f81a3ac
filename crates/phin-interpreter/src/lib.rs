//! Translates bytecode to a register IR and runs it.
