//! `Unsafe`, but for [memory](super::memory): layout, classes and parking.

use std::time::Duration;

use phin_heap::ELEMENTS_OFFSET;
use phin_interpreter::Intrinsic;
use phin_linker::{Reason, size_of_value};
use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use phin_runtime::prelude::*;
use phin_runtime::{classes, reflect, threads};

use crate::class::cause_by_caller;
use crate::{Native, Unused, define_class, native};

type Reference = Option<Local>;

pub(super) static NATIVES: &[Native] = &[
    native!("objectFieldOffset0", |env: &mut Env, _: Unused, field: Local| reflected(env, field, false)
        .map(field_offset)),
    native!("staticFieldOffset0", |env: &mut Env, _: Unused, field: Local| reflected(env, field, true)
        .map(field_offset)),
    native!("staticFieldBase0", |env: &mut Env, _: Unused, field: Local| reflected(env, field, true)
        .map(Field::holder)),
    native!("objectFieldOffset1", offset_by_name),
    native!("arrayBaseOffset0", |env: &mut Env, _: Unused, class: Class| component(env, class)
        .map(|_| ELEMENTS_OFFSET as i32)),
    native!("arrayIndexScale0", |env: &mut Env, _: Unused, class: Class| {
        component(env, class).map(|component| size_of_value(component.base_type()) as i32)
    }),
    native!("addressSize0", |_: &mut Env| size_of::<usize>() as i32),
    native!("pageSize", |_: &mut Env| phin_runtime::system::page_size()),
    native!("isBigEndian0", |_: &mut Env| cfg!(target_endian = "big")),
    native!("unalignedAccess0", |_: &mut Env| true),
    native!("shouldBeInitialized0", leaf: |_: &Env, _: Unused, class: Class| Some(class.file().is_some() && !class.is_initialized())),
    native!("ensureClassInitialized0", |env: &mut Env, _: Unused, class: Class| {
        classes::initialize(env, class, cause_by_caller(env, Reason::Reflection))
    }),
    native!("allocateInstance", |env: &mut Env, _: Unused, class: Class| classes::allocate_instance(env, class), leaf: allocate_quickly).intrinsic(Intrinsic::AllocateInstance),
    native!("defineClass0", |env: &mut Env,
                             _: Unused,
                             name: Reference,
                             bytes: Local,
                             offset: i32,
                             length: i32,
                             loader: Reference,
                             domain: Reference| {
        define_class(env, loader, name, bytes, offset, length, domain, None)
    }),
    native!("throwException", |env: &mut Env, _: Unused, exception: Local| JavaResult::<()>::Err(env.throw(exception))),
    native!("park", park),
    native!("unpark", |env: &mut Env, _: Unused, thread: Reference| {
        if let Some(thread) = env.load(thread).and_then(|thread| vm().threads.find(thread)) {
            thread.waker.unpark();
        }
    }),
    native!("getLoadAverage0", |env: &mut Env, _: Unused, averages: Local, count: i32| {
        let averages = env.obj(averages).elements::<f64>();
        // SAFETY: It writes no more elements than the array has.
        unsafe { libc::getloadavg(averages.cast(), count.min(averages.len() as i32)) }
    }),
];

/// Where `Unsafe` finds a field.
pub(crate) fn field_offset(field: Field) -> i64 {
    phin_runtime::classes::field_offset(field).into()
}

fn reflected(env: &mut Env, object: Local, is_static: bool) -> JavaResult<Field> {
    let field = reflect::reflected_field(env, object).filter(|field| field.is_static() == is_static);
    field.map_or_else(|| env.throw_without_message(ILLEGAL_ARGUMENT), Ok)
}

fn offset_by_name(env: &mut Env, _: Unused, class: Class, name: Local) -> JavaResult<i64> {
    let name = env.mutf8(name);
    let field = class.fields().find(|field| field.name() == name.as_mutf8());
    field.map(field_offset).map_or_else(|| env.throw_new(INTERNAL_ERROR, name), Ok)
}

fn component(env: &mut Env, class: Class) -> JavaResult<Class> {
    class.component().map_or_else(|| env.throw_without_message(ILLEGAL_ARGUMENT), Ok)
}

fn allocate_quickly(env: &Env, _: Unused, class: Class) -> Option<super::Raw> {
    if !class.is_initialized()
        || class.is_abstract()
        || class.is_interface()
        || jdk::class::CLASS.loaded() == Some(class)
    {
        return None;
    }
    // SAFETY: The thread is running, the class can have instances, and a new object is current.
    Some(super::Raw::of(unsafe { env.adopt(env.try_new_instance(class.attachment().shape())?) }))
}

/// `time` is a deadline in milliseconds since 1970, or else nanoseconds from now, with zero for no limit.
fn park(env: &mut Env, _: Unused, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    let timeout = match is_absolute {
        true => Some(Duration::from_millis(amount).saturating_sub(phin_runtime::system::since_epoch())),
        false => (time != 0).then(|| Duration::from_nanos(amount)),
    };
    threads::park_for(env, timeout);
}
