//! What a debugger hears of running code.
//!
//! A machine is made debuggable before it runs anything. Each method is then translated with a *probe* at its entry,
//! before each bytecode instruction and at each return. A probe reports if it is *marked*, or if the thread has an
//! [`Interest`] in it. Compiled code has no probes: a marked method is not compiled, and a thread that must be watched
//! leaves compiled code without taking it from the others.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `variables` | Reading and writing local variables, in frames of both kinds |
//! | `orders` | Popping a frame, and returning from one early |

mod orders;
mod variables;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use phin_classfile::Bci;
use phin_classfile::instruction::Kind;
use phin_heap::{Local, Pointer, Ref};

pub use self::variables::VariableError;
pub(crate) use self::variables::register_of;
use crate::compiled::Link;
use crate::execute::{Cursor, Resume};
use crate::frames::StackFrame;
use crate::{JavaResult, Machine, Method, Request, Thread, Value, tiering};

/// Hears of what threads do. A method that takes the thread mutably may run Java code, and is called with the frame that
/// it concerns on top and no exception pending.
pub trait Debugger: Sync {
    /// The instructions of `method` that every thread is to report. It must not reach a safepoint.
    fn marks(&self, method: Method) -> Vec<Bci>;

    /// A method has been entered.
    fn entered(&self, thread: &mut Thread);

    /// An instruction is about to run, which is marked or else is a step. A failure is thrown by that instruction.
    fn reached(&self, thread: &mut Thread, is_step: bool) -> JavaResult<()>;

    /// A method is about to return `result`, or to be left by an exception.
    fn leaving(&self, thread: &mut Thread, result: Option<Value>);

    /// Whether the top frame is one that [`Interest::SOME_EXITS`] is for.
    fn awaits_exit(&self, thread: &Thread) -> bool;

    /// An exception has been thrown, and no handler has been sought yet.
    fn thrown(&self, thread: &mut Thread, exception: Local);

    /// The exception handler at `handler` is about to run.
    fn caught(&self, thread: &mut Thread, exception: Local, handler: Bci);
}

bitflags::bitflags! {
    /// What is wanted of one thread.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Interest: u8 {
        /// Every instruction.
        const STEPS = 1;
        /// Every entry of a method.
        const ENTRIES = 2;
        /// Every exit from one.
        const EXITS = 4;
        /// The exits from the frames that [`Debugger::awaits_exit`] names. Other frames may run compiled code.
        const SOME_EXITS = 8;
        /// Exceptions, as they are thrown and caught.
        const EXCEPTIONS = 16;
    }
}

impl Interest {
    /// A debugger has left an order for the top frame.
    pub(crate) const ORDERED: Self = Self::from_bits_retain(64);
    /// The runtime wants to [attend](crate::Runtime::attend) to the thread.
    pub(crate) const ATTENTION: Self = Self::from_bits_retain(128);
    pub(crate) const ANY_EXITS: Self = Self::EXITS.union(Self::SOME_EXITS);
    /// With any of these, the thread runs no compiled code.
    pub(crate) const INTERPRETED: Self = Self::STEPS.union(Self::ENTRIES).union(Self::EXITS).union(Self::ORDERED);
}

/// A value that is kept for a frame, and that the collector keeps current.
#[derive(Clone, Copy)]
struct Kept {
    kind: Option<Kind>,
    bits: u64,
}

impl Kept {
    fn new(value: Value) -> Self {
        Self { kind: value.kind(), bits: value.to_bits() }
    }

    fn get(self, observer: &Thread) -> Value {
        // SAFETY: `Debugging::visit_roots` has kept a reference current.
        unsafe { Value::from_bits(observer, self.kind, self.bits) }
    }
}

/// What a thread keeps for a debugger.
#[derive(Default)]
pub(crate) struct Debugging {
    /// The exception that has been reported as thrown, and not as caught.
    reported: Ref,
    writes: Vec<variables::Write>,
    order: Option<orders::Order>,
    /// The arguments of a popped frame, while its compiled caller is being taken over.
    popped: Option<Vec<Option<Kept>>>,
}

impl Debugging {
    pub fn visit_roots(&mut self, mut visit: impl FnMut(&mut u32)) {
        visit(&mut self.reported.0);
        let written = self.writes.iter_mut().map(|write| &mut write.value);
        let result = self.order.as_mut().and_then(|order| order.result.as_mut());
        let kept = written.chain(result).chain(self.popped.iter_mut().flatten().flatten());
        for value in kept.filter(|value| value.kind == Some(Kind::Reference)) {
            let mut reference = value.bits as u32;
            visit(&mut reference);
            value.bits = reference.into();
        }
    }

    /// The compiled frames that were called after `link`'s call was made are gone.
    #[inline]
    pub fn drop_writes_below(&mut self, link: Link) {
        self.writes.retain(|write| write.link.0 >= link.0);
    }
}

impl Machine {
    /// Makes the machine debuggable, unless it is. No method may have been translated.
    pub fn set_debugger(&self, debugger: &'static dyn Debugger) {
        self.debugger.get_or_init(|| debugger);
    }

