//! A method's first call, and the counters that find out when it is worth compiling.
//!
//! A counter is its instruction's wide operand. Threads that race lose a few counts, which does no harm.

use std::sync::atomic::Ordering::Relaxed;

use super::{Cursor, Handler, Resume, detour, go};
use crate::code::{Code, SiteIndex, Word};
use crate::{JavaResult, Method, Thread, compiled, tiering};

/// The operands of a loop's counter, which tell it from any other instruction.
pub(crate) const LOOP_COUNTER: u64 = u64::MAX;

/// The entry of every method that has no code. The caller leaves the method in the accumulator.
static UNTRANSLATED: Handler = {
    extern "C" fn enter(at: Cursor, method: u64, thread: &mut Thread) -> u64 {
        // SAFETY: Every call puts its method there.
        let code = Code::of(thread, unsafe { Method::from_address(method as usize) });
        go(at.switch_code(code.entry()), method, thread)
    }

    enter
};

pub(crate) fn untranslated_entry() -> *const Word {
    std::ptr::from_ref(&UNTRANSLATED).cast()
}

/// The instruction that counts calls, if the method has bytecode and a frame of possible size.
pub(crate) fn call_counter(code: &Code) -> Option<Cursor> {
    (!code.sites.is_empty() && code.words.len() > 4).then(|| code.instruction(SiteIndex(0)))
}

/// Counts one, and returns whether the count has reached the end of a period.
#[inline(always)]
fn count(at: Cursor, thread: &Thread) -> bool {
    let count = at.word(2).load(Relaxed).wrapping_add(1);
    at.word(2).store(count, Relaxed);
    count & thread.period_mask == 0
}

pub(super) extern "C" fn count_call(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn report(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        tiering::called(thread, at.code().method, at.word(2).load(Relaxed));
        compiled::enter_method(thread, at)
    }

    if count(at, thread) { detour(at, report, thread) } else { go(at.skip(3), 0, thread) }
}

/// Takes the place of [`count_call`] while the method has compiled code.
extern "C" fn enter_compiled(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, compiled::enter_method, thread)
}

pub(super) extern "C" fn count_loop(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn report(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let monitors = thread.held.iter().rev().take_while(|held| held.frame == at.fp).count();
        match tiering::iterated(thread, at.code().method, at.code().bci_at(at.ip), monitors) {
            Some(code) => compiled::enter_loop(thread, at, code),
            None => Ok(Resume::at(at.skip(3))),
        }
    }

    if count(at, thread) { detour(at, report, thread) } else { go(at.skip(3), 0, thread) }
}

impl Code {
    /// Makes calls from interpreted code go on in the method's compiled code, or be counted again.
    pub fn divert_calls(&self, is_compiled: bool) {
        if let Some(counter) = call_counter(self) {
            counter.patch(if is_compiled { enter_compiled } else { count_call });
        }
    }
}
