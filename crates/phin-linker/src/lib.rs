//! Derives, prepares and resolves Java classes.
