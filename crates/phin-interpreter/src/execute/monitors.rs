//! Monitors, with structured locking (JVMS 2.11.10): a frame releases exactly the monitors that it took.

use phin_heap::Ref;

use super::{Cursor, Detour, Object, Resume, detour, go, null_pointer};
use crate::{JavaResult, Thread, Trap};

/// One entry into a monitor. A thread lists them in the order in which it made them.
#[derive(Clone, Copy)]
pub(crate) struct HeldMonitor {
    pub object: Ref,
    /// Taken by calling a synchronized method, rather than by `monitorenter`.
    pub is_for_method: bool,
    pub frame: *mut u64,
}

impl HeldMonitor {
    #[inline(always)]
    fn new<const FOR_METHOD: bool>(object: Ref, at: Cursor) -> Self {
        Self { object, is_for_method: FOR_METHOD, frame: at.fp }
    }
}

pub(super) extern "C" fn enter<const FOR_METHOD: bool>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let Some(object) = Object::new(at.get(at.a())) else { return null_pointer(at, thread) };
    let count = thread.held.len();
    // SAFETY: The reference is current.
    if count == thread.held.capacity() || !unsafe { thread.try_lock_thin(object.raw()) } {
        return enter_slowly::<FOR_METHOD>(at, 0, thread);
    }
    // SAFETY: There is room, as tested above. `push` would bring in a call to grow the list.
    unsafe {
        thread.held.as_mut_ptr().add(count).write(HeldMonitor::new::<FOR_METHOD>(object.raw(), at));
        thread.held.set_len(count + 1);
    }
    go(at.skip(2), 0, thread)
}

/// The lock is inflated or taken. It stays inflated until the next collection, so that is worth a path with no detour.
#[inline(never)]
extern "C" fn enter_slowly<const FOR_METHOD: bool>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    #[inline(never)]
    fn take_soon<const FOR_METHOD: bool>(at: Cursor, thread: &mut Thread) -> bool {
        let raw = Object::known(at.get(at.a())).raw();
        // SAFETY: The reference is current.
        let is_taken =
            unsafe { thread.adopt(raw) }.is_some_and(|it| thread.monitor_try_enter(it) || thread.monitor_spin(it));
        thread.held.extend(is_taken.then(|| HeldMonitor::new::<FOR_METHOD>(raw, at)));
        is_taken
    }

    fn wait<const FOR_METHOD: bool>(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let object = Object::known(at.get(at.a())).local(thread);
        thread.runtime().contend(thread, object);
        if thread.top != at {
            return Ok(Resume::at(thread.top));
        }
        thread.held.push(HeldMonitor::new::<FOR_METHOD>(thread.obj(object).raw(), at));
        Ok(Resume::at(at.skip(2)))
    }

    if take_soon::<FOR_METHOD>(at, thread) { go(at.skip(2), 0, thread) } else { detour(at, wait::<FOR_METHOD>, thread) }
}

/// Releases the newest monitor and goes on, or else leaves the instruction to `slow`.
#[inline(always)]
fn release_newest(at: Cursor, newest: HeldMonitor, slow: Detour, thread: &mut Thread) -> u64 {
    #[inline(never)]
    #[expect(improper_ctypes_definitions, reason = "only Rust calls it; the convention keeps the call a jump")]
    extern "C" fn release_inflated(at: Cursor, slow: Detour, object: Ref, thread: &mut Thread) -> u64 {
        if !release(thread, object) {
            return detour(at, slow, thread);
        }
        thread.held.pop();
        go(at.skip(2), 0, thread)
    }

    // SAFETY: The collector keeps the list current.
    if !unsafe { thread.try_unlock_thin(newest.object) } {
        return release_inflated(at, slow, newest.object, thread);
    }
    thread.held.pop();
    go(at.skip(2), 0, thread)
}

pub(super) extern "C" fn exit(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn search(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let Some(object) = Object::new(at.get(at.a())) else { return thread.fail(Trap::NullPointer) };
        let newer = thread
            .held
            .iter()
            .rev()
            .take_while(|held| held.frame == at.fp)
            .position(|held| held.object == object.raw());
        match newer.map(|newer| thread.held.remove(thread.held.len() - 1 - newer)) {
            Some(held) if release(thread, held.object) => Ok(Resume::at(at.skip(2))),
            _ => thread.fail(Trap::IllegalMonitorState),
        }
    }

    if let Some(&newest) = thread.held.last()
        && newest.frame == at.fp
        && newest.object.0 == at.get(at.a()) as u32
    {
        return release_newest(at, newest, search, thread);
    }
    detour(at, search, thread)
}

/// Comes before each return of a method that has monitor instructions or, as `a` says, is synchronized.
pub(super) extern "C" fn leave_frame(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn release_all(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        if release_frame(thread, at) { Ok(Resume::at(at.skip(2))) } else { thread.fail(Trap::IllegalMonitorState) }
    }

    match thread.held.last().filter(|newest| newest.frame == at.fp) {
        Some(&newest) if newest.is_for_method => release_newest(at, newest, release_all, thread),
        None if at.a() == 0 => go(at.skip(2), 0, thread),
        _ => detour(at, release_all, thread),
    }
}

#[inline(never)]
fn release(thread: &Thread, object: Ref) -> bool {
    // SAFETY: The collector keeps the list current.
    unsafe { thread.adopt(object) }.is_some_and(|object| thread.monitor_exit(object).is_ok())
}

/// Releases every monitor that `frame` holds. Returns whether those were what a frame holds when it may end.
pub(crate) fn release_frame(thread: &mut Thread, frame: Cursor) -> bool {
    let mut is_balanced = true;
    let mut has_own = false;
    while let Some(held) = thread.held.pop_if(|held| held.frame == frame.fp) {
        is_balanced &= release(thread, held.object) && held.is_for_method;
        has_own |= held.is_for_method;
    }
    is_balanced && has_own == frame.code().method.is_synchronized()
}
