//! Which classes are the JDK's own, byte for byte. Only what is made from those may be kept for another process.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use phin_classfile::Mutf8;
use phin_classpath::Origin;
use rustc_hash::FxHashSet;

use super::class_data;
use crate::prelude::*;

#[derive(Default)]
struct Origins {
    /// How many entries the boot class path had when the first class was read. Agents may append others.
    first_entries: OnceLock<usize>,
    /// The names under which the bootstrap loader has got bytes that an agent has changed or supplied.
    foreign: Mutex<FxHashSet<Box<[u8]>>>,
}

/// Whether the bootstrap loader has read `class` from where it started out, and no agent has changed it.
#[inline]
pub fn is_from_jdk(class: Class) -> bool {
    class.loader().is_boot() && class_data(class).is_from_jdk.load(Relaxed)
}

/// The bootstrap loader is about to define `name` from bytes that it has found at `origin`.
pub(super) fn note_found(name: Mutf8<'_>, origin: &Origin<'_>, is_transformed: bool) {
    let (origins, entries) = (vm().state::<Origins>(), || vm().boot_path.unnamed_entries());
    let first_entries = *origins.first_entries.get_or_init(|| entries().count());
    let is_appended = matches!(origin, Origin::Path(path) if entries().skip(first_entries).any(|it| it == *path));
    if is_transformed || is_appended {
        origins.foreign.lock().insert(name.as_bytes().into());
    }
}

/// The bootstrap loader has created `class` from bytes that it has found by itself.
pub(super) fn note_created(class: Class) {
    if !vm().state::<Origins>().foreign.lock().contains(class.name().as_bytes()) {
        class_data(class).is_from_jdk.store(true, Relaxed);
        vm().tell(|listener| listener.read_from_jdk(class));
    }
}
