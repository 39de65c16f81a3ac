//! What compiled code calls the VM for.

use phin_heap::{Local, Pointer};
use phin_ir::Routine;
use phin_ir::operators::{Binary, Unary};

use super::bridge::Return;
use super::deoptimize::Resumed;
use super::frames::compress;
use super::{Link, Service};
use crate::attachments::profile;
use crate::types::TypeInfo;
use crate::{Action, Arguments, JavaResult, LeafFn, Method, Thread, Trap, VirtualCall};

/// The shape of the object at `address`, which compiled code has just passed.
fn type_of<'a>(address: u64) -> &'a TypeInfo {
    // SAFETY: No safepoint has come since, so the reference is current.
    TypeInfo::of(unsafe { compress(address).shape() })
}

fn local(thread: &Thread, address: u64) -> Local {
    // SAFETY: As for `type_of`.
    unsafe { thread.local_from_raw(compress(address)) }.expect("compiled code has checked for null")
}

pub(super) extern "C" fn service(thread: &mut Thread, link: Link, service: Service, first: u64, second: u64) -> Return {
    let shape = || TypeInfo::with_id(first as u32);
    let select = |call: &VirtualCall| call.select_cached(shape(), thread.machine()).map_or(0, |it| it.address() as u64);
    let value = match service {
        Service::IsSubtype => shape().is_subtype_of(TypeInfo::with_id(second as u32).class()).into(),
        Service::Dispatch => match shape().cached_method((first >> 32) as u32) {
            Some(method) => method.address() as u64,
            // SAFETY: The code passes the address of one of its own calls.
            None => select(unsafe { &*(second as *const VirtualCall) }),
        },
        // SAFETY: The code passes the address of a method that a member keeps loaded.
        Service::DispatchMember => select(&VirtualCall::of(unsafe { Method::from_address(second as usize) })),
        Service::Unlock => {
            // SAFETY: As for `type_of`. Only JNI can have released the monitor already, which leaves nothing to do.
            _ = unsafe { thread.adopt(compress(first)) }.map(|object| thread.monitor_exit(object));
            0
        }
        Service::EnterNative => {
            // SAFETY: The stub has made the frames visible, and goes straight on to the function.
            unsafe { thread.enter_native() };
            0
        }
        Service::Poll | Service::EntryPoll | Service::New | Service::NewArray | Service::Lock => {
            thread.leave_compiled_code(link);
            let outcome = thread.scoped(|thread| stop_for(thread, link, service, first, second));
            return thread.finish(link, outcome);
        }
    };
    Return { value, link }
}

fn stop_for(thread: &mut Thread, link: Link, service: Service, first: u64, second: u64) -> JavaResult<u64> {
    let class = || TypeInfo::with_id(first as u32).class();
    // A monitor that is free is taken without a safepoint.
    if !matches!(service, Service::Lock) {
        thread.exit_chance();
    }
    match service {
        Service::New => {
            let object = thread.new_object(class())?.raw();
            // The code stores into a new instance without the barrier, which is right only if it is young.
            for &offset in class().layout().reference_offsets() {
                // SAFETY: That is a slot of the object, which is current.
                unsafe { thread.write_barrier(object.address() + offset as usize) };
            }
            Ok(object.address() as u64)
        }
        Service::NewArray => thread.new_array_of(class(), second as i32).map(|array| array.raw().address() as u64),
        Service::Lock => {
            let object = local(thread, first);
            if !thread.monitor_try_enter(thread.obj(object)) && !thread.monitor_spin(thread.obj(object)) {
                thread.runtime().contend(thread, object);
                if link.is_diverted() {
                    // The interpreter is going to run the instruction from its start.
                    _ = thread.monitor_exit(thread.obj(object));
                }
            }
            Ok(0)
        }
        Service::EntryPoll if !thread.has_room_for_compiled(link.0 as usize) => thread.fail(Trap::StackOverflow),
        _ => thread.safepoint().map(|()| 0),
    }
}

