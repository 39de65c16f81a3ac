//! `Throwable` and `StackTraceElement`.

use phin_runtime::backtrace;
use phin_runtime::prelude::*;

use crate::{Native, native};

const OUT_OF_BOUNDS: &str = "java/lang/IndexOutOfBoundsException";

pub(super) static THROWABLE: &[Native] = &[
    native!("fillInStackTrace", |env: &mut Env, this: Local| backtrace::fill_in_stack_trace(env, this).map(|()| this)),
    native!("getStackTraceDepth", |env: &mut Env, this: Local| backtrace::backtrace_frames(env, this).len() as i32),
    native!("getStackTraceElement", |env: &mut Env, this: Local, index: i32| {
        match backtrace::backtrace_frames(env, this).get(index as usize) {
            Some(&frame) => backtrace::new_stack_trace_element(env, frame),
            None => env.throw_without_message(OUT_OF_BOUNDS),
        }
    }),
];

pub(super) static STACK_TRACE_ELEMENT: &[Native] = &[native!("initStackTraceElements", describe_frames)];

/// `holder` is the throwable or, since JDK 19, its backtrace.
fn describe_frames(env: &mut Env, elements: Local, holder: Local) -> JavaResult<()> {
    let (elements, frames) = (env.elements(elements), backtrace::backtrace_frames(env, holder));
    if elements.len() != frames.len() {
        return env.throw_without_message(OUT_OF_BOUNDS);
    }
    elements.into_iter().zip(frames).try_for_each(|(element, frame)| {
        env.scope(|env| env.require(element).and_then(|element| backtrace::describe_frame(env, element, frame)))
    })
}
