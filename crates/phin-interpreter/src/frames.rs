//! The one stack walker, behind the collector's roots, stack traces and caller checks.

use std::ops::Range;

use phin_classfile::Bci;
use phin_heap::{Mutator, Obj, OwnerCell, Ref, RootVisitor};

use crate::compiled::{CompiledFrame, Link};
use crate::execute::{Cursor, exit_address};
use crate::ir::Reg;
use crate::{Compiled, Machine, Method, Thread};

/// One active method, whether or not it was inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The method.
    pub method: Method,
    /// The instruction that it is at; zero for a native method.
    pub bci: Bci,
}

impl Frame {
    /// The cell of an object that keeps the method from being freed.
    pub fn keeper(self) -> OwnerCell {
        self.method.edition().attachment().keeper()
    }
}

/// A frame of the slot stack.
#[derive(Clone, Copy)]
pub(crate) struct SlotFrame {
    /// Within the instruction that it is at.
    pub at: Cursor,
    /// It waits for a Java callee, rather than for Rust code.
    is_calling: bool,
}

impl SlotFrame {
    fn top(at: Cursor) -> Option<Self> {
        (at != Cursor::NOWHERE).then_some(Self { at, is_calling: false })
    }

    /// The frame that called it, unless Rust did.
    #[inline]
    fn caller(self) -> Option<Self> {
        let caller = self.at.caller();
        (caller.ip != exit_address()).then(|| Self { at: caller.in_call(), is_calling: true })
    }

    pub fn roots(self, machine: &Machine) -> &'static [Reg] {
        let code = self.at.code();
        code.roots(machine, code.site_at(self.at.ip), self.is_calling)
    }

    pub fn frame(self) -> Frame {
        Frame { method: self.at.code().method, bci: self.at.code().bci_at(self.at.ip) }
    }
}

/// The frames of the slot stack from `top` out to the one that Rust called, bridges included.
pub(crate) fn segment(top: Cursor) -> impl Iterator<Item = SlotFrame> {
    std::iter::successors(SlotFrame::top(top), |frame| frame.caller())
}

/// A frame as one of the two stacks holds it.
#[derive(Clone, Copy)]
pub(crate) enum StackFrame {
    Interpreted(SlotFrame),
    Compiled(CompiledFrame),
}

impl StackFrame {
    /// How many methods it holds.
    pub fn method_count(self) -> usize {
        if let Self::Compiled(frame) = self { frame.states().count() } else { 1 }
    }

    /// The method that owns the frame.
    fn method(self) -> Method {
        match self {
            Self::Interpreted(frame) => frame.at.code().method,
            Self::Compiled(frame) => frame.code.request.method,
        }
    }

    /// Lets `visit` see and change each reference in the frame.
    fn visit_roots(self, machine: &Machine, mut visit: impl FnMut(&mut u32)) {
        match self {
            Self::Compiled(frame) => frame.visit_roots(visit),
            Self::Interpreted(frame) => {
                for reg in frame.roots(machine) {
                    // SAFETY: The register is in the frame, and a reference is its low half, which comes first.
                    visit(unsafe { &mut *frame.at.fp.add(reg.0.into()).cast() });
                }
            }
        }
    }
}

/// The frames of both stacks, innermost first. Exceptions and caller checks are frequent enough to need a plain loop.
pub(crate) struct StackFrames<'t> {
    thread: &'t Thread,
    /// The native depths that are still to come.
    depths: Range<usize>,
    next: Option<SlotFrame>,
    /// Within a bridge: the link of the next compiled frame's call, and the one at which they end.
    links: Option<(Link, Link)>,
}

impl Iterator for StackFrames<'_> {
    type Item = StackFrame;

    #[inline]
    fn next(&mut self) -> Option<StackFrame> {
        loop {
            if let Some((link, boundary)) = self.links.filter(|(link, boundary)| link != boundary) {
                let frame = self.thread.frame_behind(link);
                self.links = Some((frame.own_link(), boundary));
                return Some(StackFrame::Compiled(frame));
            }
            let Some(frame) = self.next else {
                let depth = self.depths.next_back()?;
                self.next = SlotFrame::top(self.thread.callers.get(depth).copied().unwrap_or(self.thread.top));
                continue;
            };
            self.next = frame.caller();
            if !frame.at.is_bridge() {
                return Some(StackFrame::Interpreted(frame));
            }
            self.links = Some((frame.at.anchor(), frame.at.boundary()));
        }
    }
}

struct Frames<'t> {
    stack: StackFrames<'t>,
    /// The next state of the compiled frame that is under way.
    inlined: Option<(&'static Compiled, u16)>,
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        let (code, state) = match self.inlined {
            Some(inlined) => inlined,
            None => match self.stack.next()? {
                StackFrame::Interpreted(frame) => return Some(frame.frame()),
                StackFrame::Compiled(frame) => (frame.code, frame.stop.state),
            },
        };
        let state = code.state(state);
        self.inlined = state.caller.map(|caller| (code, caller));
        Some(Frame { method: state.method, bci: state.bci.into() })
    }
}

