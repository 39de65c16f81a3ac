//! The handlers, and how control passes between them.
//!
//! A handler ends by calling the next one, which the optimizer turns into a jump; so each has its own indirect branch,
//! and the cursor and the accumulator stay in machine registers. That holds only while no local variable of a handler
//! has its address taken. Anything longer than a few instructions is therefore a [`detour`], which is also the only
//! place where a thread can collect, block or throw.

mod arithmetic;
mod arrays;
mod calls;
mod control;
mod counters;
mod cursor;
mod encoding;
mod fields;
mod handles;
mod linking;
mod monitors;
mod objects;
mod probes;
mod sources;
mod unwind;

pub(crate) use self::calls::{
    MAX_FIXED_ARGUMENTS, end_of_listed_call, exit_address, exit_to_compiled_address, is_exit, return_from, run_leaf,
};
pub(crate) use self::control::{edge_counts, is_jump, switch_handler};
pub(crate) use self::counters::{CALL_COUNTER_WORDS, LOOP_COUNTER, call_counter, untranslated_entry};
pub(crate) use self::cursor::{Cursor, FRAME_HEADER, Object};
pub(crate) use self::encoding::{Encoding, encode, encode_action, unlinked};
pub(crate) use self::monitors::{HeldMonitor, release_frame};
pub(crate) use self::objects::has_met_null;
pub(crate) use self::probes::is_probe;
pub(crate) use self::unwind::{find_handler, leave_frame};
use crate::{JavaResult, Thread, Trap};

/// Runs one instruction, then all that follow until the outermost frame returns.
pub(crate) type Handler = extern "C" fn(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64;

/// Where execution goes on.
#[derive(Clone, Copy)]
pub(crate) struct Resume {
    pub handler: Handler,
    pub at: Cursor,
    pub accumulator: u64,
}

impl Resume {
    pub fn with(at: Cursor, accumulator: u64) -> Self {
        Self { handler: at.handler(), at, accumulator }
    }

    /// At an instruction that does not read the accumulator.
    pub fn at(at: Cursor) -> Self {
        Self::with(at, 0)
    }

    /// After an instruction of `words` words whose result goes in register `a`.
    fn after(at: Cursor, words: usize, result: u64) -> Self {
        at.set(at.a(), result);
        Self::with(at.skip(words), result)
    }
}

/// The slow part of an instruction.
type Detour = fn(&mut Thread, Cursor) -> JavaResult<Resume>;

/// Runs from `start` until the frame that [`exit_address`] was given to returns or throws.
#[cfg(tail_calls)]
pub(crate) fn run(thread: &mut Thread, start: Resume) -> u64 {
    (start.handler)(start.at, start.accumulator, thread)
}

#[cfg(not(tail_calls))]
pub(crate) fn run(thread: &mut Thread, start: Resume) -> u64 {
    thread.resume = Some(start);
    let mut result = 0;
    while let Some(next) = thread.resume.take() {
        result = (next.handler)(next.at, next.accumulator, thread);
    }
    result
}

#[inline(always)]
fn go_with(handler: Handler, at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    if cfg!(tail_calls) {
        handler(at, accumulator, thread)
    } else {
        thread.resume = Some(Resume { handler, at, accumulator });
        0
    }
}

/// Goes on at `at`.
#[inline(always)]
fn go(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    go_with(at.handler(), at, accumulator, thread)
}

/// Writes an instruction's result to register `a`, and goes on `words` words later.
#[inline(always)]
fn finish(at: Cursor, words: usize, result: u64, thread: &mut Thread) -> u64 {
    at.set(at.a(), result);
    go(at.skip(words), result, thread)
}

/// Leaves the rest of the instruction at `at` to `slow`, which finds its inputs in their registers.
#[inline(always)]
fn detour(at: Cursor, slow: Detour, thread: &mut Thread) -> u64 {
    #[cold]
    #[inline(never)]
    #[expect(improper_ctypes_definitions, reason = "only Rust calls it; the convention keeps the call a jump")]
    extern "C" fn take(at: Cursor, slow: Detour, thread: &mut Thread) -> u64 {
        decide(at, slow, thread);
        let Some(next) = thread.resume.take() else { unreachable!() };
        go_with(next.handler, next.at, next.accumulator, thread)
    }

    #[inline(never)]
    fn decide(at: Cursor, slow: Detour, thread: &mut Thread) {
        thread.top = at;
        let mark = thread.mark();
        let next = slow(thread, at).unwrap_or_else(|_| find_handler(thread));
        thread.release(mark);
        thread.resume = Some(next);
    }

    take(at, slow, thread)
}

/// Throws `NullPointerException` at `at`.
#[inline(always)]
fn null_pointer(at: Cursor, thread: &mut Thread) -> u64 {
    detour(at, |thread, _| thread.refuse(Trap::NullPointer), thread)
}