pub(super) extern "C" fn routine(thread: &mut Thread, link: Link, number: usize) -> Return {
    thread.leave_compiled_code(link);
    thread.exit_chance();
    let outcome = thread.scoped(|thread| run_routine(thread, link, Routine::ALL[number]));
    thread.finish(link, outcome)
}

fn run_routine(thread: &mut Thread, link: Link, routine: Routine) -> JavaResult<u64> {
    let (frame, [first, second, ..]) = (thread.frame_behind(link), thread.arguments);
    let state = frame.code.state(frame.stop.state);
    let action = || profile(state.method).action_at(state.bci.into()).expect("only linked instructions are compiled");
    let fault = match routine {
        Routine::Initialize => {
            let class = action().initializes().expect("the instruction needs a class");
            if class.is_initialized() {
                // Counted as an exit, so that the method is compiled again without this call.
                crate::tiering::exited(thread, frame.code, frame.stop);
                return Ok(0);
            }
            return thread.runtime().initialize(thread, class, state.method, &action()).map(|()| 0);
        }
        Routine::NewMultiArray => {
            let Action::NewMultiArray(class) = action() else { unreachable!("the state is at the instruction") };
            let lengths: Vec<i32> = thread.arguments[1..=first as u8 as usize].iter().map(|&it| it as i32).collect();
            return thread.new_multi_array(class, &lengths).map(|array| array.raw().address() as u64);
        }
        Routine::NullPointer => Trap::NullPointer,
        Routine::ArrayIndex => {
            Trap::ArrayIndex { index: second as i32, length: thread.obj(local(thread, first)).length() }
        }
        Routine::DivisionByZero => Trap::DivisionByZero,
        Routine::ClassCast => {
            Trap::ClassCast { from: type_of(first).class(), to: TypeInfo::with_id(second as u32).class() }
        }
        Routine::ArrayStore => Trap::ArrayStore(type_of(first).class()),
    };
    thread.fail(fault)
}

/// A C function has returned `result`, and the thread is being stopped or has an exception.
pub(super) extern "C" fn foreign_returned(thread: &mut Thread, link: Link, result: u64) -> Return {
    if !thread.is_running() {
        // SAFETY: The stub has entered native code.
        unsafe { thread.leave_native() };
    }
    thread.finish(link, thread.check_exception().map(|()| result))
}

fn deoptimize(thread: &mut Thread, link: Link, resumed: Resumed) -> Return {
    let frame = thread.frame_behind(link);
    let own_link = frame.own_link();
    thread.deoptimize(frame, resumed).unwrap_or_else(|_| thread.unwind(own_link))
}

pub(super) extern "C" fn exit(thread: &mut Thread, link: Link) -> Return {
    deoptimize(thread, link, Resumed::Exiting)
}

pub(super) extern "C" fn returned_to_invalid_code(thread: &mut Thread, link: Link, result: u64) -> Return {
    deoptimize(thread, link, Resumed::Returning(result))
}

pub(super) extern "C" fn throw(thread: &mut Thread, link: Link, exception: u64) -> Return {
    thread.pending.set(compress(exception));
    let own_link = link.outer();
    thread.leave_compiled_code(own_link);
    thread.unwind(own_link)
}

#[repr(C)]
pub(super) struct LeafResult {
    value: u64,
    is_finished: u64,
}

#[expect(improper_ctypes_definitions, reason = "machine code only passes the function's address on")]
pub(super) extern "C" fn leaf(thread: &Thread, leaf: LeafFn) -> LeafResult {
    let result = leaf(thread, Arguments::at(thread.arguments.as_ptr()));
    LeafResult { value: result.unwrap_or(0), is_finished: result.is_some().into() }
}

pub(super) extern "C" fn unary(operator: usize, bits: u64) -> u64 {
    Unary::ALL[operator].apply(bits)
}

pub(super) extern "C" fn binary(operator: usize, left: u64, right: u64) -> u64 {
    Binary::ALL[operator].apply(left, right).unwrap_or(0)
}
