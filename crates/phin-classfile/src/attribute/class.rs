//! The structures inside a class's attributes.

use super::RawAttribute;
use crate::error::Result;
use crate::pool::PoolIndex;
use crate::table::Table;

/// An entry of `BootstrapMethods` (JVMS 4.7.23).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BootstrapMethod<'data> {
    /// The `MethodHandle` constant to invoke.
    pub method: PoolIndex,
    /// The loadable constants to pass to it.
    pub arguments: Table<'data, PoolIndex>,
}

impl<'data> BootstrapMethod<'data> {
    pub(crate) fn parse_all(attribute: RawAttribute<'data>) -> Result<Box<[Self]>> {
        let mut reader = attribute.reader();
        (0..reader.u16()?).map(|_| Ok(Self { method: reader.index()?, arguments: reader.table()? })).collect()
    }
}
