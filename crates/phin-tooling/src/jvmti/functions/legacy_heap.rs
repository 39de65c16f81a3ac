//! The walks over the heap that JVMTI 1.0 had.

use std::ops::ControlFlow;

use phin_jni::Object;
use phin_runtime::prelude::*;

use super::{class_in, in_scope};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::references::{self, Reference, ReferenceKind, Walk};

/// `jvmtiIterationControl`.
const ABORT: i32 = 0;
const CONTINUE: i32 = 1;
/// The bits of `jvmtiHeapObjectFilter`.
const TAGGED: i32 = 1;
const UNTAGGED: i32 = 2;
/// The kinds of roots are numbered from one here.
const ROOT_KINDS_BELOW: i32 = ReferenceKind::JniGlobal as i32 - 1;

type ObjectCallback = unsafe extern "C" fn(i64, i64, *mut i64, usize) -> i32;
type RootCallback = unsafe extern "C" fn(i32, i64, i64, *mut i64, usize) -> i32;
type StackCallback = unsafe extern "C" fn(i32, i64, i64, *mut i64, i64, i32, i64, i32, usize) -> i32;
type ReferenceCallback = unsafe extern "C" fn(i32, i64, i64, *mut i64, i64, i32, usize) -> i32;
type Callbacks = (Option<RootCallback>, Option<StackCallback>, Option<ReferenceCallback>);

fn flow(control: i32) -> ControlFlow<(), bool> {
    if control == ABORT { ControlFlow::Break(()) } else { ControlFlow::Continue(control == CONTINUE) }
}

fn iterate_over(
    agent: &Environment,
    class: Option<Object>,
    filter: i32,
    callback: Option<ObjectCallback>,
    data: usize,
) -> Status {
    agent.require(Can::TAGS)?;
    ensure((TAGGED..=TAGGED | UNTAGGED).contains(&filter), Error::ILLEGAL_ARGUMENT)?;
    let callback = callback.ok_or(Error::NULL_POINTER)?;
    in_scope(|env| {
        let class = class.map(|class| class_in(env, class)).transpose()?;
        references::walk(env, agent, |walk| {
            walk.for_each_object(|walk, object| {
                let passes = filter & if walk.tag(object) == 0 { UNTAGGED } else { TAGGED } != 0;
                if passes && class.is_none_or(|class| class_of(object).is_subtype_of(class)) {
                    let (class_tag, size) = (walk.class_tag(object), object.size() as i64);
                    // SAFETY: The agent has given the function for this, and the tag lasts for the call.
                    flow(walk.with_tag(object, |_, tag| unsafe { callback(class_tag, size, tag, data) }))?;
                }
                ControlFlow::Continue(())
            })
        });
        Ok(())
    })
}

pub(super) extern "C" fn iterate(
    agent: &Environment,
    filter: i32,
    callback: Option<ObjectCallback>,
    data: usize,
) -> Status {
    iterate_over(agent, None, filter, callback, data)
}

pub(super) extern "C" fn iterate_instances(
    agent: &Environment,
    class: Object,
    filter: i32,
    callback: Option<ObjectCallback>,
    data: usize,
) -> Status {
    iterate_over(agent, Some(class), filter, callback, data)
}

/// Without a function for references between objects, none is followed.
fn report<'w>(
    walk: &mut Walk<'w>,
    reference: &Reference<'w>,
    callbacks: Callbacks,
    data: usize,
) -> ControlFlow<(), bool> {
    let &Reference { kind, detail, from, to } = reference;
    let (class_tag, size, from_tag) = (walk.class_tag(to), to.size() as i64, from.map(|from| walk.tag(from)));
    let root_kind = kind as i32 - ROOT_KINDS_BELOW;
    // This version has no kind for a superclass.
    let kind = if kind == ReferenceKind::Superclass { ReferenceKind::Class } else { kind } as i32;
    // SAFETY: The agent has given each function for this, and the tag lasts for the call.
    let control = walk.with_tag(to, |_, tag| unsafe {
        match (from_tag, detail, callbacks) {
            (Some(from_tag), _, (_, _, Some(callback))) => {
                callback(kind, class_tag, size, tag, from_tag, detail.map_or(-1, |it| it[0] as i32), data)
            }
            (None, Some([thread_tag, _, depth, method, _, slot, ..]), (_, Some(callback), _)) => {
                callback(root_kind, class_tag, size, tag, thread_tag, depth as i32, method, slot as i32, data)
            }
            (None, None, (Some(callback), _, _)) => callback(root_kind, class_tag, size, tag, data),
            _ => CONTINUE,
        }
    });
    flow(control).map_continue(|is_followed| is_followed && callbacks.2.is_some())
}

fn follow(agent: &Environment, start: Option<Object>, callbacks: Callbacks, data: usize) -> Status {
    agent.require(Can::TAGS)?;
    in_scope(|env| {
        let start = start.map(|start| env.local(start).ok_or(Error::INVALID_OBJECT)).transpose()?;
        references::walk(env, agent, |walk| {
            let start = walk.observer().load(start);
            _ = walk.follow(start, |walk, it| report(walk, it, callbacks, data), |_, _| ControlFlow::Continue(()));
        });
        Ok(())
    })
}

pub(super) extern "C" fn follow_from(
    agent: &Environment,
    start: Object,
    callback: Option<ReferenceCallback>,
    data: usize,
) -> Status {
    follow(agent, Some(start), (None, None, Some(callback.ok_or(Error::NULL_POINTER)?)), data)
}

pub(super) extern "C" fn follow_roots(
    agent: &Environment,
    root: Option<RootCallback>,
    stack: Option<StackCallback>,
    reference: Option<ReferenceCallback>,
    data: usize,
) -> Status {
    follow(agent, None, (root, stack, reference), data)
}
