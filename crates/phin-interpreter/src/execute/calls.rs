//! Calls and returns. A call copies its arguments into the callee's first registers and jumps to its entry.

use std::marker::PhantomData;

use super::sources::Source;
use super::{Cursor, Detour, FRAME_HEADER, Handler, Object, Resume, detour, go, linking};
use crate::attachments::profile;
use crate::code::Word;
use crate::compiled::BRIDGE_REGISTERS;
use crate::{Arguments, JavaResult, Method, Thread, Trap};

/// Calls with up to this many arguments have handlers of their own. The others list their count.
pub(crate) const MAX_FIXED_ARGUMENTS: usize = 6;
const MANY: usize = MAX_FIXED_ARGUMENTS + 1;
const FIRST_FIELD: isize = 24;

/// How a call with that many arguments is laid out: their number, or [`MANY`].
pub(super) fn argument_count(arguments: usize) -> usize {
    arguments.min(MANY)
}

#[inline(always)]
pub(super) fn listed_count(at: Cursor, count: usize) -> usize {
    if count == MANY { at.operand::<u16>(FIRST_FIELD).into() } else { count }
}

/// The register of one of a call's arguments.
#[inline(always)]
pub(super) fn argument(at: Cursor, count: usize, index: usize) -> u16 {
    at.operand(FIRST_FIELD + 2 * (index + usize::from(count == MANY)) as isize)
}

#[inline(always)]
pub(super) fn end_of_call(at: Cursor, count: usize) -> Cursor {
    at.skip(3 + (listed_count(at, count) + usize::from(count == MANY) + 2).div_ceil(4))
}

/// The instruction after the call at `at`, which has that many arguments.
pub(crate) fn end_of_listed_call(at: Cursor, arguments: usize) -> Cursor {
    end_of_call(at, argument_count(arguments))
}

/// One way of finding a call's method.
pub(super) trait Callee {
    /// `count` is what [`argument_count`] gives.
    fn find(at: Cursor, count: usize) -> Option<Method>;

    /// Runs when there is none to be found.
    const MISS: Detour = |thread, _| thread.refuse(Trap::NullPointer);

    /// An argument to pass after the listed ones.
    #[inline(always)]
    fn appendix(_: Cursor) -> Option<u64> {
        None
    }

    /// Whether the method has a leaf function to try first.
    const HAS_LEAF: bool = false;

    /// Whether the profile wants a sample of the receivers.
    const IS_SAMPLED: bool = false;
}

#[inline(always)]
pub(super) fn receiver(at: Cursor, count: usize) -> Option<Object> {
    Object::new(at.get(argument(at, count, 0)))
}

pub(super) struct Static;
pub(super) struct Special;
/// The receiver's shape is the one in `c`.
pub(super) struct Monomorphic;
/// Operands `a` and `b` together are the selector.
pub(super) struct Polymorphic;
pub(super) struct WithLeaf<C>(PhantomData<C>);

impl Callee for Static {
    #[inline(always)]
    fn find(at: Cursor, _: usize) -> Option<Method> {
        Some(at.method())
    }
}

impl Callee for Special {
    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        receiver(at, count).map(|_| at.method())
    }
}

impl Callee for Monomorphic {
    const MISS: Detour = linking::link;

    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        (receiver(at, count)?.shape_id() == at.c()).then(|| at.method())
    }
}

impl Callee for Polymorphic {
    const MISS: Detour = linking::link;
    const IS_SAMPLED: bool = true;

    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        receiver(at, count)?.type_info().cached_method(at.operand(super::cursor::A))
    }
}

impl<C: Callee> Callee for WithLeaf<C> {
    const MISS: Detour = C::MISS;
    const HAS_LEAF: bool = true;

    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        C::find(at, count)
    }
}

/// Copies the arguments. Returns the instruction after the call, and the callee's frame.
#[inline(always)]
fn pass_arguments(at: Cursor, count: usize) -> (Cursor, Cursor) {
    let next = end_of_call(at, count);
    let callee = Cursor { fp: at.fp.wrapping_add(next.callee_distance()), ..at };
    for index in 0..listed_count(at, count) {
        callee.set(index as u32, at.get(argument(at, count, index)));
    }
    (next, callee)
}

#[inline(always)]
pub(crate) fn run_leaf(method: Method, arguments: Arguments, thread: &Thread) -> Option<u64> {
    let leaf = method.attachment().if_active()?.substitute.get()?.leaf?;
    leaf(thread, arguments)
}

extern "C" fn call<C: Callee, const COUNT: usize>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let Some(method) = C::find(at, COUNT) else { return detour(at, C::MISS, thread) };
    if C::IS_SAMPLED && thread.is_sample_due() {
        return sample_receiver(at, COUNT as u64, thread);
    }
    let (next, frame) = pass_arguments(at, COUNT);
    if let Some(appendix) = C::appendix(at) {
        frame.set(listed_count(at, COUNT) as u32, appendix);
    }
    if C::HAS_LEAF
        && let Some(result) = run_leaf(method, Arguments::in_frame(frame), thread)
    {
        next.set(next.result_register(), result);
        return go(next, result, thread);
    }
    let callee = Cursor { ip: method.attachment().entry(), ..frame };
    callee.open_frame(next.ip);
    if callee.fp as usize >= thread.poll_word() {
        thread.resume = Some(Resume::with(callee, method.address() as u64));
        return detour(at, check_stack, thread);
    }
    // A method that has no code yet learns from the accumulator which it is.
    go(callee, method.address() as u64, thread)
}

