//! An instruction's first run: resolution, initialization, and rewriting it so that the next run needs neither.
//!
//! The operands are written first, into bits that the running handler does not read, and then the handler in one store.
//! Racing threads write the same operands, since they agree through the method's profile.

use std::sync::atomic::Ordering::Relaxed;

use phin_classfile::instruction::InvokeKind;
use phin_classfile::{Bci, Instruction, MethodDescriptor};

use super::calls::{argument_count, call_selected, receiver};
use super::{Cursor, Object, Resume, detour, encode_action};
use crate::attachments::bytecode;
use crate::link::Receivers;
use crate::{Action, Class, Fault, JavaResult, Method, Target, Thread, VirtualCall};

pub(super) extern "C" fn unlinked(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, link, thread)
}

/// Also runs when a virtual call meets a receiver that it has no method for.
pub(super) fn link(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let code = at.code();
    let (method, bci) = code.positions(code.site_at(at.ip)).next().expect("a site has a position");
    let decoded = bytecode(method).and_then(|code| code.instruction_at(bci).ok()).expect("a site has an instruction");
    let instruction = decoded.instruction;
    match instruction {
        // A test of null resolves nothing (JVMS 6.5).
        Instruction::CheckCast(_) if Object::new(at.get(at.a())).is_none() => return Ok(Resume::at(at.skip(2))),
        Instruction::InstanceOf(_) if Object::new(at.get(at.b())).is_none() => return Ok(Resume::after(at, 2, 0)),
        _ => {}
    }
    let known = method.attachment().profile().action_at(bci);
    let action = match known {
        Some(action) => action,
        None => {
            let action = thread.runtime().link(thread, method, bci, instruction)?;
            *method.attachment().profile().record(bci, action)
        }
    };
    let inputs = match action {
        Action::Call(Target::Static(callee) | Target::Special(callee)) => callee.argument_count(),
        Action::Call(Target::Virtual(call)) => call.resolved.argument_count(),
        _ => listed_inputs(method, instruction),
    };
    if let Action::Call(Target::Virtual(call)) = action {
        return link_virtual_call(thread, at, (method, bci), call, inputs);
    }
    if let Some(class) = action.initializes().filter(|class| !class.is_initialized()) {
        thread.runtime().initialize(thread, class, method, &action)?;
    }
    let handler = write_operands(thread, at, &action, inputs);
    if action.is_ready_in(code.method()) {
        at.patch(handler);
    }
    Ok(Resume { handler, at, accumulator: 0 })
}

fn write_operands(thread: &Thread, at: Cursor, action: &Action, inputs: usize) -> super::Handler {
    let encoding = encode_action(thread.machine(), action, inputs, None);
    at.word(1).fetch_or(encoding.operands, Relaxed);
    if let Some(wide) = encoding.wide {
        at.word(2).store(wide, Relaxed);
    }
    encoding.handler
}

/// The number of inputs of an instruction that has the form of a call.
fn listed_inputs(method: Method, instruction: Instruction<'_>) -> usize {
    let pool = method.holder().pool();
    let (descriptor, receivers) = match instruction {
        Instruction::NewMultiArray(_, dimensions) => return dimensions.into(),
        Instruction::Invoke(kind, index) => {
            (pool.member_ref(index).map(|it| it.descriptor), kind != InvokeKind::Static)
        }
        Instruction::InvokeDynamic(index) => (pool.invoke_dynamic(index).map(|it| it.descriptor), false),
        _ => return 0,
    };
    let descriptor = descriptor.ok().and_then(MethodDescriptor::parse).expect("a resolved call has a descriptor");
    descriptor.parameters().len() + usize::from(receivers)
}

fn link_virtual_call(
    thread: &mut Thread,
    at: Cursor,
    (caller, bci): (Method, Bci),
    call: VirtualCall,
    inputs: usize,
) -> JavaResult<Resume> {
    let count = argument_count(inputs);
    let Some(receiver) = receiver(at, count) else { return thread.fail(Fault::NullPointer) };
    let (info, class) = (receiver.type_info(), receiver.type_info().class());
    let selected = match call.seen {
        Receivers::None => call.select(class),
        _ => call.select_and_cache(info, thread.machine()),
    };
    let selected = selected.or_else(|error| thread.fail(Fault::Linkage(error)))?;

    let mut profile = caller.attachment().profile();
    let action = profile.record(bci, Action::Call(Target::Virtual(call)));
    if let Action::Call(Target::Virtual(call)) = action {
        // Each mirror has a shape of its own, which is not that of its class.
        let is_cacheable = info.mirrored().is_none() && outlives(class, caller.holder());
        call.seen = match call.seen {
            Receivers::None if is_cacheable => Receivers::One(class, selected),
            Receivers::One(seen, _) if seen == class && is_cacheable => call.seen,
            _ => Receivers::Many,
        };
    }
    let action = *action;
    drop(profile);
    at.patch(write_operands(thread, at, &action, inputs));
    call_selected(thread, at, count, selected)
}

/// Whether `class` stays loaded for as long as `user` does. Code may refer only to such classes without keeping them.
fn outlives(class: Class, user: Class) -> bool {
    let arena = class.arena();
    let mut loaders = std::iter::successors(Some(user.loader()), |loader| loader.parent());
    arena.is_permanent() || arena == user.arena() || loaders.any(|loader| loader.arena() == arena)
}
