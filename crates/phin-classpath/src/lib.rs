//! Finds class bytes by name in folders, jars and JDKs.
