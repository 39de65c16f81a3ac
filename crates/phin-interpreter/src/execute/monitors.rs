//! Monitors, with structured locking (JVMS 2.11.10): a frame releases exactly the monitors that it took.

use phin_heap::Ref;

use super::{Cursor, Object, Resume, detour, go, null_pointer};
use crate::{Fault, JavaResult, Thread};

/// One entry into a monitor. A thread lists them in the order in which it made them.
#[derive(Clone, Copy)]
pub(crate) struct HeldMonitor {
    pub object: Ref,
    /// Taken by calling a synchronized method, rather than by `monitorenter`.
    pub is_for_method: bool,
    pub frame: *mut u64,
}

pub(super) extern "C" fn enter<const FOR_METHOD: bool>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn wait<const FOR_METHOD: bool>(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let object = Object::known(at.get(at.a())).local(thread);
        if !thread.monitor_try_enter(thread.obj(object)) {
            thread.runtime().contend(thread, object);
            if thread.top != at {
                return Ok(Resume::at(thread.top));
            }
        }
        thread.held.push(HeldMonitor { object: thread.obj(object).raw(), is_for_method: FOR_METHOD, frame: at.fp });
        Ok(Resume::at(at.skip(2)))
    }

    let Some(object) = Object::new(at.get(at.a())) else { return null_pointer(at, thread) };
    let count = thread.held.len();
    // SAFETY: The reference is current.
    if count == thread.held.capacity() || !unsafe { thread.try_lock_thin(object.raw()) } {
        return detour(at, wait::<FOR_METHOD>, thread);
    }
    // SAFETY: There is room, as tested above. `push` would bring in a call to grow the list.
    unsafe {
        thread.held.as_mut_ptr().add(count).write(HeldMonitor {
            object: object.raw(),
            is_for_method: FOR_METHOD,
            frame: at.fp,
        });
        thread.held.set_len(count + 1);
    }
    go(at.skip(2), 0, thread)
}

/// Releases the newest monitor, if that is quick.
#[inline(always)]
fn release_newest(thread: &mut Thread, newest: HeldMonitor) -> bool {
    // SAFETY: The collector keeps the list current.
    let is_released = unsafe { thread.try_unlock_thin(newest.object) };
    if is_released {
        thread.held.pop();
    }
    is_released
}

pub(super) extern "C" fn exit(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn search(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let Some(object) = Object::new(at.get(at.a())) else { return thread.fail(Fault::NullPointer) };
        let newer = thread
            .held
            .iter()
            .rev()
            .take_while(|held| held.frame == at.fp)
            .position(|held| held.object == object.raw());
        match newer.map(|newer| thread.held.remove(thread.held.len() - 1 - newer)) {
            Some(held) if release(thread, held) => Ok(Resume::at(at.skip(2))),
            _ => thread.fail(Fault::IllegalMonitorState),
        }
    }

    if let Some(&newest) = thread.held.last()
        && newest.frame == at.fp
        && newest.object.0 == at.get(at.a()) as u32
        && release_newest(thread, newest)
    {
        return go(at.skip(2), 0, thread);
    }
    detour(at, search, thread)
}

/// Comes before each return of a method that has monitor instructions or, as `a` says, is synchronized.
pub(super) extern "C" fn leave_frame(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn release_all(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        if release_frame(thread, at) { Ok(Resume::at(at.skip(2))) } else { thread.fail(Fault::IllegalMonitorState) }
    }

    let is_done = match thread.held.last() {
        Some(&newest) if newest.frame == at.fp => newest.is_for_method && release_newest(thread, newest),
        _ => at.a() == 0,
    };
    if is_done { go(at.skip(2), 0, thread) } else { detour(at, release_all, thread) }
}

fn release(thread: &Thread, held: HeldMonitor) -> bool {
    // SAFETY: The collector keeps the list current.
    unsafe { thread.adopt(held.object) }.is_some_and(|object| thread.monitor_exit(object).is_ok())
}

/// Releases every monitor that `frame` holds. Returns whether those were what a frame holds when it may end.
pub(super) fn release_frame(thread: &mut Thread, frame: Cursor) -> bool {
    let mut is_balanced = true;
    let mut has_own = false;
    while let Some(held) = thread.held.pop_if(|held| held.frame == frame.fp) {
        is_balanced &= release(thread, held) && held.is_for_method;
        has_own |= held.is_for_method;
    }
    is_balanced && has_own == frame.code().method().is_synchronized()
}
