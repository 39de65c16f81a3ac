//! Boots an OpenJDK class library and serves its native interfaces.

pub mod options;

pub use options::Options;

/// Why the VM could not start.
#[derive(Debug, thiserror::Error)]
#[error("running Java programs is not implemented")]
pub struct BootError;

/// Boots a VM, does what `options` ask, and gives the process's exit status.
pub fn run(_options: Options) -> Result<i32, BootError> {
    Err(BootError)
}
