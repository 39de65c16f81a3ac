//! Jumps, branches and switches. Each polls when it is taken, and stops if it goes backward.
//!
//! A branch or a switch also counts how often it goes each way, in words of its own instruction.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::sources::{Acc, RegA, RegB, SmallB, Source};
use super::{Cursor, Encoding, Handler, Resume, detour, go};
use crate::Thread;
use phin_ir::operators::{PerOperator, Test};

/// Where a branch's counts are, in bytes from its start.
const TAKEN: usize = 16;
const NOT_TAKEN: usize = 20;
/// A switch's cases follow its operands, the default first. Each is a key, a distance and a count.
const FIRST_CASE: usize = 16;
const CASE_BYTES: usize = 16;
const CASE_COUNT: usize = 8;
/// A count stops here, so that threads which never leave the interpreter end up sharing its cache line in peace.
const MAX_COUNT: u32 = 1 << 22;

/// Threads that race lose a few counts, which does no harm.
#[inline(always)]
fn tally(counter: &AtomicU32) {
    let count = counter.load(Relaxed);
    if count < MAX_COUNT {
        counter.store(count + 1, Relaxed);
    }
}

/// The counts of the branch at `at`, taken and not, or those of a switch's default and then of its `cases`.
pub(crate) fn edge_counts(at: Cursor, cases: Option<usize>) -> SmallVec<[u32; 2]> {
    let read = |offset| at.counter(offset).load(Relaxed);
    match cases {
        None => [TAKEN, NOT_TAKEN].map(read).into(),
        Some(cases) => (0..=cases).map(|case| read(FIRST_CASE + CASE_BYTES * case + CASE_COUNT)).collect(),
    }
}

#[inline(always)]
fn take(at: Cursor, distance: i32, thread: &mut Thread) -> u64 {
    if at.fp as usize >= thread.poll_word() {
        return poll(at, distance as u64, thread);
    }
    go(at.jump(distance), 0, thread)
}

#[cold]
#[inline(never)]
extern "C" fn poll(at: Cursor, distance: u64, thread: &mut Thread) -> u64 {
    if distance as i32 > 0 {
        return go(at.jump(distance as i32), 0, thread);
    }
    thread.scratch = distance;
    let stop: super::Detour = |thread, at| {
        let target = at.jump(thread.scratch as i32);
        thread.safepoint().map(|()| Resume::at(target))
    };
    detour(at, stop, thread)
}

pub(crate) fn is_jump(at: Cursor) -> bool {
    std::ptr::fn_addr_eq(at.handler(), jump as Handler)
}

#[inline(never)]
pub(super) extern "C" fn jump(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    take(at, at.c() as i32, thread)
}

pub(super) extern "C" fn branch<const TEST: usize, L: Source, R: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    if Test::ALL[TEST].holds(L::read(at, accumulator), R::read(at, accumulator)) {
        tally(at.counter(TAKEN));
        return take(at, at.c() as i32, thread);
    }
    tally(at.counter(NOT_TAKEN));
    go(at.skip(3), accumulator, thread)
}

/// The key and the distance of a switch's case, where case zero is the default.
#[inline(always)]
fn case(at: Cursor, index: u32) -> (i32, i32) {
    let offset = (FIRST_CASE + CASE_BYTES * index as usize) as isize;
    (at.operand(offset), at.operand(offset + 4))
}

#[inline(always)]
fn take_case(at: Cursor, index: u32, thread: &mut Thread) -> u64 {
    tally(at.counter(FIRST_CASE + CASE_BYTES * index as usize + CASE_COUNT));
    take(at, case(at, index).1, thread)
}

extern "C" fn dense_switch<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let index = (S::read(at, accumulator) as i32).wrapping_sub(case(at, 0).0) as u32;
    take_case(at, if index < at.c() { index + 1 } else { 0 }, thread)
}

extern "C" fn sparse_switch<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let key = S::read(at, accumulator) as i32;
    let (mut first, mut count) = (1, at.c());
    while count > 1 {
        let half = count / 2;
        first += if case(at, first + half).0 <= key { half } else { 0 };
        count -= half;
    }
    take_case(at, if case(at, first).0 == key { first } else { 0 }, thread)
}

/// A switch that is not dense has at least two cases.
pub(crate) fn switch_handler(is_dense: bool, is_cached: bool) -> Handler {
    match (is_dense, is_cached) {
        (true, true) => dense_switch::<Acc>,
        (true, false) => dense_switch::<RegA>,
        (false, true) => sparse_switch::<Acc>,
        (false, false) => sparse_switch::<RegA>,
    }
}

struct BranchHandler<L, R>(PhantomData<(L, R)>);

impl<L: Source, R: Source> PerOperator for BranchHandler<L, R> {
    type Output = Handler;

    fn build<const TEST: usize>() -> Handler {
        branch::<TEST, L, R>
    }
}

pub(super) fn encode_branch(test: Test, constant: Option<i16>, cached: Option<usize>) -> Encoding {
    fn with_left<L: Source>(test: Test, constant: Option<i16>) -> Encoding {
        let encoding = match constant {
            None => Encoding::of(test.select::<BranchHandler<L, RegB>>()),
            Some(small) => Encoding::of(test.select::<BranchHandler<L, SmallB>>()).with_b(small as u16),
        };
        encoding.with_wide(0)
    }

    match cached {
        None => with_left::<RegA>(test, constant),
        Some(0) => with_left::<Acc>(test, constant),
        Some(_) => Encoding { swaps_inputs: true, ..with_left::<Acc>(test.mirrored(), None) },
    }
}