/// Adds the receiver's class to the profile, and starts the call again.
#[inline(never)]
extern "C" fn sample_receiver(at: Cursor, count: u64, thread: &mut Thread) -> u64 {
    #[inline(never)]
    fn record(at: Cursor, count: usize, thread: &mut Thread) {
        thread.schedule_sample();
        let (code, receiver) = (at.code(), receiver(at, count).expect("the call has found its method"));
        profile(code.method).count_receiver(code.bci_at(at.ip), receiver.type_info().class_for_code_of(code.method));
    }

    record(at, count as usize, thread);
    go(at, 0, thread)
}

/// A call has found the thread asked to stop, or the stack full.
fn check_stack(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let callee = thread.resume.take().expect("the call has set up its frame");
    if thread.has_room_for(callee.at.fp) {
        // A collection would not see the arguments that were copied, so the call starts again.
        return if thread.is_asked_to_stop() { thread.safepoint().map(|()| Resume::at(at)) } else { Ok(callee) };
    }
    thread.fail(Trap::StackOverflow)
}

/// Makes the call at `at` to a method that a detour has selected.
pub(super) fn call_selected(thread: &mut Thread, at: Cursor, count: usize, method: Method) -> JavaResult<Resume> {
    let (next, frame) = pass_arguments(at, count);
    let callee = Cursor { ip: method.attachment().entry(), ..frame };
    callee.open_frame(next.ip);
    thread.resume = Some(Resume::with(callee, method.address() as u64));
    check_stack(thread, at)
}

pub(super) fn caller<C: Callee>(arguments: usize) -> Handler {
    match arguments {
        0 => call::<C, 0>,
        1 => call::<C, 1>,
        2 => call::<C, 2>,
        3 => call::<C, 3>,
        4 => call::<C, 4>,
        5 => call::<C, 5>,
        6 => call::<C, 6>,
        _ => call::<C, MANY>,
    }
}

#[inline(always)]
pub(super) fn leave(frame: Cursor, result: u64, thread: &mut Thread) -> u64 {
    let caller = frame.caller();
    caller.set(caller.result_register(), result);
    go(caller, result, thread)
}

/// Where execution goes on once `frame` has returned `result`.
pub(crate) fn return_from(frame: Cursor, result: u64) -> Resume {
    let caller = frame.caller();
    caller.set(caller.result_register(), result);
    Resume::with(caller, result)
}

pub(super) extern "C" fn return_value<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    leave(at, S::read(at, accumulator), thread)
}

pub(super) extern "C" fn return_void(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    go(at.caller(), 0, thread)
}

pub(super) extern "C" fn try_leaf(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    match run_leaf(at.method(), Arguments::in_frame(at), thread) {
        Some(result) => leave(at, result, thread),
        None => go(at.skip(3), 0, thread),
    }
}

pub(super) extern "C" fn native(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn run(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let method = at.method();
        let function = match method.attachment().native() {
            Some(function) => function,
            None => thread.runtime().bind(thread, method).inspect(|&bound| method.attachment().bind(Some(bound)))?,
        };
        let result = function(thread, method, Arguments::in_frame(at));
        if thread.top != at {
            // The function has suspended the frames up to the call from Rust.
            return Ok(Resume::at(thread.top));
        }
        // It takes the place of the `InterruptedException` with which it has ended a wait.
        thread.deliver_asynchronous_exception()?;
        Ok(Resume::after(at, 3, result?))
    }

    detour(at, run, thread)
}

/// What a frame returns to if no interpreted frame called it: the end of a call, then an instruction that returns the
/// result to Rust.
#[repr(C)]
struct Exit {
    end_of_call: [u16; 4],
    handler: Handler,
}

impl Exit {
    const fn new(result_register: usize, distance: usize) -> Self {
        extern "C" fn exit(_: Cursor, result: u64, _: &mut Thread) -> u64 {
            result
        }

        Self { end_of_call: [0, 0, result_register as u16, distance as u16], handler: exit }
    }
}

static EXITS: [Exit; 2] =
    [Exit::new(0, FRAME_HEADER), Exit::new(BRIDGE_REGISTERS - 1, BRIDGE_REGISTERS + FRAME_HEADER)];

/// The return address of a frame that Rust called.
pub(crate) fn exit_address() -> *const Word {
    (&raw const EXITS[0].handler).cast()
}

/// The return address of a frame that compiled code called. Its caller is a bridge frame.
pub(crate) fn exit_to_compiled_address() -> *const Word {
    (&raw const EXITS[1].handler).cast()
}

pub(crate) fn is_exit(return_address: *const Word) -> bool {
    return_address == exit_address() || return_address == exit_to_compiled_address()
}
