//! The instructions that only a debuggable machine's code has. Each costs one test while no debugger is interested.

use phin_classfile::Bci;

use super::calls::{self, run_leaf};
use super::{Cursor, Detour, Handler, Resume, detour, finish, go};
use crate::code::{Code, SiteIndex};
use crate::debug::Interest;
use crate::ir::Probe;
use crate::{Arguments, JavaResult, Thread, Value};

const PROBE_WORDS: usize = 2;

pub(super) fn handler(probe: Probe) -> Handler {
    match probe {
        Probe::Entry => entry,
        Probe::Instruction => instruction,
        Probe::Exit => exit,
    }
}

fn runs_one_of(at: Cursor, handlers: &[Handler]) -> bool {
    handlers.iter().any(|&handler| std::ptr::fn_addr_eq(at.handler(), handler))
}

pub(crate) fn is_probe(at: Cursor) -> bool {
    runs_one_of(at, &[entry, instruction, marked, exit])
}

impl Code {
    /// The entry's probe comes after the counter, and after the locking of a synchronized method.
    pub fn has_probes(&self) -> bool {
        (0..self.sites.len().min(3) as u32).any(|index| is_probe(self.instruction(SiteIndex(index))))
    }

    /// Makes the probes of these instructions, and of no others, report to the debugger on every thread.
    pub fn mark(&self, marks: &[Bci]) {
        for (index, site) in (0..).zip(&self.sites) {
            let at = self.instruction(SiteIndex(index));
            if runs_one_of(at, &[instruction, marked]) {
                at.patch(if marks.contains(&site.bci.into()) { marked } else { instruction });
            }
        }
        let is_marked = &self.method.attachment().active().is_marked;
        is_marked.store(!marks.is_empty(), std::sync::atomic::Ordering::Release);
    }
}

#[inline(always)]
fn probe(at: Cursor, interest: Interest, slow: Detour, thread: &mut Thread) -> u64 {
    let is_wanted = thread.interest().intersects(interest.union(Interest::ORDERED));
    if is_wanted { detour(at, slow, thread) } else { go(at.skip(PROBE_WORDS), 0, thread) }
}

/// Runs `report`. Another thread may stop this one before that or during it, and leave an order.
fn report(thread: &mut Thread, at: Cursor, report: impl FnOnce(&mut Thread) -> JavaResult<()>) -> JavaResult<Resume> {
    thread.deliver_asynchronous_exception()?;
    if !thread.has_order() {
        report(thread)?;
        thread.deliver_asynchronous_exception()?;
    }
    Ok(thread.obey().unwrap_or_else(|| Resume::at(at.skip(PROBE_WORDS))))
}

#[inline(never)]
extern "C" fn entry(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn entered(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        report(thread, at, |thread| {
            if thread.interest().contains(Interest::ENTRIES) {
                thread.debugger().entered(thread);
            }
            Ok(())
        })
    }

    probe(at, Interest::ENTRIES.union(Interest::ATTENTION), entered, thread)
}

fn reached(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    // A thread that is told to step while it waits here has not made a step yet.
    let was_stepping = thread.interest().contains(Interest::STEPS);
    report(thread, at, |thread| {
        let is_wanted = was_stepping || runs_one_of(at, &[marked]);
        if is_wanted { thread.debugger().reached(thread, was_stepping) } else { Ok(()) }
    })
}

#[inline(never)]
extern "C" fn instruction(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    probe(at, Interest::STEPS.union(Interest::ATTENTION), reached, thread)
}

#[inline(never)]
extern "C" fn marked(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, reached, thread)
}

#[inline(never)]
extern "C" fn exit(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn leaving(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        if !thread.has_order() {
            let kind = at.code().method.return_type().map(|returned| returned.kind());
            // SAFETY: The probe's input is the method's result.
            let result = unsafe { Value::from_bits(thread, kind, kind.map_or(0, |_| at.get(at.a()))) };
            thread.report_exit(Some(result));
        }
        Ok(thread.obey().unwrap_or_else(|| Resume::at(at.skip(PROBE_WORDS))))
    }

    probe(at, Interest::ANY_EXITS, leaving, thread)
}

/// Passes over the leaf function of a method that has bytecode, if a debugger would miss that.
pub(super) extern "C" fn try_leaf(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    if thread.interest().intersects(Interest::INTERPRETED) || at.method().attachment().is_marked() {
        return go(at.skip(3), 0, thread);
    }
    calls::try_leaf(at, accumulator, thread)
}

pub(super) extern "C" fn leaf_or_native(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    match run_leaf(at.method(), Arguments::in_frame(at), thread) {
        Some(result) => finish(at, 3, result, thread),
        None => calls::native(at, accumulator, thread),
    }
}
