//! Adding the counts of earlier processes to those of this one.
//!
//! Restored code counts nothing, so this process may have seen little of a method when it comes to compile it.

use phin_classfile::Bci;
use phin_interpreter::{Method, Observed, Summary, Thread, outlives};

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
    let earlier: Summary<ClassKey> =
        store.read(key, RANK).and_then(|record| postcard::from_bytes(&record).ok()).unwrap_or_default();
    let mut sum = earlier.clone();
    sum.merge(&observed.summary, |class| ClassKey::of(store, thread, class, holder));
    let is_new = |bci: &&u32| observed.summary.linked.binary_search(bci).is_err();
    let unlinked: Vec<u32> = earlier.linked.iter().filter(is_new).copied().collect();
    let is_usable = |class: &phin_interpreter::Class| class.is_linked() && outlives(*class, holder);
    observed.summary.merge(&earlier, |key| key.find(store, thread, holder).filter(is_usable));
    for bci in unlinked.into_iter().filter(|_| holder.is_linked()) {
        thread.action_ahead(method, Bci(bci));
    }
    store.used(key, RANK);
    if sum != earlier
        && thread.blocking(|| store.may_keep(holder))
        && let Ok(record) = postcard::to_allocvec(&sum)
    {
        store.write(key, RANK, &record);
    }
}
