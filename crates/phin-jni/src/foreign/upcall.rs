//! C calls a method handle.

use phin_classfile::BaseType;
use phin_heap::Global;
use phin_runtime::exceptions::{INTERNAL_ERROR, OUT_OF_MEMORY};
use phin_runtime::prelude::*;
use phin_runtime::system::abi::{FloatMode, Registers};
use phin_runtime::{exit, invoke, threads};
use smallvec::SmallVec;

use super::{Results, Storage, thunks, types_of};
use crate::boundary::JniEnv;
use crate::invocation::attach_for_good;
use crate::types::primitive_value;

/// Room for two vector registers, which is the most that a result takes.
type ResultBuffer = [u64; 4];

/// The context of a thunk.
struct Plan {
    handle: Global,
    parameters: Box<[(BaseType, Storage)]>,
    results: Results,
}

/// Returns the address of a C function that calls `handle`. `registers` is the class library's `CallRegs`.
pub fn new_upcall(env: &mut Env, handle: Local, registers: Local) -> JavaResult<usize> {
    let mut field = |object, field| env.get_ref(object, field).map_or_else(|| env.require(None), Ok);
    let method_type = field(handle, &jdk::method_handle::TYPE)?;
    let (arguments, results) =
        (field(registers, &jdk::upcall_registers::ARGUMENTS)?, field(registers, &jdk::upcall_registers::RESULTS)?);
    let pairs = types_of(env, method_type).0.into_iter().zip(Storage::all_of(env, arguments)?);
    let Some(parameters) = pairs.map(|(base_type, place)| base_type.zip(place)).collect() else {
        return env.throw_new(INTERNAL_ERROR, "an upcall takes a reference");
    };
    let plan = Box::new(Plan { parameters, results: Results::of(env, results)?, handle: env.new_global(handle) });
    match thunks::allocate(upcall, std::ptr::from_ref(&*plan).expose_provenance()) {
        Ok(thunk) => {
            // The thunk owns it now.
            _ = Box::into_raw(plan);
            Ok(thunk)
        }
        Err(error) => env.throw_new(OUT_OF_MEMORY, format_args!("Failed to allocate upcall stub: {error}")),
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        vm().heap.delete_global(self.handle);
    }
}

/// Returns false if `thunk` is not what [`new_upcall`] has returned.
///
/// # Safety
/// No call of it is under way, and none comes later.
pub unsafe fn free_upcall(thunk: usize) -> bool {
    // SAFETY: A thunk's context is a box that it owns.
    let free = |plan| drop(unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut::<Plan>(plan)) });
    thunks::free(thunk).map(free).is_some()
}

/// # Safety
/// C code has called a thunk whose context is `plan`, as a function of the type that it was made for.
unsafe extern "C" fn upcall(registers: &mut Registers, stack: *const u64, plan: usize) {
    // SAFETY: The thunk has not been freed.
    let plan: &Plan = unsafe { &*std::ptr::with_exposed_provenance(plan) };
    let Some(jni) = JniEnv::current().or_else(attach_for_good) else {
        exit::fatal(format_args!("cannot attach the thread that makes an upcall"))
    };
    let (mode, mut buffer) = (FloatMode::JAVA.install(), ResultBuffer::default());
    let buffer_address = (&raw mut buffer).expose_provenance() as u64;
    let argument = |&(base_type, place): &(BaseType, Storage)| {
        let bits = match place {
            Storage::Integer(position) | Storage::Vector(position) => registers.words[usize::from(position)],
            // SAFETY: The caller has passed an argument there.
            Storage::Stack(word) => unsafe { *stack.add(word.into()) },
            Storage::ResultBuffer | Storage::Function | Storage::CapturedState => buffer_address,
        };
        primitive_value(base_type, bits)
    };
    let result = jni.enter_bare(|env| {
        env.scope(|env| {
            let handle = Value::from(env.local(plan.handle));
            let arguments: SmallVec<[Value; 8]> =
                [handle].into_iter().chain(plan.parameters.iter().map(argument)).collect();
            invoke_basic(env, &arguments).map(Value::to_bits).unwrap_or_else(|_| {
                threads::report_uncaught_exception(env);
                exit::fatal(format_args!("an upcall has thrown an exception, which C code cannot take"))
            })
        })
    });
    match *plan.results.0 {
        [(position, _)] => registers.words[position] = result,
        ref all => all.iter().for_each(|&(position, offset)| registers.words[position] = buffer[offset / 8]),
    }
    mode.install();
}

/// Runs the code of the method handle that is the first argument.
fn invoke_basic(env: &mut Env, arguments: &[Value]) -> JavaResult<Value> {
    let form = arguments[0].object().and_then(|handle| env.get_ref(handle, &jdk::method_handle::FORM));
    let entry = form.and_then(|form| env.get_ref(form, &jdk::lambda_form::ENTRY));
    let method = entry.and_then(|entry| invoke::member_method(env, entry));
    env.require(method).and_then(|method| env.call(method, arguments))
}
