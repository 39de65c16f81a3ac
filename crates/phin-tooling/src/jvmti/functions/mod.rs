//! The functions behind a `jvmtiEnv`, in the groups that the specification has, and what they share.
//!
//! A local reference that a function returns is made in the caller's handle scope.

mod classes;
mod control;
mod frames;
mod general;
mod heap;
mod legacy_heap;
mod members;
mod modules;
mod monitors;
mod raw_monitors;
mod redefinition;
mod suspension;
mod threads;
mod time;
mod variables;

use phin_classfile::Mutf8;
use phin_heap::Pointer;
use phin_jni::{Block, Buffer, Entry, JniEnv, Object, Out};
use phin_runtime::exit;
use phin_runtime::prelude::*;

use super::agents::Phase;
use super::error::{Error, Status, ensure};

pub(super) type Table = [Entry; 156];

/// The specification numbers its functions from one.
macro_rules! table {
    ($($number:literal => $function:expr,)*) => {{
        let mut table = [Entry(unavailable as *const ()); 156];
        $(table[$number - 1] = Entry($function as *const ());)*
        table
    }};
}

pub(super) static TABLE: Table = table! {
    2 => control::set_event_mode,
    3 => modules::all,
    4 => threads::all,
    5 => suspension::suspend,
    6 => suspension::resume,
    7 => threads::stop,
    8 => threads::interrupt,
    9 => threads::info,
    10 => monitors::owned,
    11 => monitors::contended,
    12 => threads::run_agent,
    13 => threads::top_groups,
    14 => threads::group_info,
    15 => threads::group_children,
    16 => frames::count,
    17 => threads::state,
    18 => threads::current,
    19 => frames::location,
    20 => frames::notify_pop,
    21 => variables::get::<Object>,
    22 => variables::get::<i32>,
    23 => variables::get::<i64>,
    24 => variables::get::<f32>,
    25 => variables::get::<f64>,
    26 => variables::set::<Object>,
    27 => variables::set::<i32>,
    28 => variables::set::<i64>,
    29 => variables::set::<f32>,
    30 => variables::set::<f64>,
    31 => raw_monitors::create,
    32 => raw_monitors::destroy,
    33 => raw_monitors::enter,
    34 => raw_monitors::exit,
    35 => raw_monitors::wait,
    36 => raw_monitors::notify::<1>,
    37 => raw_monitors::notify::<{ usize::MAX }>,
    38 => control::breakpoint::<true>,
    39 => control::breakpoint::<false>,
    40 => modules::named,
    41 => control::watch_reads::<true>,
    42 => control::watch_reads::<false>,
    43 => control::watch_writes::<true>,
    44 => control::watch_writes::<false>,
    45 => redefinition::is_modifiable,
    46 => general::allocate,
    47 => general::deallocate,
    48 => classes::signature,
    49 => classes::status,
    50 => classes::source_file,
    51 => classes::modifiers,
    52 => classes::methods,
    53 => classes::fields,
    54 => classes::interfaces,
    55 => classes::is_interface,
    56 => classes::is_array,
    57 => classes::loader,
    58 => heap::hash_code,
    59 => monitors::usage,
    60 => members::field_name,
    61 => members::field_holder,
    62 => members::field_modifiers,
    63 => members::is_field_synthetic,
    64 => members::method_name,
    65 => members::method_holder,
    66 => members::method_modifiers,
    67 => frames::clear_pops,
    68 => members::max_locals,
    69 => members::argument_slots,
    70 => members::line_numbers,
    71 => members::extent,
    72 => members::variables,
    73 => lacks_capability,
    74 => lacks_capability,
    75 => members::bytecodes,
    76 => members::is_native,
    77 => members::is_method_synthetic,
    78 => classes::loaded,
    79 => classes::initiated,
    80 => frames::pop,
    81 => variables::return_early::<Object>,
    82 => variables::return_early::<i32>,
    83 => variables::return_early::<i64>,
    84 => variables::return_early::<f32>,
    85 => variables::return_early::<f64>,
    86 => variables::return_nothing_early,
    87 => redefinition::redefine,
    88 => general::version,
    89 => control::capabilities,
    90 => classes::debug_extension,
    91 => members::is_obsolete,
    92 => suspension::suspend_list,
    93 => suspension::resume_list,
    94 => modules::add_reads,
    95 => modules::add_exports,
    96 => modules::add_opens,
    97 => modules::add_uses,
    98 => modules::add_provides,
    99 => modules::is_modifiable,
    100 => frames::all_traces,
    101 => frames::listed_traces,
    102 => threads::storage,
    103 => threads::set_storage,
    104 => frames::trace,
    106 => heap::tag,
    107 => heap::set_tag,
    108 => heap::collect,
    109 => legacy_heap::follow_from,
    110 => legacy_heap::follow_roots,
    111 => legacy_heap::iterate,
    112 => legacy_heap::iterate_instances,
    114 => heap::tagged,
    115 => heap::follow,
    116 => heap::iterate,
    118 => suspension::suspend_virtual,
    119 => suspension::resume_virtual,
    122 => control::set_callbacks,
    123 => lacks_capability,
    124 => general::extensions,
    125 => general::extensions,
    126 => general::set_extension_callback,
    127 => control::dispose,
    128 => general::error_name,
    129 => general::location_format,
    130 => general::property_names,
    131 => general::property,
    132 => general::set_property,
    133 => general::phase,
    134 => time::own_timer,
    135 => time::own_cpu_time,
    136 => time::thread_timer,
    137 => time::cpu_time,
    138 => time::timer,
    139 => time::now,
    140 => control::potential_capabilities,
    142 => control::add_capabilities,
    143 => control::relinquish_capabilities,
    144 => time::processors,
    145 => classes::version,
    146 => classes::constant_pool,
    147 => general::storage,
    148 => general::set_storage,
    149 => redefinition::add_to_boot_path,
    150 => general::set_verbose,
    151 => redefinition::add_to_class_path,
    152 => redefinition::retransform,
    153 => monitors::owned_with_depths,
    154 => heap::size,
    155 => variables::receiver,
    156 => lacks_capability,
};

