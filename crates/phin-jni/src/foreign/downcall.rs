//! Java calls a C function.

use phin_classfile::BaseType;
use phin_heap::Ref;
use phin_interpreter::{Arguments, ForeignCall, Thread};
use phin_runtime::classes::Prototype;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::Registers;
use smallvec::SmallVec;

use super::{Results, Storage, types_of};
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

impl Plan {
    /// The plan of a `NativeEntryPoint`, which stays while that is reachable.
    fn of(entry_point: Obj<'_>) -> Option<&Self> {
        let is_entry_point = jdk::native_entry_point::CLASS.is(class_of(entry_point));
        let address = is_entry_point.then(|| entry_point.get::<u64>(jdk::native_entry_point::PLAN.offset()))?;
        // SAFETY: The class library keeps there what `new_downcall` has given it, and frees that with the entry point.
        unsafe { std::ptr::with_exposed_provenance::<Self>(address as usize).as_ref() }
    }
}

struct Step {
    argument: u16,
    /// The argument is an array or null, and the next one is an offset from it.
    is_in_heap: bool,
    is_floating: bool,
    place: Storage,
}

/// Makes the plan for calls of a `MethodType`, from the `VMStorage`s of the arguments and the results.
pub fn new_downcall(env: &mut Env, method_type: Local, storages: [Local; 2], is_critical: bool) -> JavaResult<usize> {
    let ((parameters, result_type), places) = (types_of(env, method_type), Storage::all_of(env, storages[0])?);
    let step = |(argument, (base_type, place)): (u16, (Option<BaseType>, Option<Storage>))| {
        let is_floating = matches!(base_type, Some(BaseType::Float | BaseType::Double));
        Some(Step { argument, is_in_heap: base_type.is_none(), is_floating, place: place? })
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

/// How compiled code can make the calls of a `NativeEntryPoint`. It cannot if anything passes through memory.
pub fn compiled_downcall(entry_point: Obj<'_>) -> Option<ForeignCall> {
    let plan = Plan::of(entry_point)?;
    let position_of = |wanted: Storage| plan.steps.iter().position(|step| step.place == wanted);
    let vector_count = Storage::Integer(Registers::RESULT as u8);
    let (mut integers, mut vectors) = (0.., Registers::FIRST_VECTOR as u8..);
    let is_in_order = plan.steps.iter().all(|step| match step.place {
        place if place == vector_count => true,
        Storage::Integer(position) => !step.is_floating && integers.next() == Some(position),
        Storage::Vector(position) => step.is_floating && vectors.next() == Some(position),
        Storage::Function | Storage::CapturedState => true,
        Storage::Stack(_) | Storage::ResultBuffer => false,
    });
    let has_plain_result = match (plan.result_type, &*plan.results.0) {
        (Some(BaseType::Int | BaseType::Long), [(position, _)]) => *position == Registers::RESULT,
        (Some(BaseType::Float | BaseType::Double), [(position, _)]) => *position == Registers::FIRST_VECTOR,
        (result_type, registers) => result_type.is_none() && registers.is_empty(),
    };
    (is_in_order && has_plain_result).then_some(ForeignCall {
        function: position_of(Storage::Function)?,
        errno: position_of(Storage::CapturedState),
        vector_count: position_of(vector_count),
        is_critical: plan.is_critical,
    })
}

/// The body of every [downcall method](phin_runtime::invoke::is_downcall).
pub(crate) fn downcall(thread: &mut Thread, method: Method, arguments: Arguments) -> JavaResult<u64> {
    let env = Env::of(thread);
    // SAFETY: Only the class library can link such a call, and it passes the entry point last. That is an argument of
    // this frame, so it stays reachable and its plan is not freed.
    let plan: &Plan = unsafe {
        let entry_point = arguments.object(env, Prototype::of(method).parameters.len() - 1);
        &*std::ptr::from_ref(entry_point.and_then(Plan::of).expect("it is an entry point"))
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
    } else {
        // SAFETY: The thread is running, and the function can reach the VM only through an upcall or JNI.
        unsafe { env.enter_native() };
        call();
        // SAFETY: It was entered above.
        unsafe { env.leave_native() };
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
