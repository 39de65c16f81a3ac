//! How much memory the machine, the control group and `ulimit -v` allow.

use std::fs;
use std::path::Path;

/// The least of physical memory, the control group's limit and the address-space limit.
pub fn usable_memory(counts_group: bool) -> usize {
    let membership = counts_group.then(|| fs::read_to_string("/proc/self/cgroup").ok()).flatten();
    let group = membership.and_then(|membership| control_group_limit(Path::new("/sys/fs/cgroup"), &membership));
    physical_memory().min(address_space_limit()).min(group.unwrap_or(usize::MAX))
}

fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let (pages, page_bytes) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    (pages as usize).saturating_mul(page_bytes as usize)
}

/// What `ulimit -v` allows, in bytes, or `usize::MAX`.
pub fn address_space_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable, and a failure leaves it infinite.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// The tightest limit on the process's group or an ancestor, under either version of control groups.
fn control_group_limit(mount: &Path, membership: &str) -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(membership: &str, files: &[(&str, &str)]) -> Option<usize> {
        let mount = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = mount.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        control_group_limit(mount.path(), membership)
    }

    #[test]
    fn the_tightest_ancestor_limits_a_group() {
        let files = [("a/b/c/memory.max", "max\n"), ("a/b/memory.max", "900\n"), ("a/memory.max", "500\n")];
        assert_eq!(limit("0::/a/b/c\n", &files), Some(500));
    }

    #[test]
    fn a_container_sees_its_first_version_group_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "700\n")];
        assert_eq!(limit("5:cpu:/docker/x\n4:blkio,memory:/docker/x\n", &files), Some(700));
    }

    #[test]
    fn an_unlimited_group_has_no_limit() {
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
    }
}
