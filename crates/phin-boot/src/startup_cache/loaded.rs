//! The loaded classes by fingerprint. A class is hashed only once some class is looked for.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use phin_classfile::BaseType;
use phin_linker::ClassId;
use phin_runtime::classes::fingerprint;
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

/// Further classes with one fingerprint are not found, so that a program which defines thousands pays nothing for them.
const MAX_ALIKE: usize = 64;

#[derive(Default)]
pub(super) struct Loaded {
    unhashed: Mutex<BTreeMap<ClassId, Class>>,
    /// Only running threads lock it, so the collector finds it free.
    by_fingerprint: Mutex<FxHashMap<u64, Vec<Class>>>,
}

impl Loaded {
    pub fn add(&self, class: Class) {
        self.unhashed.lock().insert(class.id(), class);
    }

    /// The class is about to be freed.
    pub fn remove(&self, class: Class) {
        if class.is_array() || self.unhashed.lock().remove(&class.id()).is_some() {
            return;
        }
        let mut hashed = self.by_fingerprint.lock();
        let alike = hashed.entry(fingerprint(class)).or_default();
        alike.retain(|&other| other != class);
        if alike.is_empty() {
            hashed.remove(&fingerprint(class));
        }
    }

    /// Oldest first. The caller is running.
    pub fn find(&self, wanted: u64) -> Vec<Class> {
        use BaseType::*;
        let mut hashed = self.by_fingerprint.lock();
        let types = [Boolean, Byte, Char, Short, Int, Long, Float, Double].map(Some).into_iter().chain([None]);
        let primitives = hashed.is_empty().then(|| types.map(|base_type| vm().registry.primitive(base_type)));
        let newer = std::mem::take(&mut *self.unhashed.lock());
        for class in primitives.into_iter().flatten().chain(newer.into_values()) {
            let alike = hashed.entry(fingerprint(class)).or_default();
            alike.extend((alike.len() < MAX_ALIKE).then_some(class));
        }
        hashed.get(&wanted).cloned().unwrap_or_default()
    }
}
