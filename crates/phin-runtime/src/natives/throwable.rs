//! `Throwable` and `StackTraceElement`.

use super::{Native, native};
use crate::prelude::*;

const OUT_OF_BOUNDS: &str = "java/lang/IndexOutOfBoundsException";

pub(super) static THROWABLE: &[Native] = &[
    native!("fillInStackTrace", |env: &mut Env, this: Local| env.fill_in_stack_trace(this).map(|()| this)),
    native!("getStackTraceDepth", |env: &mut Env, this: Local| env.backtrace_frames(this).len() as i32),
    native!("getStackTraceElement", |env: &mut Env, this: Local, index: i32| {
        match env.backtrace_frames(this).get(index as usize) {
            Some(&frame) => env.new_stack_trace_element(frame),
            None => env.throw_without_message(OUT_OF_BOUNDS),
        }
    }),
];

pub(super) static STACK_TRACE_ELEMENT: &[Native] = &[native!("initStackTraceElements", describe_frames)];

/// `holder` is the throwable or, since JDK 19, its backtrace.
fn describe_frames(env: &mut Env, elements: Local, holder: Local) -> JavaResult<()> {
    let (elements, frames) = (env.elements(elements), env.backtrace_frames(holder));
    if elements.len() != frames.len() {
        return env.throw_without_message(OUT_OF_BOUNDS);
    }
    elements.into_iter().zip(frames).try_for_each(|(element, frame)| {
        env.scope(|env| env.require(element).and_then(|element| env.describe_frame(element, frame)))
    })
}
