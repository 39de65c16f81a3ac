//! Translating a method when it is first called, and again when it is hot.

use std::sync::atomic::Ordering::Relaxed;

use phin_classfile::Bci;

use super::{Cursor, Handler, Resume, detour, go};
use crate::attachments::profile;
use crate::code::{Code, Word};
use crate::lower::lower;
use crate::translate::{Tier, translate};
use crate::{JavaResult, Machine, Method, Thread};

/// A method with many loops is translated again as each first becomes hot, but not without end. Only the first two
/// translations count calls, so this is never what keeps one that does.
const MAX_TRANSLATIONS: usize = 12;

/// The entry of every method that has no code. The caller leaves the method in the accumulator.
static UNTRANSLATED: Handler = {
    extern "C" fn enter(at: Cursor, method: u64, thread: &mut Thread) -> u64 {
        // SAFETY: Every call puts its method there.
        let entry = install(thread, unsafe { Method::from_address(method as usize) }, Tier::Baseline, 0).entry();
        go(at.switch_code(entry), method, thread)
    }

    enter
};

pub(crate) fn untranslated_entry() -> *const Word {
    std::ptr::from_ref(&UNTRANSLATED).cast()
}

/// Translates `method` if it has no more than `expected` translations, and returns the newest.
#[inline(never)]
fn install(thread: &Thread, method: Method, tier: Tier, expected: usize) -> &'static Code {
    let mut translations = method.attachment().active().translations.lock();
    if translations.len() <= expected {
        let machine = thread.machine();
        let code = match tier {
            Tier::Baseline => baseline_code(thread, method),
            _ => lower(machine, thread, &translate(machine, method, tier), tier, None),
        };
        method.attachment().set_entry(&code);
        translations.push(code);
    }
    current_code(method).expect("it has one by now")
}

fn baseline_code(thread: &Thread, method: Method) -> Box<Code> {
    let (machine, store) = (thread.machine(), thread.runtime().code_store(method));
    if let Some(code) = store.and_then(|store| Code::from_store(store, method)) {
        return code;
    }
    let body = translate(machine, method, Tier::Baseline);
    let Some(store) = store.filter(|_| body.is_storable()) else {
        return lower(machine, thread, &body, Tier::Baseline, None);
    };
    let mut starts = Vec::with_capacity(body.insts.len());
    let code = lower(machine, thread, &body, Tier::Baseline, Some(&mut starts));
    store.put(method, &code.to_stored(&starts));
    code
}

impl Thread {
    /// Gives `method`, whose bytecode is verified or trusted, the code that its first call would. Returns false if it
    /// had that already.
    pub fn translate_ahead(&self, method: Method) -> bool {
        let is_new = !method.attachment().has_run();
        if is_new {
            install(self, method, Tier::Baseline, 0);
        }
        is_new
    }
}

/// The code that follows `running`: a new translation, unless another thread has made one.
fn optimize(thread: &Thread, running: &Code, tier: Tier) -> &'static Code {
    let method = running.method();
    let translations = method.attachment().active().translations.lock().len();
    let is_newest = method.attachment().entry() == running.entry();
    install(thread, method, tier, if is_newest && translations < MAX_TRANSLATIONS { translations } else { 0 })
}

/// The wide operand counts down. Threads that race lose a few counts, which does no harm.
pub(super) extern "C" fn count_call(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    #[inline(never)]
    fn next_entry(thread: &Thread, running: &Code) -> *const Word {
        optimize(thread, running, if running.tier == Tier::Baseline { Tier::Provisional } else { Tier::Optimized })
            .entry()
    }

    let Some(remaining) = at.word(2).load(Relaxed).checked_sub(1) else {
        return go(at.switch_code(next_entry(thread, at.code())), 0, thread);
    };
    at.word(2).store(remaining, Relaxed);
    go(at.skip(3), 0, thread)
}

/// Whether `method` has had at least half the calls that make it hot.
pub(crate) fn is_warm(machine: &Machine, method: Method) -> bool {
    // A method that can be inlined has no leaf, so its baseline code starts with the counter.
    let remaining = |code: &Code| Cursor { ip: code.entry(), ..Cursor::NOWHERE }.word(2).load(Relaxed);
    current_code(method)
        .is_some_and(|code| code.tier != Tier::Baseline || remaining(code) <= u64::from(machine.hot_threshold / 2))
}

/// The newest translation, if there is one. The caller keeps the method's class loaded.
pub(super) fn current_code(method: Method) -> Option<&'static Code> {
    // SAFETY: Once a method has run, its entry is that of a translation, which lasts as long as its class.
    method.attachment().has_run().then(|| unsafe { Code::with_entry(method.attachment().entry()) })
}

/// The wide operand counts down. It starts at one, so that the profile learns of the first iteration.
pub(super) extern "C" fn count_loop(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let remaining = at.word(2).load(Relaxed);
    if remaining <= 1 {
        return detour(at, leave_for_optimized_code, thread);
    }
    at.word(2).store(remaining - 1, Relaxed);
    go(at.skip(3), 0, thread)
}

fn leave_for_optimized_code(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let (machine, running) = (thread.machine(), at.code());
    let (method, site) = (running.method(), running.site_at(at.ip));
    let header = Bci::from(running.site(site).origin.bci);
    let stay = |iterations: u64| {
        at.word(2).store(iterations, Relaxed);
        Ok(Resume::at(at.skip(3)))
    };
    if profile(method).enter_loop(header) {
        return stay(machine.hot_threshold.into());
    }
    let newest = optimize(thread, running, Tier::Optimized);
    let Some(entry) = newest.loop_entry(header).filter(|_| newest.entry() != running.entry()) else {
        return stay(u64::MAX);
    };

    // The new code may have dropped the only path on which a dead variable holds no reference.
    let current = running.roots(machine, site, false);
    let stale = newest.roots(machine, entry, false).iter().filter(|reg| current.binary_search(reg).is_err());
    stale.for_each(|reg| at.set(reg.0, 0));
    at.word(2).store(machine.hot_threshold.into(), Relaxed);
    Ok(Resume::at(Cursor { ip: newest.at(newest.site(entry).offset), ..at.switch_code(newest.entry()) }))
}
