//! Handles: cells at fixed addresses that the collector updates when their objects move.

pub mod cell;
pub mod global;
pub mod interned;
pub mod local;
