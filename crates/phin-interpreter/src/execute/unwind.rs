//! Finding the handler for a pending exception (JVMS 2.10).

use phin_classfile::ExceptionHandler;

use super::monitors::release_frame;
use super::{Cursor, Resume, is_exit};
use crate::attachments::{bytecode, profile};
use crate::{Event, JavaResult, Method, Thread, Trap, is_instance};

/// Pops frames from the thread's top until one catches the exception, or the call from Rust or from compiled code is reached.
pub(crate) fn find_handler(thread: &mut Thread) -> Resume {
    let is_debuggable = thread.machine().is_debuggable();
    loop {
        let frame = thread.top;
        let is_probed = is_debuggable && !frame.is_bridge();
        if is_probed && let Some(ordered) = thread.report_throw() {
            return ordered;
        }
        if let Some(landing) = (!frame.is_bridge()).then(|| catch_in(thread, frame)).flatten() {
            if is_probed {
                thread.report_catch(landing);
            }
            let exception = thread.pending.take();
            return Resume::with(landing, exception.0.into());
        }
        if thread.held.last().is_some_and(|held| held.frame == frame.fp) {
            frame.note(Event::Unwound);
            if !release_frame(thread, frame) {
                _ = thread.fail::<()>(Trap::IllegalMonitorState);
            }
        }
        if is_probed && let Some(ordered) = thread.report_unwinding() {
            return ordered;
        }
        if let Some(exit) = pop_frame(thread) {
            return exit;
        }
    }
}

/// Like [`find_handler`], for a top frame that has not yet reached its bytecode.
pub(crate) fn leave_frame(thread: &mut Thread) -> Resume {
    pop_frame(thread).unwrap_or_else(|| find_handler(thread))
}

/// Returns where to go on if the top frame was the outermost.
fn pop_frame(thread: &mut Thread) -> Option<Resume> {
    let caller = thread.top.caller();
    if is_exit(caller.ip) {
        return Some(Resume::at(caller));
    }
    thread.top = caller.in_call();
    clear_arguments(thread, thread.top);
    None
}

/// Makes a frame that was waiting for a callee fit to be the top one. The collector will look at the registers of its
/// call's arguments again, and has not kept them current meanwhile.
fn clear_arguments(thread: &Thread, frame: Cursor) {
    let code = frame.code();
    if code.landings.is_empty() && thread.held.last().is_none_or(|held| held.frame != frame.fp) {
        return;
    }
    let site = code.site_at(frame.ip);
    let current = code.roots(thread.machine(), site, true);
    let stale = code.roots(thread.machine(), site, false).iter().filter(|reg| current.binary_search(reg).is_err());
    stale.for_each(|reg| frame.set(reg.0, 0));
}

fn catch_in(thread: &mut Thread, frame: Cursor) -> Option<Cursor> {
    let code = frame.code();
    if code.landings.is_empty() {
        return None;
    }
    let (method, handlers) = (code.method, bytecode(code.method)?.handlers);
    let mut bci = code.bci_at(frame.ip);
    // Handlers whose classes cannot be resolved may cover one another, and would pass the error round for ever.
    for _ in 0..=handlers.len() {
        let mut covering = handlers.iter().filter(|handler| handler.covers(bci)).peekable();
        covering.peek()?;
        profile(method).note(bci, Event::Unwound);
        let (handler, outcome) = covering.find_map(|handler| match catches(thread, method, handler) {
            Ok(false) => None,
            outcome => Some((handler, outcome)),
        })?;
        if outcome.is_ok() {
            profile(method).note(handler.handler, Event::Caught);
            return code.landing(handler.handler).map(|ip| Cursor { ip, ..frame });
        }
        // As on HotSpot, the failure to resolve is thrown from the handler's own first instruction.
        bci = handler.handler;
    }
    None
}

/// Whether `handler` is for the pending exception. A failure to resolve its class takes that exception's place.
fn catches(thread: &mut Thread, method: Method, handler: ExceptionHandler) -> JavaResult<bool> {
    let Some(index) = handler.catch_type else { return Ok(true) };
    let exception = thread.take_exception().expect("an exception is being thrown");
    let class = thread.runtime().catch_class(thread, method.edition(), index)?;
    let is_caught = is_instance(thread.obj(exception), class);
    thread.throw(exception);
    thread.delete_local(exception);
    Ok(is_caught)
}

impl Cursor {
    /// Tells the profile what has happened at this instruction.
    pub fn note(self, event: Event) {
        let code = self.code();
        if bytecode(code.method).is_some() {
            profile(code.method).note(code.bci_at(self.ip), event);
        }
    }
}

impl Thread {
    /// Throws because a check of the innermost frame's own instruction has failed.
    #[cold]
    pub(super) fn refuse<T>(&mut self, fault: Trap) -> JavaResult<T> {
        self.top.note(Event::Failed);
        self.fail(fault)
    }
}
