//! Objects, their tags, and walks over the heap.

use std::ops::ControlFlow;

use phin_heap::ELEMENTS_OFFSET;
use phin_jni::{Block, Buffer, Object, Out};
use phin_runtime::prelude::*;
use phin_runtime::strings::Chars;

use super::{answer, block, class_in, in_scope, in_vm, listed, reference};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::events::Event;
use crate::jvmti::references::{self, Detail, Reference, ReferenceKind, Walk};

/// What a callback's result may have.
const VISIT_OBJECTS: i32 = 0x100;
const VISIT_ABORT: i32 = 0x8000;
/// The objects that a filter leaves out.
const TAGGED: i32 = 0x4;
const UNTAGGED: i32 = 0x8;
const CLASS_TAGGED: i32 = 0x10;
const CLASS_UNTAGGED: i32 = 0x20;

type ReferenceCallback =
    unsafe extern "C" fn(ReferenceKind, Option<&Detail>, i64, i64, i64, *mut i64, *mut i64, i32, usize) -> i32;

/// The start of `jvmtiHeapCallbacks`. The rest is reserved. Each takes the agent's own word last.
#[repr(C)]
pub(super) struct Callbacks {
    object: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, usize) -> i32>,
    reference: Option<ReferenceCallback>,
    field: Option<unsafe extern "C" fn(ReferenceKind, &Detail, i64, *mut i64, u64, i32, usize) -> i32>,
    array: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, i32, usize, usize) -> i32>,
    string: Option<unsafe extern "C" fn(i64, i64, *mut i64, *const u16, i32, usize) -> i32>,
}

/// What an agent wants of a walk.
struct Visitor<'a> {
    filter: i32,
    class: Option<Class>,
    callbacks: &'a Callbacks,
    data: usize,
}

