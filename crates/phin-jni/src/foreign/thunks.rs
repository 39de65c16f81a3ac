//! Small C functions, each with a context of its own. They come in blocks of code that is written once, followed by as many
//! bytes of data, so no memory is ever both writable and executable.

use std::io;

use memmap2::MmapMut;
use parking_lot::Mutex;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::{Callback, ThunkData, thunk_code};
use rustc_hash::FxHashSet;

/// The code of one block. It is a whole number of pages on any system.
const BLOCK_BYTES: usize = 64 << 10;

/// By the address of their code. Blocks are never unmapped.
#[derive(Default)]
struct Thunks {
    free: Vec<usize>,
    used: FxHashSet<usize>,
}

fn data_of(thunk: usize) -> *mut ThunkData {
    std::ptr::with_exposed_provenance_mut(thunk + BLOCK_BYTES)
}

/// The address of a function that calls `callback` with `context`.
pub(super) fn allocate(callback: Callback, context: usize) -> io::Result<usize> {
    let mut thunks = vm().state::<Mutex<Thunks>>().lock();
    if thunks.free.is_empty() {
        let start = new_block()?;
        thunks.free.extend((start..start + BLOCK_BYTES).step_by(size_of::<ThunkData>()));
    }
    let thunk = thunks.free.pop().expect("a block has thunks");
    thunks.used.insert(thunk);
    // SAFETY: The thunk was free, so nothing reads its data.
    unsafe { data_of(thunk).write(ThunkData::new(callback, context)) };
    Ok(thunk)
}

/// Returns the thunk's context, if it is one that is in use.
pub(super) fn free(thunk: usize) -> Option<usize> {
    let mut thunks = vm().state::<Mutex<Thunks>>().lock();
    thunks.used.take(&thunk)?;
    thunks.free.push(thunk);
    // SAFETY: `allocate` has written the data, and the lock keeps it from doing so again.
    Some(unsafe { (*data_of(thunk)).context })
}

fn new_block() -> io::Result<usize> {
    let (mut block, code) = (MmapMut::map_anon(2 * BLOCK_BYTES)?, thunk_code(BLOCK_BYTES as u32));
    block[..BLOCK_BYTES].chunks_exact_mut(code.len()).for_each(|thunk| thunk.copy_from_slice(&code));
    // SAFETY: The pages are the first half of the mapping, which is not written again.
    if unsafe { libc::mprotect(block.as_mut_ptr().cast(), BLOCK_BYTES, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(std::mem::ManuallyDrop::new(block).as_mut_ptr().expose_provenance())
}
