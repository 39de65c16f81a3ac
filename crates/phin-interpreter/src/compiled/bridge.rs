//! Calls between interpreted and compiled code.
//!
//! When the interpreter enters compiled code, its frame becomes a *bridge*, which stands for all the compiled frames
//! that follow. Interpreted frames that those call come after it, so one walk of the slot stack finds everything.

use phin_classfile::instruction::Kind;
use phin_heap::Ref;

use super::frames::compress;
use super::{ARGUMENT_REGISTERS, Compiled, Link, x86_64};
use crate::code::Word;
use crate::execute::{self, Cursor, FRAME_HEADER, Resume, exit_address, exit_to_compiled_address, return_from};
use crate::{Arguments, Intrinsic, JavaResult, Method, Thread, Trap};

/// The link of the innermost compiled frame's call. It is valid whenever the thread is outside compiled code.
pub(super) const ANCHOR: u16 = 0;
/// The link of the call that made the outermost compiled frame.
const BOUNDARY: u16 = 1;
const OUTER_BRIDGE: u16 = 2;
/// The last register takes the result of an interpreted callee, which nothing reads.
pub(crate) const BRIDGE_REGISTERS: usize = 4;

/// Stands where a frame has the entry of its code.
static MARKER: Word = Word::new(0);

/// How a stub goes back into compiled code: by returning `value` from the call with this link.
#[repr(C)]
pub(super) struct Return {
    pub value: u64,
    pub link: Link,
}

impl Cursor {
    #[inline]
    pub fn is_bridge(self) -> bool {
        std::ptr::eq(self.header()[0], &MARKER)
    }

    pub fn anchor(self) -> Link {
        Link(self.get(ANCHOR) as *mut _)
    }

    pub(super) fn set_anchor(self, link: Link) {
        self.set(ANCHOR, link.0 as u64);
    }

    pub fn boundary(self) -> Link {
        Link(self.get(BOUNDARY) as *mut _)
    }

    pub(super) fn outer_bridge(self) -> Option<Self> {
        Some(Self { fp: self.get(OUTER_BRIDGE) as *mut u64, ..self }).filter(|outer| !outer.fp.is_null())
    }

    /// Where the frame of an interpreted callee starts.
    pub(super) fn past_bridge(self) -> *mut u64 {
        self.fp.wrapping_add(BRIDGE_REGISTERS + FRAME_HEADER)
    }
}

/// A value of an interpreted frame, as compiled code has it.
#[inline]
fn widen(bits: u64, is_reference: bool) -> u64 {
    if is_reference { Ref(bits as u32).address() as u64 } else { bits }
}

/// A value of compiled code, as an interpreted frame has it.
#[inline]
pub(super) fn narrow(bits: u64, is_reference: bool) -> u64 {
    if is_reference { compress(bits).0.into() } else { bits }
}

/// How a method's values are passed, in one word: the number of arguments in the lowest byte, a bit for a result that
/// is a reference, and a bit for each argument that is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Passing(pub u64);

impl Passing {
    /// For a method whose arguments do not all go in registers.
    pub const GENERAL: Self = Self(0xFF);
    const RESULT_BIT: usize = 8;
    const FIRST_ARGUMENT_BIT: usize = 9;

    pub fn of(method: Method) -> Self {
        let signature = method.attachment().signature(method);
        if signature.arguments.len() > ARGUMENT_REGISTERS {
            return Self::GENERAL;
        }
        let references =
            (Self::FIRST_ARGUMENT_BIT..).zip(&signature.arguments).filter(|(_, kind)| **kind == Kind::Reference);
        let own = signature.arguments.len() as u64 | u64::from(signature.returns_reference) << Self::RESULT_BIT;
        Self(references.fold(own, |word, (bit, _)| word | 1 << bit))
    }

    fn has(self, bit: usize) -> bool {
        self.0 >> bit & 1 == 1
    }
}

/// Like [`enter_method`], with no detour. The result counts unless an exception or [`Thread::resume`] is pending.
#[inline(never)]
pub(crate) fn enter_method_quickly(thread: &mut Thread, at: Cursor, entry: usize, passing: Passing) -> u64 {
    // Registers past the arguments are within the stack's slack, and what they hold is ignored.
    for register in 0..ARGUMENT_REGISTERS {
        thread.arguments[register] =
            widen(at.get(register as u16), passing.has(Passing::FIRST_ARGUMENT_BIT + register));
    }
    narrow(cross(thread, at, entry), passing.has(Passing::RESULT_BIT))
}

/// Where to go on once compiled code has thrown, or has been taken over by the interpreter.
pub(crate) fn after_abrupt_end(thread: &mut Thread, _: Cursor) -> JavaResult<Resume> {
    match thread.resume.take() {
        Some(resume) => Ok(resume),
        None => thread.check_exception().map(|()| unreachable!("the code has neither thrown nor left")),
    }
}

/// Goes on from a method's counter, in its compiled code if it has any.
pub(crate) fn enter_method(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let method = at.code().method;
    let Some(entry) = method.attachment().compiled_entry().filter(|_| !thread.must_interpret()) else {
        return Ok(Resume::at(at.skip(execute::CALL_COUNTER_WORDS)));
    };
    for (register, &kind) in (0_u16..).zip(&method.attachment().signature(method).arguments) {
        thread.arguments[usize::from(register)] = widen(at.get(register), kind == Kind::Reference);
    }
    run_compiled(thread, at, method, entry)
}

