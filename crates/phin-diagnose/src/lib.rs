//! Finds and explains linkage errors.
