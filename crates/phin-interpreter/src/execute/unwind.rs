//! Finding the handler for a pending exception (JVMS 2.10).

use super::monitors::release_frame;
use super::{Cursor, Resume, exit_address};
use crate::{Fault, Thread, is_instance};

/// Pops frames from the thread's top until one catches the exception, or the call from Rust is reached.
pub(super) fn find_handler(thread: &mut Thread) -> Resume {
    loop {
        let frame = thread.top;
        if let Some(landing) = catch_in(thread, frame) {
            let exception = thread.pending.take();
            return Resume::with(landing, exception.0.into());
        }
        if thread.held.last().is_some_and(|held| held.frame == frame.fp) && !release_frame(thread, frame) {
            _ = thread.fail::<()>(Fault::IllegalMonitorState);
        }
        let caller = frame.caller();
        if caller.ip == exit_address() {
            return Resume::at(caller);
        }
        thread.top = caller.jump(-8);
        clear_arguments(thread, thread.top);
    }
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
    let (method, bci) = code.positions(code.site_at(frame.ip)).last()?;
    for handler in crate::attachments::bytecode(method)?.handlers.iter().filter(|handler| handler.covers(bci)) {
        let exception = thread.take_exception()?;
        let caught = handler.catch_type.map(|index| thread.runtime().catch_class(thread, method.holder(), index));
        // A failure to resolve the class takes the exception's place, and the search goes on for that.
        let Ok(class) = caught.transpose() else { continue };
        let is_caught = class.is_none_or(|class| is_instance(thread.obj(exception), class));
        thread.throw(exception);
        thread.delete_local(exception);
        if is_caught {
            return code.landing(handler.handler).map(|ip| Cursor { ip, ..frame });
        }
    }
    None
}
