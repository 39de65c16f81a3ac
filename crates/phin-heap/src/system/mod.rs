//! How much memory and how many processors the machine, the process's control groups and its limits allow.

mod control_groups;

use std::sync::LazyLock;

use control_groups::ControlGroups;

use crate::memory::mapping::page_bytes;

static GROUPS: LazyLock<ControlGroups> = LazyLock::new(ControlGroups::of_this_process);

/// The least of physical memory, the address-space limit and, if it counts, the control group's limit.
pub fn usable_memory(counts_group: bool) -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let physical = (unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as usize).saturating_mul(page_bytes());
    let group = counts_group.then(|| GROUPS.memory_limit()).flatten();
    physical.min(address_space_limit()).min(group.unwrap_or(usize::MAX))
}

/// The processors that the process may run on now, or fewer if the control group counts and has a smaller quota.
pub fn processors(counts_group: bool) -> usize {
    let quota = counts_group.then(|| GROUPS.processor_limit()).flatten();
    allowed_processors().min(quota.unwrap_or(usize::MAX)).max(1)
}

fn allowed_processors() -> usize {
    // Room for the most processors that a kernel can be built for.
    let mut mask = [0_u64; 8192 / 64];
    // SAFETY: the mask is writable for the size given.
    match unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) } {
        0 => mask.iter().map(|word| word.count_ones() as usize).sum(),
        // SAFETY: `sysconf` has no preconditions.
        _ => unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize,
    }
}

/// What `ulimit -v` allows, in bytes, or `usize::MAX`.
pub fn address_space_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable, and a failure leaves it infinite.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// The processor time that all of the process's threads have used.
pub(crate) fn processor_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable, and a failure leaves it zero.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