fn on_object(object: Object, body: impl FnOnce(&Env, Obj<'_>) -> Status) -> Status {
    in_vm(|env| body(env, env.load(object).ok_or(Error::INVALID_OBJECT)?))
}

pub(super) extern "C" fn size(_: &Environment, object: Object, out: Out<usize>) -> Status {
    on_object(object, |_, object| answer(out, object.size()))
}

pub(super) extern "C" fn hash_code(_: &Environment, object: Object, out: Out<i32>) -> Status {
    on_object(object, |_, object| answer(out, object.identity_hash()))
}

pub(super) extern "C" fn tag(agent: &Environment, object: Object, out: Out<i64>) -> Status {
    agent.require(Can::TAGS)?;
    on_object(object, |env, object| answer(out, agent.tags.lock().get(env, object)))
}

pub(super) extern "C" fn set_tag(agent: &Environment, object: Object, tag: i64) -> Status {
    agent.require(Can::TAGS)?;
    on_object(object, |env, object| {
        let mut tags = agent.tags.lock();
        if !agent.has_enabled(Event::ObjectFree) {
            tags.tidy();
        }
        tags.set(env, object, tag);
        Ok(())
    })
}

pub(super) unsafe extern "C" fn tagged(
    agent: &Environment,
    wanted_count: i32,
    wanted: Buffer<i64>,
    count: Out<i32>,
    objects: Out<Block<Object>>,
    tags: Out<Block<i64>>,
) -> Status {
    agent.require(Can::TAGS)?;
    // SAFETY: The agent passes that many tags.
    let wanted: rustc_hash::FxHashSet<i64> = unsafe { listed(wanted_count, wanted) }?.into_iter().collect();
    ensure(!wanted.contains(&0), Error::ILLEGAL_ARGUMENT)?;
    in_vm(|env| {
        let found: Vec<_> = agent.tags.lock().objects(env).filter(|(_, tag)| wanted.contains(tag)).collect();
        answer(count, found.len() as i32)?;
        if objects.is_wanted() {
            objects.set(block(&found.iter().map(|&(object, _)| reference(env, object)).collect::<Vec<_>>())?);
        }
        tags.set(block(&found.iter().map(|&(_, tag)| tag).collect::<Vec<_>>())?);
        Ok(())
    })
}

pub(super) extern "C" fn collect(_: &Environment) -> Status {
    in_scope(|env| {
        env.collect_full();
        Ok(())
    })
}

fn flow(result: i32) -> ControlFlow<(), bool> {
    if result & VISIT_ABORT == 0 { ControlFlow::Continue(result & VISIT_OBJECTS != 0) } else { ControlFlow::Break(()) }
}

fn length_of(object: Obj<'_>) -> i32 {
    if class_of(object).is_array() { object.length() as i32 } else { -1 }
}

impl Visitor<'_> {
    fn wants<'w>(&self, walk: &Walk<'w>, object: Obj<'w>) -> bool {
        let own = if walk.tag(object) == 0 { UNTAGGED } else { TAGGED };
        let of_class = if walk.class_tag(object) == 0 { CLASS_UNTAGGED } else { CLASS_TAGGED };
        self.filter & (own | of_class) == 0 && self.class.is_none_or(|class| class == class_of(object))
    }

    fn object<'w>(&self, walk: &mut Walk<'w>, object: Obj<'w>) -> ControlFlow<()> {
        if let Some(callback) = self.callbacks.object.filter(|_| self.wants(walk, object)) {
            let (class_tag, size, length) = (walk.class_tag(object), object.size() as i64, length_of(object));
            // SAFETY: The agent has given the function for this, and what it points to lasts for the call.
            flow(walk.with_tag(object, |_, tag| unsafe { callback(class_tag, size, tag, length, self.data) }))?;
        }
        self.contents(walk, object)
    }

    /// A reference that is not reported is followed.
    fn reference<'w>(
        &self,
        walk: &mut Walk<'w>,
        &Reference { kind, ref detail, from, to }: &Reference<'w>,
    ) -> ControlFlow<(), bool> {
        let Some(callback) = self.callbacks.reference.filter(|_| self.wants(walk, to)) else {
            return ControlFlow::Continue(true);
        };
        let (class_tag, from_class_tag) = (walk.class_tag(to), from.map_or(0, |from| walk.class_tag(from)));
        let (detail, size, length) = (detail.as_ref(), to.size() as i64, length_of(to));
        let call = |tag, from_tag| {
            // SAFETY: The agent has given the function for this, and the tags last for the call.
            unsafe { callback(kind, detail, class_tag, from_class_tag, size, tag, from_tag, length, self.data) }
        };
        flow(walk.with_tag(to, |walk, tag| match from {
            None => call(tag, std::ptr::null_mut()),
            Some(from) if from == to => call(tag, tag),
            Some(from) => walk.with_tag(from, |_, from_tag| call(tag, from_tag)),
        }))
    }

    /// Reports the primitives that an object holds.
    fn contents<'w>(&self, walk: &mut Walk<'w>, object: Obj<'w>) -> ControlFlow<()> {
        if !self.wants(walk, object) {
            return ControlFlow::Continue(());
        }
        let (class, class_tag, size, data) =
            (class_of(object), walk.class_tag(object), object.size() as i64, self.data);
        if let Some(callback) = self.callbacks.field {
            for (kind, index, base_type, bits) in walk.primitives_in(object) {
                let detail = references::index(index);
                // SAFETY: The agent has given the function for this, and what it points to lasts for the call.
                flow(walk.with_tag(object, |_, tag| unsafe {
                    callback(kind, &detail, class_tag, tag, bits, base_type as i32, data)
                }))?;
            }
        }
        if let Some((callback, element)) = self.callbacks.array.zip(class.component().and_then(Class::base_type)) {
            let (count, elements) = (length_of(object), object.raw().address() + ELEMENTS_OFFSET as usize);
            // SAFETY: The agent has given the function for this, and neither the tag nor the array moves.
            flow(walk.with_tag(object, |_, tag| unsafe {
                callback(class_tag, size, tag, count, element as i32, elements, data)
            }))?;
        }
        if let Some(callback) = self.callbacks.string.filter(|_| jdk::string::CLASS.is(class)) {
            let units: Vec<u16> = Chars::of(object).units().collect();
            // SAFETY: The agent has given the function for this, and what it points to lasts for the call.
            flow(walk.with_tag(object, |_, tag| unsafe {
                callback(class_tag, size, tag, units.as_ptr(), units.len() as i32, data)
            }))?;
        }
        ControlFlow::Continue(())
    }
}

fn visit(
    agent: &Environment,
    (filter, class, callbacks, data): (i32, Object, Option<&Callbacks>, usize),
    body: impl FnOnce(&Visitor<'_>, &mut Walk<'_>),
) -> Status {
    agent.require(Can::TAGS)?;
    in_scope(|env| {
        let class = class.map(|_| class_in(env, class)).transpose()?;
        let visitor = Visitor { filter, class, callbacks: callbacks.ok_or(Error::NULL_POINTER)?, data };
        references::walk(env, agent, |walk| body(&visitor, walk));
        Ok(())
    })
}

pub(super) extern "C" fn iterate(
    agent: &Environment,
    filter: i32,
    class: Object,
    callbacks: Option<&Callbacks>,
    data: usize,
) -> Status {
    visit(agent, (filter, class, callbacks, data), |visitor, walk| {
        walk.for_each_object(|walk, object| visitor.object(walk, object))
    })
}

pub(super) extern "C" fn follow(
    agent: &Environment,
    filter: i32,
    class: Object,
    start: Object,
    callbacks: Option<&Callbacks>,
    data: usize,
) -> Status {
    visit(agent, (filter, class, callbacks, data), |visitor, walk| {
        let start = walk.observer().load(start);
        _ = walk.follow(start, |walk, it| visitor.reference(walk, it), |walk, object| visitor.contents(walk, object));
    })
}
