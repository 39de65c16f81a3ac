//! The one stack walker, behind the collector's roots, stack traces and caller checks.

use std::ops::Range;

use phin_classfile::Bci;
use phin_heap::{Mutator, Obj, RootVisitor};

use crate::code::SiteIndex;
use crate::execute::{Cursor, exit_address};
use crate::ir::Reg;
use crate::{Machine, Method, Thread};

/// One active method, whether or not it was inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The method.
    pub method: Method,
    /// The instruction that it is at; zero for a native method.
    pub bci: Bci,
}

/// A frame as the stack holds it.
#[derive(Clone, Copy)]
pub(crate) struct StackFrame {
    /// Within the instruction that it is at.
    pub at: Cursor,
    /// It waits for a Java callee, rather than for Rust code.
    is_calling: bool,
}

impl StackFrame {
    fn site(self) -> SiteIndex {
        self.at.code().site_at(self.at.ip)
    }

    pub fn roots(self, machine: &Machine) -> &'static [Reg] {
        self.at.code().roots(machine, self.site(), self.is_calling)
    }

    pub fn frames(self) -> impl Iterator<Item = Frame> {
        self.at.code().positions(self.site()).map(|(method, bci)| Frame { method, bci })
    }
}

/// The frames from `top` out to the one that Rust called.
pub(crate) fn segment(top: Cursor) -> impl Iterator<Item = StackFrame> {
    let first = (top != Cursor::NOWHERE).then_some(StackFrame { at: top, is_calling: false });
    std::iter::successors(first, |frame| {
        let caller = frame.at.caller();
        (caller.ip != exit_address()).then(|| StackFrame { at: caller.jump(-8), is_calling: true })
    })
}

impl Thread {
    fn stack_frames(&self) -> impl Iterator<Item = StackFrame> {
        self.stack_frames_at(0..self.native_depth() + 1)
    }

    pub(crate) fn stack_frames_at(&self, depths: Range<usize>) -> impl Iterator<Item = StackFrame> {
        depths.rev().map(|depth| self.callers.get(depth).copied().unwrap_or(self.top)).flat_map(segment)
    }

    /// The part of [`frames`](Self::frames) that runs at these [native depths](Self::native_depth).
    pub fn frames_at(&self, depths: Range<usize>) -> impl Iterator<Item = Frame> {
        self.stack_frames_at(depths).flat_map(StackFrame::frames)
    }

    /// The active methods, innermost first. Another thread's may be walked while it is stopped.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.stack_frames().flat_map(StackFrame::frames)
    }

    /// An argument of the method at `position` in [`frames`](Self::frames), if it is a reference that the method has not
    /// overwritten, and the method was not inlined. A receiver is argument zero.
    pub fn reference_argument(&self, position: usize, index: u16) -> Option<Obj<'_>> {
        self.reference_argument_for(self, position, index)
    }

    /// As [`reference_argument`](Self::reference_argument), for the `observer` that has stopped this thread.
    pub fn reference_argument_for<'o>(&self, observer: &'o Mutator, position: usize, index: u16) -> Option<Obj<'o>> {
        let mut depth = 0;
        let frame = self.stack_frames().find(|frame| {
            depth += frame.frames().count();
            depth > position
        })?;
        let is_there = depth == position + 1 && frame.roots(self.machine()).contains(&Reg(index));
        // SAFETY: A root is current.
        is_there.then(|| unsafe { observer.adopt(phin_heap::Ref(frame.at.get(index) as u32)) })?
    }

    /// The number of calls from Rust into Java that are under way.
    pub fn native_depth(&self) -> usize {
        self.callers.len()
    }

    /// The objects that its frames have locked, innermost first, each with the position in [`frames`](Self::frames) of
    /// the one that holds it. `observer` is this thread, or the one that has stopped it.
    pub fn locked_objects<'a>(&self, observer: &'a Mutator) -> Vec<(Obj<'a>, usize)> {
        let mut held = self.held.iter().rev().peekable();
        let (mut locked, mut depth) = (Vec::new(), 0);
        for frame in self.stack_frames() {
            depth += frame.frames().count();
            while let Some(monitor) = held.next_if(|monitor| monitor.frame == frame.at.fp) {
                // SAFETY: The collector keeps the list current.
                locked.extend(unsafe { observer.adopt(monitor.object) }.map(|object| (object, depth - 1)));
            }
        }
        locked
    }

    /// The references that each frame holds, with the method that owns the frame. `observer` is as for
    /// [`locked_objects`](Self::locked_objects).
    pub fn frame_references<'a>(&self, observer: &'a Mutator) -> impl Iterator<Item = (Method, Obj<'a>)> {
        self.stack_frames().flat_map(move |frame| {
            // SAFETY: A root is current.
            let object = move |reg: &Reg| unsafe { observer.adopt(phin_heap::Ref(frame.at.get(reg.0) as u32)) };
            frame.roots(self.machine()).iter().filter_map(object).map(move |object| (frame.at.code().method(), object))
        })
    }

    /// Reports the thread's roots, as [`Host::scan_thread`](phin_heap::Host::scan_thread) must.
    ///
    /// # Safety
    /// `client` is that of an attached `Thread`, which is stopped or is the caller.
    pub unsafe fn scan(client: *mut (), visitor: &mut dyn RootVisitor) {
        // SAFETY: The caller's.
        let thread = unsafe { &mut *client.cast::<Self>() };
        for frame in thread.stack_frames() {
            visitor.owner(frame.at.code().method().holder().attachment().shape().owner());
            for reg in frame.roots(thread.machine()) {
                // SAFETY: The register is in the frame, and a reference is its low half, which comes first.
                visitor.slot(unsafe { &mut *frame.at.fp.add(reg.0.into()).cast() });
            }
        }
        visitor.slot(&mut thread.pending.get_mut().0);
        visitor.slot(&mut thread.asynchronous.get_mut().0);
        thread.held.iter_mut().for_each(|held| visitor.slot(&mut held.object.0));
    }
}
