//! Sizing.
use crate::memory::geometry::Geometry;
#[derive(Clone, Copy)]
pub struct Request {
    pub bytes: usize,
    pub spare: usize,
}
pub struct Policy {
    pub eden_bytes: usize,
}
impl Policy {
    pub fn new(geometry: &Geometry) -> Self {
        Self { eden_bytes: geometry.eden.len() }
    }
}
