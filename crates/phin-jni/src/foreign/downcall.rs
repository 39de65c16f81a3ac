//! Java calls a C function.

use phin_classfile::BaseType;
use phin_heap::Ref;
use phin_interpreter::{Arguments, Thread};
use phin_runtime::classes::Prototype;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::{FloatMode, Registers};
use smallvec::SmallVec;

use super::{Results, Storage, types_of};
use crate::boundary::in_library;
use crate::types::primitive_value;

/// What a `NativeEntryPoint` holds the address of.
struct Plan {
    steps: Box<[Step]>,
    stack_words: usize,
    results: Results,
    result_type: Option<BaseType>,
    /// The function is short and does not call back, so collections wait for it. It may be given arrays.
    is_critical: bool,
}

struct Step {
    argument: u16,
    /// The argument is an array or null, and the next one is an offset from it.
    is_in_heap: bool,
    place: Storage,
}

/// Makes the plan for calls of a `MethodType`, from the `VMStorage`s of the arguments and the results.
pub fn new_downcall(env: &mut Env, method_type: Local, storages: [Local; 2], is_critical: bool) -> JavaResult<usize> {
    let ((parameters, result_type), places) = (types_of(env, method_type), Storage::all_of(env, storages[0])?);
    let step = |(argument, (base_type, place)): (u16, (Option<BaseType>, Option<Storage>))| {
        Some(Step { argument, is_in_heap: base_type.is_none(), place: place? })
    };
    let steps: Box<[Step]> = (0..).zip(parameters.into_iter().zip(places)).filter_map(step).collect();
    let stack_end = |step: &Step| if let Storage::Stack(word) = step.place { usize::from(word) + 1 } else { 0 };
    let (stack_words, results) = (steps.iter().map(stack_end).max().unwrap_or(0), Results::of(env, storages[1])?);
    Ok(Box::into_raw(Box::new(Plan { steps, stack_words, results, result_type, is_critical })).expose_provenance())
}

/// # Safety
/// `plan` is what [`new_downcall`] has returned, and no call uses it now or later.
pub unsafe fn free_downcall(plan: usize) {
    // SAFETY: It is the address of a box that nothing else owns.
    drop(unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut::<Plan>(plan)) });
}

/// The body of every [downcall method](phin_runtime::invoke::is_downcall).
pub(crate) fn downcall(thread: &mut Thread, method: Method, arguments: Arguments) -> JavaResult<u64> {
    let env = Env::of(thread);
    // SAFETY: Only the class library can link such a call, and it passes the entry point last. That is an argument of
    // this frame, so it stays reachable and its plan is not freed.
    let plan: &Plan = unsafe {
        let entry_point = Ref(arguments.bits(Prototype::of(method).parameters.len() - 1) as u32);
        &*std::ptr::with_exposed_provenance(
            entry_point.get::<u64>(jdk::native_entry_point::PLAN.offset() as usize) as usize
        )
    };
    let (mut registers, mut stack) = (Registers::default(), SmallVec::<[u64; 16]>::from_elem(0, plan.stack_words));
    let (mut function, mut result_buffer, mut captured_state) = (0, 0, 0);
    for step in &plan.steps {
        // SAFETY: The plan was made for the type of this call.
        let bits = |index: u16| unsafe { arguments.bits(index.into()) };
        let value = match step.is_in_heap {
            true => (Ref(bits(step.argument) as u32).address() as u64).wrapping_add(bits(step.argument + 1)),
            false => bits(step.argument),
        };
        *match step.place {
            Storage::Integer(position) | Storage::Vector(position) => &mut registers.words[usize::from(position)],
            Storage::Stack(word) => &mut stack[usize::from(word)],
            Storage::Function => &mut function,
            Storage::ResultBuffer => &mut result_buffer,
            Storage::CapturedState => &mut captured_state,
        } = value;
    }
    // SAFETY: The program has promised that the function has this type, and the class library has checked the size of
    // the segment for `errno`. Only a critical call has addresses in the heap, and no collection comes during one.
    let mut call = || unsafe {
        registers.call(function as usize, &stack);
        if captured_state != 0 {
            (captured_state as *mut i32).write_unaligned(*libc::__errno_location());
        }
    };
    if plan.is_critical {
        call();
        FloatMode::JAVA.install();
    } else {
        in_library(env, |_| call());
    }
    if let (Some(result_type), [(position, _)]) = (plan.result_type, &*plan.results.0) {
        return env.check_exception().map(|()| primitive_value(result_type, registers.words[*position]).to_bits());
    }
    for &(position, offset) in plan.results.0.iter().filter(|_| result_buffer != 0) {
        // SAFETY: The class library has made the buffer for these registers.
        unsafe { (result_buffer as *mut u64).byte_add(offset).write_unaligned(registers.words[position]) };
    }
    env.check_exception().map(|()| 0)
}
