//! Adding the counts of earlier processes to those of this one.
//!
//! Restored code counts nothing, so this process may have seen little of a method when it comes to compile it.

use phin_classfile::Bci;
use phin_interpreter::{Class, Method, Observed, Summary, Thread, outlives};

use super::Store;
use super::description::ClassKey;
use crate::questions::hash_of;

/// A profile is the only record with its key.
const RANK: u32 = 0;

/// Adds what earlier processes have seen of `method` to `observed`, and keeps the sum. This may be a safepoint.
pub(crate) fn exchange_profile(store: &dyn Store, thread: &mut Thread, method: Method, observed: &mut Observed) {
    let holder = method.holder();
    if method.edition() != holder {
        return;
    }
    let key = hash_of((store.fingerprint(holder), method.index()));
    let record = thread.blocking(|| store.read(key, RANK));
    let earlier: Summary<ClassKey> = record.and_then(|record| postcard::from_bytes(&record).ok()).unwrap_or_default();
    let is_new = |bci: &&u32| observed.summary.linked.binary_search(bci).is_err();
    let unlinked: Vec<u32> = earlier.linked.iter().filter(is_new).copied().collect();
    let mut sum = observed.summary.map(|class| ClassKey::of(store, thread, class, holder));
    let is_usable = |class: &Class| class.is_linked() && outlives(*class, holder);
    observed.summary.inherit(earlier.map(|key| key.find(store, thread, holder).filter(is_usable)));
    sum.inherit(earlier);
    for bci in unlinked.into_iter().filter(|_| holder.is_linked()) {
        thread.action_ahead(method, Bci(bci));
    }
    thread.blocking(|| {
        if let Some(Ok(record)) = store.may_keep(holder).then(|| postcard::to_allocvec(&sum)) {
            store.write(key, RANK, &record);
        }
    });
}
