//! A method's first call, and the counters that find out when it is worth compiling.
//!
//! A counter is its instruction's wide operand. Threads that race lose a few counts, which does no harm.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::calls::leave;
use super::{Cursor, Handler, Resume, detour, go};
use crate::code::{Code, SiteIndex, Word};
use crate::compiled::Passing;
use crate::{Interest, JavaResult, Method, Thread, compiled, tiering};

/// The operands of a loop's counter, which tell it from any other instruction.
pub(crate) const LOOP_COUNTER: u64 = u64::MAX;

/// A method's counter has one more word than a loop's, for the address of its compiled code. Its operands say how that
/// is called, so that entering it reads nothing but this instruction.
pub(crate) const CALL_COUNTER_WORDS: usize = 4;
const COMPILED_ENTRY: usize = 3;

/// The entry of every method that has no code. The caller leaves the method in the accumulator.
static UNTRANSLATED: Handler = {
    // Finding the newest edition takes the address of a local, which would keep the handler from ending in a jump.
    #[inline(never)]
    fn entry_of(thread: &Thread, method: Method) -> *const Word {
        Code::of(thread, method.current()).entry()
    }

    extern "C" fn enter(at: Cursor, method: u64, thread: &mut Thread) -> u64 {
        // SAFETY: Every call puts its method there.
        let entry = entry_of(thread, unsafe { Method::from_address(method as usize) });
        go(at.switch_code(entry), method, thread)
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
        if !at.code().method.attachment().is_marked() {
            tiering::called(thread, at.code().method, at.word(2).load(Relaxed));
        }
        compiled::enter_method(thread, at)
    }

    if count(at, thread) { detour(at, report, thread) } else { go(at.skip(CALL_COUNTER_WORDS), 0, thread) }
}

/// Takes the place of [`count_call`] while the method has compiled code.
extern "C" fn enter_compiled(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let (entry, passing) = (at.word(COMPILED_ENTRY).load(Acquire), Passing(at.word(1).load(Relaxed)));
    if entry == 0 || passing == Passing::GENERAL {
        return detour(at, compiled::enter_method, thread);
    }
    let returned = compiled::enter_method_quickly(thread, at, entry as usize, passing);
    if thread.resume.is_none() && thread.pending.get().is_null() {
        return leave(at, returned, thread);
    }
    detour(thread.top, compiled::after_abrupt_end, thread)
}

/// Takes the place of [`enter_compiled`] on a debuggable machine.
extern "C" fn enter_compiled_unless_watched(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    if thread.interest().intersects(Interest::INTERPRETED.union(Interest::SOME_EXITS)) {
        return detour(at, compiled::enter_method, thread);
    }
    enter_compiled(at, accumulator, thread)
}

pub(super) extern "C" fn count_loop(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn report(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        if at.code().method.attachment().is_marked() || thread.must_interpret() {
            return Ok(Resume::at(at.skip(3)));
        }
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
    pub fn divert_calls(&self, entry: Option<usize>) {
        if let Some(counter) = call_counter(self) {
            counter.word(1).store(Passing::of(self.method).0, Relaxed);
            counter.word(COMPILED_ENTRY).store(entry.unwrap_or(0) as u64, Release);
            let enter = if self.has_probes() { enter_compiled_unless_watched } else { enter_compiled };
            counter.patch(if entry.is_some() { enter } else { count_call });
        }
    }
}