impl Thread {
    /// The frame that holds the method at `position` in [`frames`](Self::frames), and that method's place among its own.
    pub(crate) fn frame_holding(&self, position: usize) -> Option<(StackFrame, usize)> {
        let mut start = 0;
        self.stack_frames().find_map(|frame| {
            let own = start..start + frame.method_count();
            start = own.end;
            own.contains(&position).then(|| (frame, position - own.start))
        })
    }

    fn stack_frames(&self) -> impl Iterator<Item = StackFrame> {
        self.stack_frames_at(0..self.native_depth() + 1)
    }

    pub(crate) fn stack_frames_at(&self, depths: Range<usize>) -> StackFrames<'_> {
        StackFrames { thread: self, depths, next: None, links: None }
    }

    /// The part of [`frames`](Self::frames) that runs at these [native depths](Self::native_depth).
    pub fn frames_at(&self, depths: Range<usize>) -> impl Iterator<Item = Frame> {
        Frames { stack: self.stack_frames_at(depths), inlined: None }
    }

    /// The active methods, innermost first. Another thread's may be walked while it is stopped.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.frames_at(0..self.native_depth() + 1)
    }

    /// Whether the thread may be in the middle of compiled code, which keeps its innermost frames where no walk finds
    /// them. That can be so only for a signal handler.
    pub fn may_be_in_compiled_code(&self) -> bool {
        self.bridge != Cursor::NOWHERE && self.top == self.bridge
    }

    /// An argument of the method at `position` in [`frames`](Self::frames), if it is a reference that the method has not
    /// overwritten, and the method is interpreted. A receiver is argument zero.
    pub fn reference_argument(&self, position: usize, index: u16) -> Option<Obj<'_>> {
        self.reference_argument_for(self, position, index)
    }

    /// As [`reference_argument`](Self::reference_argument), for the `observer` that has stopped this thread.
    pub fn reference_argument_for<'o>(&self, observer: &'o Mutator, position: usize, index: u16) -> Option<Obj<'o>> {
        let Some((StackFrame::Interpreted(frame), _)) = self.frame_holding(position) else { return None };
        let is_there = frame.roots(self.machine()).contains(&Reg(index));
        // SAFETY: A root is current.
        is_there.then(|| unsafe { observer.adopt(Ref(frame.at.get(index) as u32)) })?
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
            match frame {
                StackFrame::Interpreted(frame) => {
                    let own = std::iter::from_fn(|| held.next_if(|monitor| monitor.frame == frame.at.fp));
                    locked.extend(own.map(|monitor| (monitor.object, depth)));
                    depth += 1;
                }
                StackFrame::Compiled(frame) => {
                    for state in frame.states() {
                        let own = frame.values(state)[2].iter().rev().filter_map(|&(_, source)| frame.read(source));
                        locked.extend(own.map(|bits| (Ref(bits as u32), depth)));
                        depth += 1;
                    }
                }
            }
        }
        // SAFETY: The collector keeps them current.
        locked.into_iter().filter_map(|(object, depth)| Some((unsafe { observer.adopt(object) }?, depth))).collect()
    }

    /// The references that each frame holds, with the method that owns the frame. `observer` is as for
    /// [`locked_objects`](Self::locked_objects).
    pub fn frame_references<'a>(&self, observer: &'a Mutator) -> impl Iterator<Item = (Method, Obj<'a>)> {
        self.stack_frames().flat_map(move |frame| {
            let mut objects = Vec::new();
            // SAFETY: A root is current.
            frame.visit_roots(self.machine(), |&mut root| objects.extend(unsafe { observer.adopt(Ref(root)) }));
            objects.into_iter().map(move |object| (frame.method(), object))
        })
    }

    /// Reports the thread's roots, as [`Host::scan_thread`](phin_heap::Host::scan_thread) must.
    ///
    /// # Safety
    /// `client` is that of an attached `Thread`, which is stopped or is the caller.
    pub unsafe fn scan(client: *mut (), visitor: &mut dyn RootVisitor) {
        // SAFETY: That is the contract above, and one worker at a time scans a thread.
        let thread = unsafe { &mut *client.cast::<Self>() };
        for frame in thread.stack_frames() {
            visitor.owner(frame.method().edition().attachment().owner());
            frame.visit_roots(thread.machine(), |root| visitor.slot(root));
        }
        visitor.slot(&mut thread.pending.get_mut().0);
        visitor.slot(&mut thread.asynchronous.get_mut().0);
        thread.debugging.get_mut().visit_roots(|root| visitor.slot(root));
        thread.held.iter_mut().for_each(|held| visitor.slot(&mut held.object.0));
    }
}
