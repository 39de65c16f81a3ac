//! What tools ask about threads and their groups, read without running any Java code.

use phin_classfile::Constant;
use phin_interpreter::Frame;

use super::{Status, is_virtual};
use crate::jdk::releases::ThreadAttribute;
use crate::jdk::{reference, thread, thread_constants, thread_group, thread_holder, virtual_thread};
use crate::prelude::*;

/// The frames of a yield are no deeper than this.
const MAX_YIELD_FRAMES: usize = 8;

/// What a `Thread` is doing. For a virtual thread that is mounted, that is what its carrier does.
pub fn thread_status(thread: Obj<'_>) -> Status {
    let of_platform =
        |thread| ThreadAttribute::Status.locate(thread).and_then(|(it, at)| Status::from_bits(it.get_volatile(at)));
    if !is_virtual(thread) {
        return of_platform(thread).unwrap_or(Status::New);
    }
    // The states have other numbers in each release, and the same names.
    let (class, state) = (class_of(thread), thread.get_volatile::<i32>(virtual_thread::STATE.offset()) & 0xFF);
    let is_named =
        |field: &Field| field.constant_value().is_some_and(|it| class.pool().get(it) == Ok(Constant::Integer(state)));
    match class.fields().find(is_named).map_or(&[][..], |field| field.name().as_bytes()) {
        b"NEW" => Status::New,
        b"TERMINATED" => Status::Terminated,
        b"PARKED" | b"PINNED" => Status::Parked,
        b"TIMED_PARKED" | b"TIMED_PINNED" => Status::ParkedWithTimeout,
        b"BLOCKING" | b"BLOCKED" => Status::Blocked,
        b"WAIT" => Status::Waiting,
        b"TIMED_WAIT" => Status::WaitingWithTimeout,
        _ => {
            thread.get_ref_volatile(virtual_thread::CARRIER.offset()).and_then(of_platform).unwrap_or(Status::Runnable)
        }
    }
}

/// The `ThreadGroup` that a `Thread` has been made in.
pub fn group_of<'a>(env: &'a Env, thread: Obj<'a>) -> Option<Obj<'a>> {
    if is_virtual(thread) {
        return env.mirror(thread_constants::CLASS.loaded()?).get_ref(thread_constants::VIRTUAL_GROUP.offset());
    }
    match thread::HOLDER.offset_if_any() {
        Some(holder) => thread.get_ref(holder)?.get_ref(thread_holder::GROUP.offset()),
        None => thread.get_ref(thread::GROUP.offset()),
    }
}

/// The groups that have a `ThreadGroup` as their parent. Since JDK 19 it holds most of them weakly.
pub fn subgroups_of(group: Obj<'_>) -> Vec<Obj<'_>> {
    let listed = |field: &jdk::JdkField| {
        let array = field.offset_if_any().and_then(|offset| group.get_ref(offset));
        array.into_iter().flat_map(|array| (0..array.length()).filter_map(move |index| array.element_ref(index)))
    };
    let weak = listed(&thread_group::WEAK_GROUPS).filter_map(|it| it.get_ref(reference::REFERENT.offset()));
    listed(&thread_group::GROUPS).chain(weak).collect()
}

/// How many of a virtual thread's innermost frames are those of a yield. Which they are changes as it leaves its carrier
/// and comes back, so a debugger is not shown them.
pub fn yielding_frames(frames: impl Iterator<Item = Frame>) -> usize {
    let is_yield = |it: Frame| it.method.name() == "yieldContinuation" && virtual_thread::CLASS.is(it.method.holder());
    frames.take(MAX_YIELD_FRAMES).position(is_yield).map_or(0, |position| position + 1)
}