/// Moves the frame at a loop's counter into `code`, with the monitors that it holds.
pub(crate) fn enter_loop(thread: &mut Thread, at: Cursor, code: &Compiled) -> JavaResult<Resume> {
    let registers = &code.tables.loop_registers;
    for (position, &(register, is_reference)) in registers.iter().enumerate() {
        thread.arguments[position] = widen(at.get(register), is_reference);
    }
    let first_monitor = thread.held.len() - usize::from(code.request.monitors);
    for (position, held) in (registers.len()..).zip(thread.held.drain(first_monitor..)) {
        thread.arguments[position] = held.object.address() as u64;
    }
    run_compiled(thread, at, code.request.method, code.entry())
}

/// Makes the frame a bridge, and runs the code at `entry` on the arguments in the thread's buffer.
#[inline(always)]
fn cross(thread: &mut Thread, at: Cursor, entry: usize) -> u64 {
    let (bridge, outer) = (at.switch_code(&MARKER), thread.bridge);
    bridge.set(OUTER_BRIDGE, outer.fp as u64);
    (thread.bridge, thread.top) = (bridge, bridge);
    // SAFETY: The arguments are in the buffer, and no safepoint has come since the code was found to be current.
    let result = unsafe { x86_64::enter(thread, entry, bridge.fp.add(BOUNDARY.into())) };
    thread.bridge = outer;
    if thread.resume.is_none() {
        bridge.set_anchor(bridge.boundary());
    }
    result
}

fn run_compiled(thread: &mut Thread, at: Cursor, method: Method, entry: usize) -> JavaResult<Resume> {
    let result = cross(thread, at, entry);
    if thread.resume.is_some() || thread.check_exception().is_err() {
        return after_abrupt_end(thread, at);
    }
    Ok(return_from(at, narrow(result, method.attachment().signature(method).returns_reference)))
}

/// The entry of every method that has no compiled code.
pub(super) extern "C" fn interpret(thread: &mut Thread, link: Link, method: usize) -> Return {
    // SAFETY: Compiled code passes its callee first.
    let method = unsafe { Method::from_address(method) };
    let (bridge, signature) = (thread.leave_compiled_code(link), method.attachment().signature(method));
    if signature.is_polymorphic && thread.machine().substitute(method).intrinsic == Some(Intrinsic::InvokeBasic) {
        // SAFETY: The caller has checked that the receiver, which is a method handle, is not null.
        let code = unsafe { thread.machine().handle_layout().code_of(compress(thread.arguments[0])) };
        // Only the handle's code knows what the arguments and the result are.
        let Some(code) = code else { return refuse(thread, link, Trap::NullPointer) };
        return interpret(thread, link, code.address());
    }
    thread.exit_chance();
    let frame = Cursor { ip: method.attachment().entry(), fp: bridge.past_bridge() };
    if !thread.has_room_for(frame.fp) || thread.is_native_stack_low() {
        return refuse(thread, link, Trap::StackOverflow);
    }
    for (register, &kind) in (0_u16..).zip(&signature.arguments) {
        frame.set(register, narrow(thread.arguments[usize::from(register)], kind == Kind::Reference));
    }
    if let Some(result) = execute::run_leaf(method, Arguments::in_frame(frame), thread) {
        return Return { value: widen(result, signature.returns_reference), link };
    }
    frame.open_frame(exit_to_compiled_address());
    let outcome = thread.run_interpreted(Resume::with(frame, method.address() as u64), method);
    thread.finish(link, outcome)
}

#[cold]
fn refuse(thread: &mut Thread, link: Link, trap: Trap) -> Return {
    let outcome = thread.scoped(|thread| thread.fail(trap));
    thread.finish(link, outcome)
}

impl Thread {
    /// Makes the compiled frames up to the call with this link visible. Returns their bridge.
    #[inline]
    pub(super) fn leave_compiled_code(&mut self, link: Link) -> Cursor {
        self.bridge.set_anchor(link);
        self.top = self.bridge;
        self.bridge
    }

    /// Runs `body` in a handle scope of its own.
    #[inline]
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = body(self);
        self.release(mark);
        result
    }

    /// Runs frames that come after the bridge, of which the outermost is one of `method`, until that ends.
    #[inline]
    pub(super) fn run_interpreted(&mut self, start: Resume, method: Method) -> JavaResult<u64> {
        let result = execute::run(self, start);
        if !self.has_abandoned_frames() {
            self.top = self.bridge;
        }
        self.check_exception().map(|()| widen(result, method.attachment().signature(method).returns_reference))
    }

    /// Whether the frames since the last call from Rust have been [abandoned](Self::abandon_frames).
    fn has_abandoned_frames(&self) -> bool {
        self.top.ip == exit_address()
    }

    /// Ends the call with this link.
    #[inline]
    pub(super) fn finish(&mut self, link: Link, outcome: JavaResult<u64>) -> Return {
        match outcome {
            Ok(value) => self.returning(link, value),
            Err(_) => self.unwind(link),
        }
    }

    #[inline]
    pub(super) fn returning(&mut self, link: Link, value: u64) -> Return {
        if self.has_abandoned_frames() {
            return self.resume_at_bridge(Resume::at(self.top));
        }
        Return { value, link }
    }

    /// Drops all compiled frames of the bridge, and has the interpreter that entered them go on at `resume`.
    pub(super) fn resume_at_bridge(&mut self, resume: Resume) -> Return {
        let link = self.bridge.boundary();
        self.pop_to(link);
        self.resume = Some(resume);
        Return { value: 0, link }
    }
}
