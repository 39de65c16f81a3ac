//! Jumps, branches and switches. Each polls when it is taken, and stops if it goes backward.

use std::marker::PhantomData;

use super::sources::{Acc, RegA, RegB, SmallB, Source, Wide};
use super::steps::{Next, Step, alone};
use super::{Cursor, Encoding, Handler, Object, Resume, detour, go};
use crate::Thread;
use crate::ir::operators::{PerOperator, Test};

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

pub(super) struct Jump;

impl Step for Jump {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
        take(at, at.c() as i32, thread)
    }
}

pub(super) struct Branch<const TEST: usize, L, R>(PhantomData<(L, R)>);

impl<const TEST: usize, L: Source, R: Source> Step for Branch<TEST, L, R> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        if Test::ALL[TEST].holds(L::read(at, accumulator), R::read(at, accumulator)) {
            return take(at, at.c() as i32, thread);
        }
        N::go(at.skip(R::WORDS), accumulator, thread)
    }
}

/// Falls through if the object's shape is the one in the wide operand.
pub(super) struct Guard<S>(PhantomData<S>);

impl<S: Source> Step for Guard<S> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        let bits = S::read(at, accumulator);
        if Object::new(bits).is_some_and(|object| object.shape_id() == at.wide() as u32) {
            return N::go(at.skip(3), bits, thread);
        }
        take(at, at.c() as i32, thread)
    }
}

/// The key and the distance of a switch's case, where case zero is the default.
#[inline(always)]
fn case(at: Cursor, index: u32) -> (i32, i32) {
    let offset = 16 + 8 * index as isize;
    (at.operand(offset), at.operand(offset + 4))
}

extern "C" fn dense_switch<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let index = (S::read(at, accumulator) as i32).wrapping_sub(case(at, 0).0) as u32;
    take(at, case(at, if index < at.c() { index + 1 } else { 0 }).1, thread)
}

extern "C" fn sparse_switch<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let key = S::read(at, accumulator) as i32;
    let (mut first, mut count) = (1, at.c());
    while count > 1 {
        let half = count / 2;
        first += if case(at, first + half).0 <= key { half } else { 0 };
        count -= half;
    }
    take(at, case(at, if case(at, first).0 == key { first } else { 0 }).1, thread)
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
        alone::<Branch<TEST, L, R>>
    }
}

pub(super) fn encode_branch(test: Test, constant: Option<i64>, cached: Option<usize>) -> Encoding {
    fn with_left<L: Source>(test: Test, constant: Option<i64>) -> Encoding {
        match constant.map(|constant| (i16::try_from(constant), constant)) {
            None => Encoding::of(test.select::<BranchHandler<L, RegB>>()),
            Some((Ok(small), _)) => Encoding::of(test.select::<BranchHandler<L, SmallB>>()).with_b(small as u16),
            Some((_, wide)) => Encoding::of(test.select::<BranchHandler<L, Wide>>()).with_wide(wide as u64),
        }
    }

    match cached {
        None => with_left::<RegA>(test, constant),
        Some(0) => with_left::<Acc>(test, constant),
        Some(_) => Encoding { swaps_inputs: true, ..with_left::<Acc>(test.mirrored(), None) },
    }
}
