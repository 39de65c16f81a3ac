//! Anonymous memory from the kernel, which costs nothing until it is touched.

use std::io;
use std::ops::Range;

/// The heap does not ask for these: in a virtual machine that returns free memory to its host, faulting them in took
/// six times as long. It aligns to them for systems that use them everywhere.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The size of the system's pages, which is not the same on every kernel of one architecture.
pub fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Zeroed, writable addresses, unmapped on drop.
pub struct Mapping(Range<usize>);

impl Mapping {
    pub fn anywhere(bytes: usize) -> io::Result<Self> {
        Self::map(0, bytes, 0)
    }

    /// Takes the first free place in `window`, trying every `stride` bytes.
    pub fn within(window: Range<usize>, stride: usize, bytes: usize) -> io::Result<Self> {
        for start in (window.start..=window.end.saturating_sub(bytes)).step_by(stride) {
            match Self::map(start, bytes, libc::MAP_FIXED_NOREPLACE) {
                Ok(mapping) if mapping.start() == start => return Ok(mapping),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                // Taken. Kernels before 4.17 say so by mapping elsewhere.
                _ => {}
            }
        }
        Err(io::Error::new(io::ErrorKind::OutOfMemory, "the low addresses are taken"))
    }

    fn map(start: usize, bytes: usize, placement: libc::c_int) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
        // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
        let start = unsafe { libc::mmap(start as *mut _, bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(start as usize..start as usize + bytes))
    }

    pub fn start(&self) -> usize {
        self.0.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own mapping.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// Sets every byte of `range`.
///
/// # Safety
/// The range is mapped, and nothing else uses it.
pub unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: the caller's contract.
    unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) };
}

/// Zeroes `range`, giving its whole pages back to the kernel.
///
/// # Safety
/// The range lies in a [`Mapping`], and nothing else uses it.
pub unsafe fn release(range: Range<usize>) {
    let pages = range.start.next_multiple_of(page_bytes())..range.end & !(page_bytes() - 1);
    // SAFETY: the caller's contract. Discarded anonymous pages read as zero.
    unsafe {
        if pages.is_empty() || libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) != 0 {
            return fill(range, 0);
        }
        fill(range.start..pages.start, 0);
        fill(pages.end..range.end, 0);
    }
}

/// Makes the pages of `range` resident. A refusal, as by kernels before 5.14, costs only speed.
pub fn populate(range: Range<usize>) {
    if !range.is_empty() {
        let start = range.start & !(page_bytes() - 1);
        // SAFETY: this advice never changes what memory holds.
        unsafe { libc::madvise(start as *mut _, range.end - start, libc::MADV_POPULATE_WRITE) };
    }
}
