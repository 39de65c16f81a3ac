//! Surviving SIGBUS, which an access raises if a mapped file has been cut short, or has no room on its disk.
//!
//! The access may be any instruction of the interpreter, of compiled code or of `memcpy`. So the handler puts a page of
//! zeroes in the place of the file's, lets the instruction go on, and has the thread throw `InternalError` at its next
//! poll. The file's page is put back then, so that each later access fails too, or sees a file that has grown again.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use super::page_size;
use crate::Env;

/// More pages than one instruction can touch.
const MAX_DISPLACED: usize = 16;

/// A page of zeroes, and a second mapping of the file's page that belongs there.
#[derive(Clone, Copy)]
struct Displaced {
    page: usize,
    original: usize,
}

/// Newest first. A signal handler uses it, but only code that touches no mapped file ever holds the lock.
static DISPLACED: Mutex<[Option<Displaced>; MAX_DISPLACED]> = Mutex::new([None; MAX_DISPLACED]);
/// The start and the end of the mapping that [`read_as_zeroes`] was given.
static DISPOSABLE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// Makes whatever is cut off this mapping read as zeroes, with no error. The process has one such mapping.
///
/// # Safety
/// It stays mapped, and its readers make sense of zeroes anywhere in it.
pub unsafe fn read_as_zeroes(mapping: Range<*const u8>) {
    DISPOSABLE[0].store(mapping.start.addr(), SeqCst);
    DISPOSABLE[1].store(mapping.end.addr(), SeqCst);
}

/// Lets the instruction that has faulted at `address` run again, unless it is a native library's.
///
/// # Safety
/// The caller is the handler of the SIGBUS that the kernel has sent for that access.
pub unsafe fn recover(address: usize) -> bool {
    let page = address & !(page_size() as usize - 1);
    if (DISPOSABLE[0].load(SeqCst)..DISPOSABLE[1].load(SeqCst)).contains(&address) {
        // SAFETY: The owner of the mapping has agreed to this.
        return unsafe { map_zeroes(page) };
    }
    // SAFETY: It is this thread's, and only its atomics are used.
    let Some(env) = unsafe { Env::current().as_ref() }.filter(|env| env.is_running()) else { return false };
    env.has_faulted.store(true, SeqCst);
    env.request_attention();

    let mut displaced = DISPLACED.lock();
    if displaced.iter().flatten().any(|other| other.page == page) {
        return true;
    }
    displaced.rotate_right(1);
    if let Some(oldest) = displaced[0].take() {
        oldest.put_back();
    }
    // SAFETY: An old length of zero leaves the page where it is. That fails for a private mapping, whose page then stays
    // zeroes: nothing that is written there reaches the file anyway.
    let original = unsafe { libc::mremap(page as *mut c_void, 0, page_size() as usize, libc::MREMAP_MAYMOVE) };
    displaced[0] = (original != libc::MAP_FAILED).then_some(Displaced { page, original: original as usize });
    // SAFETY: The page cannot be read or written as it is, so nothing is lost.
    unsafe { map_zeroes(page) }
}

/// Puts every file's page back. This also comes before whatever lets a program unmap a file: a collection, and the
/// closing of a shared arena.
pub fn restore() {
    DISPLACED.lock().iter_mut().filter_map(Option::take).for_each(Displaced::put_back);
}

/// # Safety
/// Nothing needs what the page holds.
unsafe fn map_zeroes(page: usize) -> bool {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    // SAFETY: It replaces that one page, in one step.
    unsafe { libc::mmap(page as *mut c_void, page_size() as usize, access, flags, -1, 0) != libc::MAP_FAILED }
}

impl Displaced {
    fn put_back(self) {
        let (bytes, flags) = (page_size() as usize, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: It replaces our own page of zeroes, in one step.
        unsafe { libc::mremap(self.original as *mut c_void, bytes, bytes, flags, self.page as *mut c_void) };
    }
}
