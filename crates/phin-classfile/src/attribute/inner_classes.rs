//! The `InnerClasses` attribute (JVMS 4.7.6).

use std::collections::HashMap;

use crate::flags::ClassFlags;
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::{index_at, u16_at};
use crate::table::{Row, Table};

/// A row of `InnerClasses`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass {
    /// The `Class` constant of the nested class.
    pub inner: PoolIndex,
    /// The `Class` constant of the class that it is a member of; `None` if it is local or anonymous.
    pub outer: Option<PoolIndex>,
    /// The `Utf8` constant of its simple name; `None` if it is anonymous.
    pub name: Option<PoolIndex>,
    /// Its flags as the source declares them.
    pub access_flags: ClassFlags,
}

impl Row for InnerClass {
    const SIZE: usize = 8;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        Self {
            inner: index_at(bytes, 0),
            outer: index_at(bytes, 2).nonzero(),
            name: index_at(bytes, 4).nonzero(),
            access_flags: ClassFlags::from_bits_retain(u16_at(bytes, 6)),
        }
    }
}

/// Why a table does not describe a forest.
pub(crate) enum Ambiguity {
    /// Following a row's outer classes never ends.
    Circular,
    /// Two rows describe one class.
    Repeated(InnerClass, InnerClass),
}

/// A quick test that compilers' tables pass: names grow inward, so there is no circle, and no constant is repeated.
fn is_plainly_a_forest<'a>(table: Table<'_, InnerClass>, name: impl Fn(PoolIndex) -> Mutf8<'a>) -> bool {
    let mut constants: Vec<PoolIndex> = table.iter().map(|row| row.inner).collect();
    constants.sort_unstable();
    constants.is_sorted_by(|first, second| first < second)
        && table.iter().all(|row| row.outer.is_none_or(|outer| name(outer).len() < name(row.inner).len()))
}

/// What is wrong with the first row that leads into a circle or is repeated later.
pub(crate) fn first_ambiguity(table: Table<'_, InnerClass>, pool: &ConstantPool<'_>) -> Option<Ambiguity> {
    let name = |class| pool.class_name(class).unwrap_or_default();
    if is_plainly_a_forest(table, name) {
        return None;
    }
    let rows: Vec<_> = table.iter().collect();
    let (mut by_name, mut by_constant) = (HashMap::new(), HashMap::new());
    let mut repeat = vec![None; rows.len()];
    for (position, row) in rows.iter().enumerate().rev() {
        by_name.insert(name(row.inner), position);
        repeat[position] = by_constant.insert(row.inner, *row);
    }
    // Every earlier walk ended well, so a walk can stop at a row that an earlier one has marked.
    let mut walked_from = vec![None; rows.len()];
    for start in 0..rows.len() {
        let mut next = Some(start);
        while let Some(position) = next.filter(|&position| walked_from[position].is_none()) {
            walked_from[position] = Some(start);
            next = rows[position].outer.and_then(|outer| by_name.get(&name(outer)).copied());
            if next.is_some_and(|outer| walked_from[outer] == Some(start)) {
                return Some(Ambiguity::Circular);
            }
        }
        if let Some(later) = repeat[start] {
            return Some(Ambiguity::Repeated(rows[start], later));
        }
    }
    None
}
