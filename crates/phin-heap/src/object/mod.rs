//! What an object looks like, and the two ways to reach into one.

pub mod array;
pub mod checked;
pub mod copy;
pub mod header;
pub mod owner;
pub mod primitive;
pub mod raw;
pub mod shape;