    /// Whether it has a debugger. Compiled code must then keep every local variable and every object, and must leave
    /// exceptions to the interpreter.
    #[inline]
    pub fn is_debuggable(&self) -> bool {
        self.debugger().is_some()
    }

    #[inline]
    pub(crate) fn debugger(&self) -> Option<&'static dyn Debugger> {
        self.debugger.get().copied()
    }
}

impl Thread {
    pub(crate) fn debugger(&self) -> &'static dyn Debugger {
        self.machine().debugger().expect("only a debuggable machine has probes")
    }

    #[inline(always)]
    pub(crate) fn interest(&self) -> Interest {
        Interest::from_bits_retain(self.interest.load(Relaxed))
    }

    /// Says what the debugger wants of this thread, which is the caller or is stopped.
    pub fn set_interest(&self, interest: Interest) {
        if !self.machine().is_debuggable() {
            return;
        }
        let replace = |bits: u8| Some(bits & !Interest::all().bits() | (interest & Interest::all()).bits());
        _ = self.interest.fetch_update(SeqCst, SeqCst, replace);
        if interest.intersects(Interest::INTERPRETED) {
            self.divert_all_returns();
        }
    }

    /// Makes the method at `position` in [`frames`](Self::frames) go on in the interpreter, so that its exit is seen. The
    /// thread is the caller, or is stopped.
    pub fn interpret_frame(&self, position: usize) {
        if let Some((StackFrame::Compiled(frame), _)) = self.frame_holding(position) {
            self.divert_return(frame);
        }
    }

    /// Whether the top frame must stay out of compiled code.
    #[inline]
    pub(crate) fn must_interpret(&self) -> bool {
        self.interest().intersects(Interest::INTERPRETED)
            || self.interest().contains(Interest::SOME_EXITS) && self.debugger().awaits_exit(self)
    }

    /// Asks the debugger for the [marks](Debugger::marks) of the methods that `choose` gives, once the world is stopped.
    /// Compiled code that has a marked method in it is thrown away.
    pub fn update_marks(&mut self, choose: impl FnOnce() -> Vec<Method>) {
        let Some(debugger) = self.machine().debugger() else { return };
        let mut has_new_marks = false;
        self.stop_the_world(|_| {
            for method in choose() {
                let Some(code) = method.attachment().if_active().and_then(|it| it.code.get()) else { continue };
                let was_marked = method.attachment().is_marked();
                code.mark(&debugger.marks(method));
                match (was_marked, method.attachment().is_marked()) {
                    (false, true) => has_new_marks = true,
                    // The compiler may have refused it for its marks.
                    (true, false) => {
                        tiering::forget(Request { method, loop_header: None, monitors: 0, version: 0, rank: 0 })
                    }
                    _ => {}
                }
            }
        });
        if has_new_marks {
            self.discard_compiled_code(|code| code.tables.methods.iter().any(|it| it.attachment().is_marked()));
        }
    }

    pub(crate) fn report_exit(&mut self, result: Option<Value>) {
        if self.interest().intersects(Interest::ANY_EXITS) {
            self.debugger().leaving(self, result);
        }
    }

    fn is_throw_unreported(&self) -> bool {
        self.interest().contains(Interest::EXCEPTIONS) && self.debugging.lock().reported != self.pending.get()
    }

    /// Whether the compiled frame that made the call with this link must be interpreted for an exception to pass it.
    #[inline]
    pub(crate) fn is_unwinding_watched(&self, link: Link) -> bool {
        self.machine().is_debuggable() && (link.is_diverted() || self.is_throw_unreported())
    }

    /// Runs `report` with the pending exception set aside. From then on that counts as reported.
    fn with_exception_aside(&mut self, report: impl FnOnce(&mut Self, Local)) {
        let mark = self.mark();
        let exception = self.take_exception().expect("an exception is being thrown");
        report(self, exception);
        self.throw(exception);
        self.debugging.get_mut().reported = exception.raw();
        self.release(mark);
    }

    /// Tells of the pending exception if it is new. Returns where to go on instead, if the debugger has ordered that.
    pub(crate) fn report_throw(&mut self) -> Option<Resume> {
        if self.is_throw_unreported() && !self.has_order() {
            self.with_exception_aside(|thread, exception| thread.debugger().thrown(thread, exception));
        }
        self.obey()
    }

    /// As [`report_throw`](Self::report_throw), for a top frame that has no handler.
    pub(crate) fn report_unwinding(&mut self) -> Option<Resume> {
        if self.interest().intersects(Interest::ANY_EXITS) {
            self.with_exception_aside(|thread, _| thread.report_exit(None));
        }
        self.obey()
    }

    pub(crate) fn report_catch(&mut self, landing: Cursor) {
        let code = landing.code();
        let handler = code.landings.iter().find(|&&(_, offset)| code.at(offset) == landing.ip);
        if let Some(&(handler, _)) = handler.filter(|_| self.interest().contains(Interest::EXCEPTIONS)) {
            self.with_exception_aside(|thread, exception| thread.debugger().caught(thread, exception, handler));
        }
        self.debugging.get_mut().reported = Ref::NULL;
    }
}
