//! The loads that are under way, by which a class that needs itself is caught (JVMS 5.3.5).

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;
use phin_classfile::{Mutf8, Mutf8Buf};
use phin_linker::{Attachments, Loader, ThreadId};
use rustc_hash::FxBuildHasher;

struct Placeholder<A: Attachments> {
    loader: Loader<A>,
    name: Mutf8Buf,
    thread: ThreadId,
    /// The supertype that the thread is loading for the class. Without one, it is in `loadClass` for the class itself.
    supertype: Option<Mutf8Buf>,
}

impl<A: Attachments> Placeholder<A> {
    fn is_for(&self, loader: Loader<A>, name: Mutf8<'_>) -> bool {
        self.loader == loader && self.name.as_mutf8() == name
    }
}

/// One thread's work on one name.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub name: Mutf8<'a>,
    pub thread: ThreadId,
    pub supertype: Option<Mutf8<'a>>,
}

pub(crate) struct Placeholders<A: Attachments>(Mutex<HashTable<Placeholder<A>>>);

impl<A: Attachments> Default for Placeholders<A> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<A: Attachments> Placeholders<A> {
    /// Runs `work` with the claim in place. Returns `None` if the thread is already doing the same for that name.
    pub(crate) fn with<T>(&self, loader: Loader<A>, claim: Claim<'_>, work: impl FnOnce() -> T) -> Option<T> {
        let Claim { name, thread, supertype } = claim;
        let hash = FxBuildHasher.hash_one((loader, name));
        let is_same = |other: &Placeholder<A>| {
            other.thread == thread && other.supertype.is_some() == supertype.is_some() && other.is_for(loader, name)
        };
        {
            let mut table = self.0.lock();
            if table.find(hash, is_same).is_some() {
                return None;
            }
            let placeholder = Placeholder { loader, name: name.into(), thread, supertype: supertype.map(Into::into) };
            table.insert_unique(hash, placeholder, |it| FxBuildHasher.hash_one((it.loader, it.name.as_mutf8())));
        }
        let outcome = work();
        _ = self.0.lock().find_entry(hash, is_same).map(|entry| entry.remove().0);
        Some(outcome)
    }

    /// The supertype that some thread is loading in order to define `name`.
    pub(crate) fn awaited_supertype(&self, loader: Loader<A>, name: Mutf8<'_>) -> Option<Mutf8Buf> {
        let hash = FxBuildHasher.hash_one((loader, name));
        self.0.lock().find(hash, |it| it.supertype.is_some() && it.is_for(loader, name))?.supertype.clone()
    }
}
