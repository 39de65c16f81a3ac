//! Orders that a debugger leaves for the top frame of a stopped thread, and that the thread obeys at its next probe.

use std::sync::atomic::Ordering::SeqCst;

use phin_classfile::instruction::Kind;

use super::{Interest, Kept};
use crate::attachments::bytecode;
use crate::execute::{Resume, is_exit, release_frame, return_from};
use crate::frames::segment;
use crate::ir::Reg;
use crate::{Thread, Value, argument_kinds, call_type};

#[derive(Clone, Copy)]
pub(super) struct Order {
    native_depth: usize,
    /// The number of frames up to the one that it is for.
    height: usize,
    /// What the frame is to return. Without that, it is to be popped.
    pub result: Option<Kept>,
}

impl Thread {
    /// Has the top frame dropped, and its caller make the call again with the arguments as they are now. Returns false if
    /// either is native, or if no bytecode has made the call. The thread is the caller, or is stopped.
    pub fn order_pop(&self) -> bool {
        let depth = self.native_depth();
        self.frames_at(depth..depth + 1).nth(1).is_some() && self.leave_order(None)
    }

    /// Has the top frame release its monitors and return `result`. Returns false if it is native.
    ///
    /// # Safety
    /// The thread is the caller or is stopped, and the method may return that value.
    pub unsafe fn order_return(&self, result: Value) -> bool {
        self.leave_order(Some(Kept::new(result)))
    }

    fn leave_order(&self, result: Option<Kept>) -> bool {
        let native_depth = self.native_depth();
        let top = self.frames_at(native_depth..native_depth + 1).next();
        let has_probes = |method| !self.machine().substitute(method).is_native && bytecode(method).is_some();
        let is_possible = self.machine().is_debuggable() && top.is_some_and(|top| has_probes(top.method));
        if is_possible {
            self.debugging.lock().order = Some(Order { native_depth, height: self.frames().count(), result });
            self.interest.fetch_or(Interest::ORDERED.bits(), SeqCst);
            self.divert_all_returns();
        }
        is_possible
    }

    /// Whether there is an order to obey now. Java code that the VM or an agent calls meanwhile runs as usual.
    pub fn has_order(&self) -> bool {
        self.interest().contains(Interest::ORDERED)
            && self.debugging.lock().order.is_some_and(|order| order.native_depth == self.native_depth())
    }

    /// Carries out any order, in place of a pending exception, and says where to go on.
    pub(crate) fn obey(&mut self) -> Option<Resume> {
        let order = self.has_order().then(|| self.debugging.get_mut().order).flatten()?;
        self.pending.take();
        self.debugging.get_mut().reported = phin_heap::Ref::NULL;
        // A thread that was stopped in the middle of a call has gone on to make it.
        if self.frames().count() > order.height {
            return Some(self.pop_top_frame());
        }
        self.debugging.get_mut().order = None;
        self.interest.fetch_and(!Interest::ORDERED.bits(), SeqCst);
        let Some(result) = order.result else { return Some(self.pop_top_frame()) };
        let (frame, mark) = (self.top, self.mark());
        let result = result.get(self);
        release_frame(self, frame);
        self.report_exit(Some(result));
        let resume = return_from(frame, result.to_bits());
        self.release(mark);
        Some(resume)
    }

    fn pop_top_frame(&mut self) -> Resume {
        let top = segment(self.top).next().expect("a frame is running");
        let (frame, roots) = (top.at, top.roots(self.machine()));
        let argument = |(register, kind): (u16, Kind)| {
            let has_its_kind = roots.contains(&Reg(register)) == (kind == Kind::Reference);
            has_its_kind.then(|| Kept { kind: Some(kind), bits: frame.get(register) })
        };
        self.debugging.get_mut().popped = Some((0..).zip(argument_kinds(frame.code().method)).map(argument).collect());
        release_frame(self, frame);
        let caller = frame.caller();
        if is_exit(caller.ip) {
            // The caller is compiled, and has been diverted.
            return Resume::at(caller);
        }
        self.top = caller.in_call();
        self.repeat_popped_call().expect("the arguments have just been kept")
    }

    /// If the callee of the top frame has been popped, goes back to just before the call.
    pub(crate) fn repeat_popped_call(&mut self) -> Option<Resume> {
        let arguments = self.debugging.get_mut().popped.take()?;
        let (code, (registers, probe)) = (self.top.code(), self.operands());
        let call = bytecode(code.method).and_then(|it| it.instruction_at(code.bci_at(probe.ip)).ok());
        let (count, _) = call_type(code.method, call.expect("a probe has an instruction").instruction);
        for (register, argument) in registers[registers.len() - count..].iter().zip(arguments) {
            argument.into_iter().for_each(|argument| probe.set(register.0, argument.bits));
        }
        Some(Resume::at(probe))
    }
}
