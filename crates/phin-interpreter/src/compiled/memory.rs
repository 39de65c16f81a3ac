//! Executable memory. It is written through one mapping and run through another, so no page is both.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use memmap2::{MmapMut, MmapOptions};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use super::Compiled;

/// Blocks are a whole number of these. The first holds the address of the block's [`Compiled`] just before the code.
const GRANULE_BYTES: usize = 64;
const HEADER_BYTES: usize = 32;
/// The writable mapping's pages are given up in runs of this size, so that code is resident only once.
const WINDOW_BYTES: usize = 256 << 10;

/// The addresses that compiled code lives at. They are never unmapped.
pub struct CodeMemory {
    executable: usize,
    writable: usize,
    bytes: usize,
    /// For each granule, the first of its block.
    starts: MmapMut,
    free: Mutex<(RangeAllocator<u32>, usize)>,
}

impl CodeMemory {
    /// Reserves about that many bytes. It fails where the system refuses executable memory.
    pub fn reserve(bytes: usize) -> io::Result<Self> {
        let bytes = bytes.clamp(WINDOW_BYTES, 2 << 30).next_multiple_of(WINDOW_BYTES);
        let check = |address| if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address) };
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: Both mappings are new. With an old size of zero, `mremap` maps the same pages a second time.
        let (executable, writable) = unsafe {
            let executable =
                check(libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_EXEC, flags, -1, 0))?;
            let writable = check(libc::mremap(executable, 0, bytes, libc::MREMAP_MAYMOVE))?;
            if libc::mprotect(writable, bytes, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return Err(io::Error::last_os_error());
            }
            (executable as usize, writable as usize)
        };
        let granules = bytes / GRANULE_BYTES;
        let starts = MmapOptions::new().len(granules * size_of::<u32>()).no_reserve_swap().map_anon()?;
        Ok(Self { executable, writable, bytes, starts, free: Mutex::new((RangeAllocator::new(0..granules as u32), 0)) })
    }

    /// The bytes that code takes.
    pub fn used_bytes(&self) -> usize {
        self.bytes - self.free.lock().0.total_available() as usize * GRANULE_BYTES
    }

    fn start_of(&self, granule: usize) -> &AtomicU32 {
        assert!(granule * GRANULE_BYTES < self.bytes, "the address is not one of compiled code");
        // SAFETY: The table has an entry for each granule, and is accessed in no other way.
        unsafe { &*self.starts.as_ptr().cast::<AtomicU32>().add(granule) }
    }

    /// A block that holds `code`, unless memory is full.
    pub(super) fn store(&'static self, code: &[u8]) -> Option<CodeBlock> {
        let (free, written) = &mut *self.free.lock();
        let granules = free.allocate_range((HEADER_BYTES + code.len() + 1).div_ceil(GRANULE_BYTES) as u32).ok()?;
        *written += code.len();
        if *written > WINDOW_BYTES {
            *written = 0;
            // SAFETY: The pages are shared, so they keep their contents.
            unsafe { libc::madvise(self.writable as *mut _, self.bytes, libc::MADV_DONTNEED) };
        }
        let block = CodeBlock { memory: self, granules: granules.clone(), size: code.len() };
        // SAFETY: The block is that long, and nothing else has it.
        unsafe { ((self.writable + block.offset()) as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        granules.clone().for_each(|granule| self.start_of(granule as usize).store(granules.start, Release));
        Some(block)
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.executable) < self.bytes
    }

    /// The code that `address` is in.
    ///
    /// # Safety
    /// A frame of that code is waiting to return to the address, for as long as the result is used.
    pub(super) unsafe fn code_at<'a>(&self, address: usize) -> &'a Compiled {
        let start = self.start_of(address.wrapping_sub(self.executable) / GRANULE_BYTES).load(Acquire) as usize;
        // SAFETY: `adopt` put the address there before the code was entered, and running code is not freed.
        unsafe { &**((self.executable + start * GRANULE_BYTES) as *const *const Compiled) }
    }
}

pub(super) struct CodeBlock {
    memory: &'static CodeMemory,
    granules: Range<u32>,
    size: usize,
}

impl CodeBlock {
    fn offset(&self) -> usize {
        self.granules.start as usize * GRANULE_BYTES + HEADER_BYTES
    }

    pub fn address(&self) -> usize {
        self.memory.executable + self.offset()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Makes the block lead to `owner`, which holds it and does not move.
    pub fn adopt(&self, owner: &Compiled) {
        // SAFETY: The header is this block's, and no frame runs its code yet.
        unsafe { ((self.memory.writable + self.offset() - HEADER_BYTES) as *mut *const Compiled).write(owner) };
    }
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        self.memory.free.lock().0.free_range(self.granules.clone());
    }
}
