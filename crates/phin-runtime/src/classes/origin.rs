//! What tells a class from another in a later process: whether it is the JDK's own, byte for byte, and its fingerprint.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use phin_classfile::Mutf8;
use phin_classpath::Origin;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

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

/// A hash of the bytes from which a class that is no array was defined, of its supertypes' fingerprints, and of how far
/// its loader is trusted.
pub fn fingerprint(class: Class) -> u64 {
    *class_data(class).fingerprint.get_or_init(|| {
        let trust = [class.loader().is_boot(), class.loader().may_define_java(), class.is_hidden()];
        let supertypes = class.superclass().into_iter().chain(class.interfaces().iter().copied());
        let words = trust.map(u64::from).into_iter().chain(supertypes.map(fingerprint));
        let seed = words.fold(0, |seed, word| xxh3_64_with_seed(&word.to_le_bytes(), seed));
        xxh3_64_with_seed(class.file().map_or(class.name().as_bytes(), |file| file.bytes()), seed)
    })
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
