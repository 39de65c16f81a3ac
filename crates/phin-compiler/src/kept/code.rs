//! Keeping and restoring machine code. A record is a [`Description`], and then the [`Unlinked`] code.

use phin_interpreter::{Request, Thread};

use super::description::Description;
use super::{Miss, Store};
use crate::link::Unlinked;
use crate::questions::hash_of;
use crate::table::Table;

fn key(store: &dyn Store, request: Request) -> u64 {
    let Request { method, loop_header, monitors, .. } = request;
    hash_of((store.fingerprint(method.holder()), method.index(), loop_header, monitors))
}

/// Whether there is kept code that could succeed what `request` had last.
pub(crate) fn has_code(store: &dyn Store, request: Request) -> bool {
    !store.is_empty() && store.ranks(key(store, request)).first() > Some(&request.rank)
}

/// Writes the code down, and gives its rank. The more facts it rests on, the more of the program it has seen.
pub(crate) fn keep(
    store: &dyn Store,
    thread: &mut Thread,
    request: Request,
    table: &mut Table,
    code: &Unlinked,
) -> Result<u32, Miss> {
    let description = Description::of(store, thread, table).ok_or(Miss::Private)?;
    // The low bits tell apart code for different classes or constants, so that neither replaces the other.
    let variant = postcard::to_allocvec(&description).map_or(0, hash_of) as u8;
    let rank = ((description.facts.len() as u32 + 1) << u8::BITS | u32::from(variant)).max(request.rank + 1);
    thread.blocking(|| {
        if !table.inlined.iter().all(|method| store.may_keep(method.holder())) {
            return Err(Miss::Private);
        }
        let record = postcard::to_allocvec(&(&description, code)).map_err(|_| Miss::Damaged)?;
        store.write(key(store, request), rank, &record);
        Ok(rank)
    })
}

/// The kept code of the highest rank that is right for this process, with that rank and its table, whose handles are in
/// the thread's current scope. This may be a safepoint.
pub(crate) fn restore(
    store: &dyn Store,
    thread: &mut Thread,
    request: Request,
) -> Result<(u32, Table, Unlinked), Miss> {
    let key = key(store, request);
    let mut attempt = |rank| {
        let record = thread.blocking(|| store.read(key, rank)).ok_or(Miss::Damaged)?;
        let (description, rest) = postcard::take_from_bytes::<Description>(&record).map_err(|_| Miss::Damaged)?;
        // SAFETY: It has just been read from the store.
        let table = unsafe { description.table(store, thread, request.method) }?;
        Ok((rank, table, postcard::from_bytes(rest).map_err(|_| Miss::Damaged)?))
    };
    let ranks = store.ranks(key);
    let mut miss = if ranks.is_empty() { Miss::Absent } else { Miss::Outgrown };
    for rank in ranks.into_iter().take_while(|&rank| rank > request.rank) {
        match attempt(rank) {
            Ok(restored) => {
                store.used(key, rank);
                return Ok(restored);
            }
            Err(cause) => miss = cause,
        }
    }
    Err(miss)
}
