//! `Reflection`: who called, and what the class file allows them.

use phin_classfile::ClassFlags;
use phin_runtime::classes;
use phin_runtime::exceptions::INTERNAL_ERROR;
use phin_runtime::jdk::annotations::{self, Marks};
use phin_runtime::jdk::releases::is_call_plumbing;
use phin_runtime::prelude::*;

use crate::{Native, native};

pub(super) static NATIVES: &[Native] = &[
    native!("getCallerClass", |env: &mut Env, depth: i32| {
        let callers = env.frames().filter(|frame| !is_call_plumbing(frame.method));
        callers.into_iter().nth(depth.try_into().ok()?).map(|frame| frame.method.holder())
    }),
    native!("getCallerClass", caller_class).intrinsic(phin_interpreter::Intrinsic::CallerClass),
    native!("getClassAccessFlags", leaf: |_: &Env, class: Class| Some(access_flags(class))),
    native!("areNestMates", |env: &mut Env, first: Class, second: Class| {
        classes::ask(env, |registry, host| registry.are_nestmates(host, first, second))
    }),
];

/// An array class has none.
pub(super) fn access_flags(class: Class) -> i32 {
    if class.is_array() { 0 } else { (class.flags() & ClassFlags::all()).bits().into() }
}

/// The class of the code that called the method that asks.
fn caller_class(env: &mut Env) -> JavaResult<Option<Class>> {
    let mut methods = env.frames().skip(1).map(|frame| frame.method);
    if methods.next().is_none_or(|asker| annotations::of_method(asker).contains(Marks::CALLER_SENSITIVE)) {
        return Ok(methods.find(|&method| !is_call_plumbing(method)).map(Method::holder));
    }
    drop(methods);
    env.throw_new(INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1")
}