/// Stands for the reserved entries, and for the two functions that get and replace JNI's table.
extern "C" fn unavailable() -> Status {
    Err(Error::NOT_AVAILABLE)
}

/// Stands for a function whose capability is never granted.
extern "C" fn lacks_capability() -> Status {
    Err(Error::MUST_POSSESS_CAPABILITY)
}

/// Runs `body` inside the VM, in the caller's handle scope. An exception that was pending is so again afterwards.
fn in_vm(body: impl FnOnce(&mut Env) -> Status) -> Status {
    ensure(Phase::has_started() && !exit::has_ended(), Error::WRONG_PHASE)?;
    JniEnv::current().ok_or(Error::UNATTACHED_THREAD)?.enter_bare(|env| {
        let earlier = env.take_exception();
        let status = body(env);
        if let Some(exception) = earlier {
            env.throw(exception);
            env.delete_local(exception);
        }
        status
    })
}

/// As [`in_vm`], for a function that returns no reference, and so can have a scope of its own.
fn in_scope(body: impl FnOnce(&mut Env) -> Status) -> Status {
    in_vm(|env| env.scope(body))
}

/// As [`in_vm`], for a function that is about a `Thread`. Null stands for the current one.
fn on_thread(thread: Object, body: impl FnOnce(&mut Env, Local) -> Status) -> Status {
    in_vm(|env| {
        let thread = thread_in(env, thread.or(Some(env.current_thread.handle())))?;
        let status = body(env, thread);
        env.delete_local(thread);
        status
    })
}

/// A handle of the object that an agent has passed, if that is an instance of `class`.
fn instance_in(env: &Env, object: Object, class: &jdk::JdkClass, error: Error) -> Result<Local, Error> {
    env.load(object).filter(|&object| class.is_supertype_of(class_of(object))).map(Obj::local).ok_or(error)
}

fn thread_in(env: &Env, thread: Object) -> Result<Local, Error> {
    instance_in(env, thread, &jdk::thread::CLASS, Error::INVALID_THREAD)
}

fn class_in(env: &Env, mirror: Object) -> Result<Class, Error> {
    env.load(mirror).and_then(phin_interpreter::mirrored_class).ok_or(Error::INVALID_CLASS)
}

/// A new local reference.
fn reference(env: &Env, object: impl Pointer) -> Object {
    env.local(object).map(Local::handle)
}

fn answer<T>(out: Out<T>, value: T) -> Status {
    ensure(out.is_wanted(), Error::NULL_POINTER).map(|()| out.set(value))
}

/// A copy of `items` with a zero after it, for the agent to deallocate.
fn block<T: Copy>(items: &[T]) -> Result<Block<T>, Error> {
    Block::copy_of(items).ok_or(Error::OUT_OF_MEMORY)
}

fn answer_list<T: Copy>(count: Out<i32>, out: Out<Block<T>>, items: &[T]) -> Status {
    answer(count, items.len() as i32)?;
    answer(out, block(items)?)
}

/// As [`block`], for a text. It is null if there is none.
fn text(text: Option<Mutf8<'_>>) -> Result<Block<u8>, Error> {
    text.map_or(Ok(Block::default()), |text| block(text.as_bytes()))
}

/// The elements of an agent's array.
///
/// # Safety
/// Unless it is null, it has `count` of them.
unsafe fn listed<T: Copy>(count: i32, items: Buffer<T>) -> Result<Vec<T>, Error> {
    ensure(count >= 0, Error::ILLEGAL_ARGUMENT)?;
    // SAFETY: They are there, since it is not null.
    ensure(count == 0 || !items.is_null(), Error::NULL_POINTER).map(|()| unsafe { items.to_vec(count) })
}
