//! Address space, and how it is divided.

pub mod cards;
pub mod generations;
pub mod geometry;
pub mod limits;
pub mod mapping;
pub mod pager;
pub mod slab;
