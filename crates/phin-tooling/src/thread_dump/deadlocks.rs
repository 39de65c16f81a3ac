//! Threads that wait for each other, through monitors and the locks of `java.util.concurrent`.

use std::fmt::{self, Display, Formatter};

use phin_runtime::prelude::*;
use phin_runtime::threads::Status;
use rustc_hash::FxHashMap;

use super::{Sample, Stack};

pub(super) struct Report<'a> {
    threads: &'a [Sample<'a>],
    /// Each lists threads by position, of which each waits for the next, and the last for the first.
    cycles: Vec<Vec<usize>>,
}

impl<'a> Report<'a> {
    pub fn of(threads: &'a [Sample<'a>]) -> Self {
        Self { threads, cycles: cycles(&lock_owners(threads)) }
    }

    fn write_cycle(&self, f: &mut Formatter<'_>, cycle: &[usize]) -> fmt::Result {
        let members = || cycle.iter().map(|&position| &self.threads[position]);
        writeln!(f, "\nFound one Java-level deadlock:\n=============================")?;
        for (thread, owner) in members().zip(members().cycle().skip(1)) {
            let Some(object) = thread.awaited() else { continue };
            let (address, class) = (object.raw().address(), class_of(object).java_name());
            writeln!(f, "\"{}\":", thread.name())?;
            match thread.status {
                Status::Blocked => {
                    writeln!(f, "  waiting to lock monitor {address:#018x} (object {address:#018x}, a {class}),")?
                }
                _ => writeln!(f, "  waiting for ownable synchronizer {address:#018x}, (a {class}),")?,
            }
            writeln!(f, "  which is held by \"{}\"\n", owner.name())?;
        }
        writeln!(f, "Java stack information for the threads listed above:\n{}", "=".repeat(51))?;
        members().try_for_each(|thread| write!(f, "\"{}\":\n{}", thread.name(), Stack(thread)))
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.cycles.iter().try_for_each(|cycle| self.write_cycle(f, cycle))?;
        match self.cycles.len() {
            0 => Ok(()),
            1 => writeln!(f, "\nFound 1 deadlock.\n"),
            count => writeln!(f, "\nFound {count} deadlocks.\n"),
        }
    }
}

/// For each thread, the position of the one that holds the lock that it wants.
pub(crate) fn lock_owners(threads: &[Sample<'_>]) -> Vec<Option<usize>> {
    let wants_it = |thread: &Sample<'_>| !matches!(thread.status, Status::Waiting | Status::WaitingWithTimeout);
    awaited_owners(threads).into_iter().zip(threads).map(|(owner, thread)| owner.filter(|_| wants_it(thread))).collect()
}

/// As [`lock_owners`], and for a thread in `Object.wait` the one that holds that object's monitor.
pub(crate) fn awaited_owners(threads: &[Sample<'_>]) -> Vec<Option<usize>> {
    let by_lock_id: FxHashMap<_, _> = threads.iter().map(|thread| thread.env.lock_id()).zip(0..).collect();
    let by_object: FxHashMap<_, _> = threads.iter().map(|thread| thread.running().raw().0).zip(0..).collect();
    let owner = |thread: &Sample<'_>| match (thread.status, thread.awaited()?) {
        (Status::Blocked | Status::Waiting | Status::WaitingWithTimeout, object) => {
            by_lock_id.get(&object.lock_owner()?).copied()
        }
        (_, object) if jdk::ownable_synchronizer::CLASS.is_supertype_of(class_of(object)) => {
            by_object.get(&object.get_ref(jdk::ownable_synchronizer::OWNER.offset())?.raw().0).copied()
        }
        _ => None,
    };
    threads.iter().map(owner).collect()
}

/// The cycles of a graph in which each node has at most one successor.
pub(crate) fn cycles(successors: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut is_visited = vec![false; successors.len()];
    let from = |start| {
        let reachable = std::iter::successors(Some(start), |&node| successors[node]);
        let mut path: Vec<usize> =
            reachable.take_while(|&node| !std::mem::replace(&mut is_visited[node], true)).collect();
        let closing = successors[*path.last()?]?;
        Some(path.split_off(path.iter().position(|&node| node == closing)?))
    };
    (0..successors.len()).filter_map(from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_that_only_waits_for_a_cycle_is_not_part_of_it() {
        let successors = [Some(1), Some(2), Some(1), Some(2), None, Some(4), Some(7), Some(6)];
        assert_eq!(super::cycles(&successors), [[1, 2], [6, 7]]);
    }
}
