//! The process's allocator, which makes start-up's many small and lasting allocations a bump of a pointer.
//!
//! Two threads make some 100,000 of them before a small program has ended, and grow each other's. The C library's locks
//! and headers made that a tenth of start-up, and general allocators touch more pages than they save time. Only the
//! first [`REGION_BYTES`] are handed out like this, which bounds what a free list can strand. All else is the C library's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const REGION_BYTES: usize = 16 << 20;
/// Blocks are multiples of this, and aligned to it.
const GRAIN_BYTES: usize = 16;
const MAX_BLOCK_BYTES: usize = 1024;
/// A thread's chunks double from one page, since most threads allocate little.
const MIN_CHUNK_BYTES: usize = 4 << 10;
const MAX_CHUNK_BYTES: usize = 64 << 10;

#[repr(align(4096))]
struct Region(UnsafeCell<[u8; REGION_BYTES]>);

// SAFETY: Each byte is handed to one thread, through `CLAIMED`.
unsafe impl Sync for Region {}

static REGION: Region = Region(UnsafeCell::new([0; REGION_BYTES]));
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

struct Local {
    /// Offsets in the region: the unused part of the newest chunk.
    top: Cell<usize>,
    end: Cell<usize>,
    chunk_bytes: Cell<usize>,
    /// For each size, the blocks that this thread has freed. Each holds the address of the next.
    free: [Cell<*mut u8>; MAX_BLOCK_BYTES / GRAIN_BYTES + 1],
}

thread_local! {
    static LOCAL: Local = const {
        let free = [const { Cell::new(null_mut()) }; MAX_BLOCK_BYTES / GRAIN_BYTES + 1];
        Local { top: Cell::new(0), end: Cell::new(0), chunk_bytes: Cell::new(MIN_CHUNK_BYTES), free }
    };
}

fn region() -> *mut u8 {
    REGION.0.get().cast()
}

fn is_in_region(block: *mut u8) -> bool {
    block.addr().wrapping_sub(region().addr()) < REGION_BYTES
}

fn is_small(layout: Layout) -> bool {
    layout.size() <= MAX_BLOCK_BYTES && layout.align() <= GRAIN_BYTES
}

impl Local {
    #[inline]
    fn take(&self, grains: usize) -> Option<*mut u8> {
        let reused = self.free[grains].get();
        if !reused.is_null() {
            // SAFETY: `dealloc` wrote the link, and nothing else has the block.
            self.free[grains].set(unsafe { reused.cast::<*mut u8>().read() });
            return Some(reused);
        }
        let bytes = grains * GRAIN_BYTES;
        if self.top.get() + bytes > self.end.get() {
            self.claim_chunk()?;
        }
        Some(region().wrapping_add(self.top.replace(self.top.get() + bytes)))
    }

    #[inline(never)]
    fn claim_chunk(&self) -> Option<()> {
        let bytes = self.chunk_bytes.get();
        let claim = |start| Some(start + bytes).filter(|&end| end <= REGION_BYTES);
        let start = CLAIMED.fetch_update(Relaxed, Relaxed, claim).ok()?;
        self.top.set(start);
        self.end.set(start + bytes);
        self.chunk_bytes.set(MAX_CHUNK_BYTES.min(2 * bytes));
        // SAFETY: This advice never changes what memory holds. It is cheaper than a fault for each page.
        unsafe { libc::madvise(region().wrapping_add(start).cast(), bytes, libc::MADV_POPULATE_WRITE) };
        Some(())
    }
}

/// For `#[global_allocator]` in the executable that runs a VM.
pub struct Allocator;

// SAFETY: A block of the region is in one thread's chunk or free list until it is handed out, is aligned, and is as large
// as any layout with its number of grains. Other blocks are `System`'s, and go back to it.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = is_small(layout).then(|| LOCAL.with(|local| local.take(layout.size().div_ceil(GRAIN_BYTES))));
        // SAFETY: The layout's size is not zero, as `GlobalAlloc` requires of our caller.
        block.flatten().unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The caller gives up the block, which has room for an address.
        unsafe {
            if is_in_region(block) {
                let next = LOCAL.with(|local| local.free[layout.size().div_ceil(GRAIN_BYTES)].replace(block));
                block.cast::<*mut u8>().write(next);
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The layout's size is not zero, and only a block that was allocated is written.
        unsafe {
            if !is_small(layout) {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: The block is live with that layout, the new size is valid, and the two blocks are separate.
        unsafe {
            if !is_in_region(block) {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_contents_across_threads_and_past_the_end_of_the_region() {
        let layout = |number: usize, extra: usize| {
            Layout::from_size_align(1 + number * 37 % 1200 + extra, 1 << (number % 6)).unwrap()
        };
        // SAFETY: Each block is used within its layout, and freed once.
        let fill = |numbers: std::ops::Range<usize>| unsafe {
            let allocate = |number| {
                let block = Allocator.alloc_zeroed(layout(number, 0));
                assert!(block.addr().is_multiple_of(layout(number, 0).align()));
                assert_eq!(*block.add(layout(number, 0).size() - 1), 0);
                block.write_bytes(number as u8, layout(number, 0).size());
                (number, Allocator.realloc(block, layout(number, 0), layout(number, 40).size()).expose_provenance())
            };
            numbers.map(allocate).collect::<Vec<_>>()
        };
        let blocks = std::thread::scope(|scope| {
            let other = scope.spawn(|| fill(0..30_000));
            [fill(30_000..60_000), other.join().unwrap()].concat()
        });
        let place = std::ptr::with_exposed_provenance_mut::<u8>;
        assert!(is_in_region(place(blocks[0].1)) || is_in_region(place(blocks[30_000].1)));
        assert!(CLAIMED.load(Relaxed) > REGION_BYTES - MAX_CHUNK_BYTES);
        for (number, address) in blocks {
            // SAFETY: As above.
            unsafe {
                let contents = std::slice::from_raw_parts(place(address), layout(number, 0).size());
                assert!(contents.iter().all(|&byte| byte == number as u8));
                Allocator.dealloc(place(address), layout(number, 40));
            }
        }
    }
}
