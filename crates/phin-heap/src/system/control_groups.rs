//! The limits of control groups, in both versions. See cgroups(7), and proc_pid_mountinfo(5) for the list of mounts.

use std::fs;
use std::path::{Path, PathBuf};

/// Where the process's limits are. They can change while it runs, so each question reads them again.
pub struct ControlGroups {
    memory: Option<Group>,
    processor: Option<Group>,
}

/// The process's group in the hierarchy of one controller.
struct Group {
    is_unified: bool,
    /// The group's folder, then those of the ancestors that are mounted.
    folders: Vec<PathBuf>,
}

impl ControlGroups {
    pub fn of_this_process() -> Self {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        Self::new(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
    }

    fn new(membership: &str, mounts: &str) -> Self {
        // On a machine with both versions, a controller is in the unified hierarchy only if no other has it.
        let find = |name| Group::find(Some(name), membership, mounts).or_else(|| Group::find(None, membership, mounts));
        Self { memory: find("memory"), processor: find("cpu") }
    }

    /// The tightest limit, in bytes, on the group or an ancestor.
    pub fn memory_limit(&self) -> Option<usize> {
        let Group { is_unified, folders } = self.memory.as_ref()?;
        if *is_unified {
            return folders.iter().filter_map(|folder| number(&read(folder, "memory.max")?)).min();
        }
        // This one also tells of the ancestors that a container cannot see.
        let inherited = read(&folders[0], "memory.stat").and_then(|statistics| {
            statistics.lines().find_map(|line| number(line.strip_prefix("hierarchical_memory_limit ")?))
        });
        folders.iter().filter_map(|folder| number(&read(folder, "memory.limit_in_bytes")?)).chain(inherited).min()
    }

    /// The tightest quota on the group or an ancestor, rounded up to whole processors.
    pub fn processor_limit(&self) -> Option<usize> {
        let Group { is_unified, folders } = self.processor.as_ref()?;
        let limit = |folder: &PathBuf| {
            let (quota, period) = if *is_unified {
                let both = read(folder, "cpu.max")?;
                both.split_once(' ').and_then(|(quota, period)| number(quota).zip(number(period)))?
            } else {
                (number(&read(folder, "cpu.cfs_quota_us")?)?, number(&read(folder, "cpu.cfs_period_us")?)?)
            };
            (period != 0).then(|| quota.div_ceil(period))
        };
        folders.iter().filter_map(limit).min()
    }
}

impl Group {
    /// Looks in the first version's hierarchy of `controller` or, without one, in the unified hierarchy.
    fn find(controller: Option<&str>, membership: &str, mounts: &str) -> Option<Self> {
        let has_controller = |list: &str| list.split(',').any(|name| name == controller.unwrap_or(""));
        let group = membership.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            has_controller(controllers).then_some(Path::new(group))
        })?;
        let mount = |line: &str| {
            let (place, source) = line.split_once(" - ")?;
            let is_wanted = match source.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup2", ..] => controller.is_none(),
                ["cgroup", _, options] => has_controller(options),
                _ => false,
            };
            let mut paths = place.split(' ').skip(3).map(unescaped);
            is_wanted.then(|| paths.next().zip(paths.next()))?
        };
        // A mount shows the tree from some root down. A group that is outside every mount has only the root to go by.
        let (root, point) = mounts.lines().filter_map(mount).min_by_key(|(root, _)| !group.starts_with(root))?;
        let inner = group.strip_prefix(root).ok().filter(|inner| !inner.starts_with("..")).unwrap_or(Path::new(""));
        Some(Self { is_unified: controller.is_none(), folders: inner.ancestors().map(|it| point.join(it)).collect() })
    }
}

/// The list of mounts writes spaces and backslashes in octal, and systemd's names have the second.
fn unescaped(path: &str) -> PathBuf {
    path.replace("\\040", " ").replace("\\134", "\\").into()
}

fn read(folder: &Path, file: &str) -> Option<String> {
    fs::read_to_string(folder.join(file)).ok()
}

/// Neither `max` nor `-1`, which mean no limit, is a number.
fn number(text: &str) -> Option<usize> {
    text.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNIFIED: &str = "30 23 0:26 / @ rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
    const DOCKER: &str = "40 36 0:36 /docker/x @/memory ro - cgroup cgroup rw,memory\n\
                          41 36 0:37 /docker/x @/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n\
                          42 36 0:38 / @/unified rw - cgroup2 cgroup2 rw\n";

    /// The limits on memory and processors. `@` in the mounts stands for the folder that holds the files.
    fn limits(membership: &str, mounts: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let groups = ControlGroups::new(membership, &mounts.replace('@', folder.path().to_str().unwrap()));
        (groups.memory_limit(), groups.processor_limit())
    }

    #[test]
    fn the_tightest_ancestor_limits_a_group_and_a_quota_rounds_up() {
        let files = [
            ("a/b/c/memory.max", "max\n"),
            ("a/b/memory.max", "900\n"),
            ("a/memory.max", "500\n"),
            ("a/b/c/cpu.max", "max 100000\n"),
            ("a/b/cpu.max", "250000 100000\n"),
        ];
        assert_eq!(limits("0::/a/b/c\n", UNIFIED, &files), (Some(500), Some(3)));
    }

    #[test]
    fn a_container_finds_its_first_version_groups_below_the_root_of_their_mounts() {
        let files = [
            ("memory/app/memory.limit_in_bytes", "700\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ];
        let membership = "5:cpu,cpuacct:/docker/x\n4:memory:/docker/x/app\n0::/\n";
        assert_eq!(limits(membership, DOCKER, &files), (Some(700), Some(1)));
    }

    #[test]
    fn an_ancestor_that_is_out_of_sight_counts() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/memory.stat", "cache 5\nhierarchical_memory_limit 800\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
        ];
        assert_eq!(limits("5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n", DOCKER, &files), (Some(800), None));
    }

    #[test]
    fn an_unlimited_or_unmounted_group_has_no_limit() {
        assert_eq!(limits("0::/\n", UNIFIED, &[("memory.max", "max\n")]), (None, None));
        assert_eq!(limits("0::/\n", "", &[("memory.max", "500\n")]), (None, None));
    }
}
