//! Constants, names and flags as text.

use std::cell::Cell;

use anyhow::{Result, ensure};
use bitflags::Flags;
use phin_classfile::{Constant, ConstantPool, PoolIndex, ReferenceKind};

/// One long text can be mentioned by every row of every table, so a small file can ask for a huge report.
const MAX_REPORT_BYTES: usize = 256 << 20;

/// How long a chain of constants a sound pool has: method handle, member, name and type, text.
const MAX_DEPTH: u8 = 4;

/// A pool's constants as text, with a count of all the text that has been made.
pub struct Texts<'a, 'data> {
    pub pool: &'a ConstantPool<'data>,
    made: Cell<usize>,
}

impl<'a, 'data> Texts<'a, 'data> {
    pub fn new(pool: &'a ConstantPool<'data>) -> Self {
        Self { pool, made: Cell::new(0) }
    }

    /// The text that `make` makes; or none, once there has been too much.
    pub fn counted(&self, make: impl FnOnce() -> String) -> String {
        let text = if self.check_size().is_ok() { make() } else { String::new() };
        self.count(std::slice::from_ref(&text));
        text
    }

    /// Counts texts that the report shows.
    pub fn count(&self, texts: &[String]) {
        self.made.set(self.made.get() + size_of_val(texts) + texts.iter().map(String::len).sum::<usize>());
    }

    pub fn check_size(&self) -> Result<()> {
        ensure!(self.made.get() <= MAX_REPORT_BYTES, "the report would exceed {} MiB", MAX_REPORT_BYTES >> 20);
        Ok(())
    }

    /// The constant with its indices followed. An index that names none is shown as such.
    pub fn show(&self, index: PoolIndex) -> String {
        self.counted(|| self.follow(index, MAX_DEPTH))
    }

    pub fn maybe(&self, index: Option<PoolIndex>) -> Option<String> {
        index.map(|index| self.show(index))
    }

    pub fn all(&self, indices: impl IntoIterator<Item = PoolIndex>) -> Vec<String> {
        indices.into_iter().map(|index| self.show(index)).collect()
    }

    fn follow(&self, index: PoolIndex, depth: u8) -> String {
        let (Ok(constant), Some(depth)) = (self.pool.get(index), depth.checked_sub(1)) else {
            return format!("<invalid {index}>");
        };
        let show = |index| self.follow(index, depth);
        match constant {
            Constant::Utf8(text) => text.to_string(),
            Constant::Integer(value) => value.to_string(),
            Constant::Float(value) => format!("{value:?}f"),
            Constant::Long(value) => format!("{value}L"),
            Constant::Double(value) => format!("{value:?}"),
            Constant::String(text) => format!("{:?}", show(text)),
            Constant::Class(text) | Constant::MethodType(text) | Constant::Module(text) | Constant::Package(text) => {
                show(text)
            }
            Constant::Member { class, name_and_type, .. } => format!("{}.{}", show(class), show(name_and_type)),
            Constant::NameAndType { name, descriptor } => format!("{}:{}", show(name), show(descriptor)),
            Constant::MethodHandle { reference_kind, reference } => match ReferenceKind::from_byte(reference_kind) {
                Some(kind) => format!("{kind:?} {}", show(reference)),
                None => format!("<invalid kind {reference_kind}> {}", show(reference)),
            },
            Constant::Dynamic { bootstrap_method, name_and_type }
            | Constant::InvokeDynamic { bootstrap_method, name_and_type } => {
                format!("{} from bootstrap {bootstrap_method}", show(name_and_type))
            }
        }
    }
}

/// The names of the flags in lower case, and the bits without a name as a number.
pub fn flags<F: Flags<Bits = u16>>(flags: F) -> Vec<String> {
    let unnamed = Some(flags.bits() & !F::all().bits()).filter(|&bits| bits != 0);
    flags.iter_names().map(|(name, _)| name.to_lowercase()).chain(unnamed.map(|bits| format!("{bits:#06x}"))).collect()
}
