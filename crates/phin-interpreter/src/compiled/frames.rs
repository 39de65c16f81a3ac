//! Compiled frames: finding them, reading their slots, and unwinding them.

use std::sync::atomic::Ordering::Relaxed;

use phin_heap::{REFERENCE_SHIFT, Ref};

use super::bridge::Return;
use super::deoptimize::Resumed;
use super::{Compiled, FrameState, Source, Stop, x86_64};
use crate::Thread;
use crate::frames::StackFrame;

/// The two words that a call leaves on the native stack: the caller's frame pointer, which is the address of the
/// caller's own link, and the address to return to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Link(pub *mut [usize; 2]);

impl Link {
    fn words(self) -> [usize; 2] {
        // SAFETY: A link is used only while its call is under way, by its own thread or while that is stopped.
        unsafe { *self.0 }
    }

    pub(super) fn outer(self) -> Self {
        Self(self.words()[0] as *mut _)
    }

    fn set_return_address(self, address: usize) {
        // SAFETY: As for `words`.
        unsafe { (*self.0)[1] = address }
    }

    /// Whether the caller's code has been invalidated since the call.
    pub fn is_diverted(self) -> bool {
        self.words()[1] == x86_64::invalidated as *const () as usize
    }
}

/// A frame of compiled code that waits for a call.
#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame {
    /// That of the call that it waits for.
    pub link: Link,
    pub code: &'static Compiled,
    pub stop: &'static Stop,
}

/// The reference to the object at `address`.
#[inline]
pub(super) fn compress(address: u64) -> Ref {
    Ref((address >> REFERENCE_SHIFT) as u32)
}

impl CompiledFrame {
    /// That of the call that made this frame.
    pub fn own_link(self) -> Link {
        self.link.outer()
    }

    fn slot(self, index: u16) -> *mut u64 {
        let first = self.own_link().0.wrapping_byte_offset(self.code.tables.first_slot as isize);
        first.cast::<u64>().wrapping_add(index.into())
    }

    /// The states of its methods, innermost first.
    pub fn states(self) -> impl Iterator<Item = &'static FrameState> {
        let innermost = self.code.state(self.stop.state);
        std::iter::successors(Some(innermost), move |state| state.caller.map(|caller| self.code.state(caller)))
    }

    /// The local variables, the operand stack and the locked objects of one of its methods.
    pub fn values(self, state: &FrameState) -> [&'static [(u16, Source)]; 3] {
        let values = &self.code.tables.values[state.values.start as usize..state.values.end as usize];
        let (locals, rest) = values.split_at(state.locals.into());
        let (stack, monitors) = rest.split_at(rest.len() - usize::from(state.monitors));
        [locals, stack, monitors]
    }

    /// A value as an interpreted frame holds it, unless it is a virtual object.
    pub fn read(self, source: Source) -> Option<u64> {
        // SAFETY: The frame is waiting, and its stop names only slots that have been written.
        let slot = |index| unsafe { *self.slot(index) };
        match source {
            Source::Slot(index) => Some(slot(index)),
            Source::Reference(index) => Some(compress(slot(index)).0.into()),
            Source::Constant(index) => Some(self.code.tables.constants[usize::from(index)]),
            Source::Object(index) => Some(self.code.tables.objects[usize::from(index)].get().0.into()),
            Source::Virtual(_) => None,
        }
    }

    /// Lets `visit` see and change each reference in the frame.
    pub fn visit_roots(self, mut visit: impl FnMut(&mut u32)) {
        for &index in &self.code.tables.roots[self.stop.roots.start as usize..self.stop.roots.end as usize] {
            // SAFETY: As for `read`, and only the collector changes a reference, with the thread stopped.
            let slot = unsafe { &mut *self.slot(index) };
            let (before, mut reference) = (compress(*slot), compress(*slot));
            visit(&mut reference.0);
            if reference != before {
                *slot = reference.address() as u64;
            }
        }
    }
}

impl Thread {
    /// The compiled frame that made the call with this link.
    pub(crate) fn frame_behind(&self, link: Link) -> CompiledFrame {
        let original =
            || self.diverted.lock().iter().rev().find(|diverted| diverted.0 == link.0 as usize).map(|it| it.1);
        let address = if link.is_diverted() { original() } else { Some(link.words()[1]) };
        let address = address.expect("a diverted return address is listed");
        // SAFETY: The frame is waiting to return there.
        let code = unsafe { self.machine().code_memory.get().expect("code has been compiled").code_at(address) };
        CompiledFrame { link, code, stop: code.stop_at(address) }
    }

    /// All of the thread's compiled frames.
    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame> {
        let frames = self.stack_frames_at(0..self.native_depth() + 1);
        frames.filter_map(|frame| if let StackFrame::Compiled(frame) = frame { Some(frame) } else { None })
    }

    /// Makes a frame go on in the interpreter when its call returns. The thread is stopped, or is the caller.
    pub(crate) fn divert_return(&self, frame: CompiledFrame) {
        if !frame.link.is_diverted() {
            self.diverted.lock().push((frame.link.0 as usize, frame.link.words()[1]));
            frame.link.set_return_address(x86_64::invalidated as *const () as usize);
        }
    }

    /// Counts a call out of compiled code towards the [exit period](crate::Machine::set_exit_period).
    #[inline]
    pub(super) fn exit_chance(&self) {
        if let Some(period) = self.machine().exit_period()
            && self.machine().exit_chances.fetch_add(1, Relaxed).is_multiple_of(period)
        {
            self.divert_all_returns();
        }
    }

    /// Makes each of the thread's compiled frames go on in the interpreter when its call returns.
    #[cold]
    pub(crate) fn divert_all_returns(&self) {
        self.compiled_frames().collect::<Vec<_>>().into_iter().for_each(|frame| self.divert_return(frame));
    }

    /// Drops the compiled frames that were called after `link`'s call was made.
    pub(super) fn pop_to(&mut self, link: Link) {
        self.bridge.set_anchor(link);
        self.diverted.get_mut().retain(|diverted| diverted.0 >= link.0 as usize);
        self.debugging.get_mut().drop_writes_below(link);
    }

    /// Throws the pending exception from the call with this link.
    pub(super) fn unwind(&mut self, mut link: Link) -> Return {
        while link != self.bridge.boundary() {
            let frame = self.frame_behind(link);
            if frame.stop.landing != 0 && !link.is_diverted() {
                link.set_return_address(frame.code.entry() + frame.stop.landing as usize);
                break;
            }
            if (frame.stop.must_unwind || self.is_unwinding_watched(link))
                && let Ok(returned) = self.deoptimize(frame, Resumed::Throwing)
            {
                return returned;
            }
            link = frame.own_link();
            self.pop_to(link);
        }
        Return { value: 0, link }
    }
}
