//! An instruction's first run: resolution, initialization, and rewriting it so that the next run needs neither.
//!
//! The operands are written first, into bits that the running handler does not read, and then the handler in one store.
//! Racing threads write the same operands, since they agree through the method's profile.

use std::sync::atomic::Ordering::Relaxed;

use phin_classfile::instruction::InvokeKind;
use phin_classfile::{Bci, Instruction, MethodDescriptor};

use super::calls::{argument_count, call_selected, receiver};
use super::tiers::current_code;
use super::{Cursor, Handler, Object, Resume, detour, encode_action};
use crate::attachments::{bytecode, profile};
use crate::code::{Code, SiteIndex};
use crate::link::Receivers;
use crate::translate::Tier;
use crate::types::TypeInfo;
use crate::{Action, Class, Fault, JavaResult, Linked, Method, Target, Thread, VirtualCall};

pub(super) extern "C" fn unlinked(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, link, thread)
}

/// An instruction that is being linked.
struct Subject {
    code: &'static Code,
    site: SiteIndex,
    at: Cursor,
    /// The method whose bytecode it stands for, which may have been inlined.
    method: Method,
    bci: Bci,
    instruction: Instruction<'static>,
}

/// Also runs when a virtual call meets a receiver that it has no method for.
pub(super) fn link(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let subject = Subject::new(at.code(), at.code().site_at(at.ip), at);
    match subject.instruction {
        // A test of null resolves nothing (JVMS 6.5).
        Instruction::CheckCast(_) if Object::new(at.get(at.a())).is_none() => return Ok(Resume::at(at.skip(2))),
        Instruction::InstanceOf(_) if Object::new(at.get(at.b())).is_none() => return Ok(Resume::after(at, 2, 0)),
        _ => {}
    }
    let action = subject.resolve(thread)?;
    if let Action::Call(Target::Virtual(call)) = action {
        let count = argument_count(call.resolved.argument_count());
        let Some(receiver) = receiver(at, count) else { return thread.fail(Fault::NullPointer) };
        let selected = subject.meet_receiver(thread, call, receiver.type_info())?;
        return call_selected(thread, at, count, selected);
    }
    if let Some(class) = action.initializes().filter(|class| !class.is_initialized()) {
        thread.runtime().initialize(thread, class, subject.method, &action)?;
    }
    Ok(Resume { handler: subject.rewrite(thread, &action), at, accumulator: 0 })
}

impl Thread {
    /// Links an instruction as its run did when [`Runtime::linked`](crate::Runtime::linked) told of it, but initializes
    /// nothing. The method's bytecode is verified or trusted. Returns false if another thread has been there first.
    pub fn link_ahead(&mut self, Linked { method, site, receiver }: Linked) -> JavaResult<bool> {
        self.translate_ahead(method);
        let Some(code) = current_code(method).filter(|code| code.tier == Tier::Baseline) else { return Ok(true) };
        let site = SiteIndex(site);
        let subject = Subject::new(code, site, Cursor { ip: code.at(code.site(site).offset), ..Cursor::NOWHERE });
        if receiver.is_none() && !std::ptr::fn_addr_eq(subject.at.handler(), super::unlinked().handler) {
            return Ok(false);
        }
        match (subject.resolve(self)?, receiver) {
            (Action::Call(Target::Virtual(call)), Some(class)) => {
                if matches!(call.seen, Receivers::One(seen, _) if seen == class) {
                    return Ok(false);
                }
                subject.meet_receiver(self, call, TypeInfo::of_class(class))?;
            }
            (Action::Call(Target::Virtual(_)), None) => {}
            (action, _) => _ = subject.rewrite(self, &action),
        }
        Ok(true)
    }
}

impl Subject {
    fn new(code: &'static Code, site: SiteIndex, at: Cursor) -> Self {
        let (method, bci) = code.positions(site).next().expect("a site has a position");
        let decoded = bytecode(method).and_then(|code| code.instruction_at(bci).ok());
        Self { code, site, at, method, bci, instruction: decoded.expect("a site has an instruction").instruction }
    }

    fn resolve(&self, thread: &mut Thread) -> JavaResult<Action> {
        if let Some(action) = profile(self.method).action_at(self.bci) {
            return Ok(action);
        }
        let action = thread.runtime().link(thread, self.method, self.bci, self.instruction)?;
        if !matches!(action, Action::Call(Target::Virtual(_))) {
            self.report(thread, &action, None);
        }
        Ok(profile(self.method).record(self.bci, action, |_| {}))
    }

    fn report(&self, thread: &Thread, action: &Action, receiver: Option<Class>) {
        if self.code.tier == Tier::Baseline {
            let link = Linked { method: self.method, site: self.site.0, receiver };
            thread.runtime().linked(link, self.instruction, action);
        }
    }

    /// Returns the handler for `action`, which is installed unless a class has yet to be initialized.
    fn rewrite(&self, thread: &Thread, action: &Action) -> Handler {
        let inputs = match *action {
            Action::Call(Target::Static(callee) | Target::Special(callee)) => callee.argument_count(),
            Action::Call(Target::Virtual(call)) => call.resolved.argument_count(),
            _ => listed_inputs(self.method, self.instruction),
        };
        let encoding = encode_action(thread.machine(), action, inputs, None);
        self.at.word(1).fetch_or(encoding.operands, Relaxed);
        if let Some(wide) = encoding.wide {
            self.at.word(2).store(wide, Relaxed);
        }
        if action.is_ready_in(self.code.method()) {
            self.at.patch(encoding.handler);
        }
        encoding.handler
    }

    /// Selects the method for a receiver, and makes the call quick for the next of its class.
    fn meet_receiver(&self, thread: &mut Thread, call: VirtualCall, receiver: &TypeInfo) -> JavaResult<Method> {
        let class = receiver.class();
        let selected = match call.seen {
            Receivers::None => call.select(class),
            _ => call.select_and_cache(receiver, thread.machine()),
        };
        let selected = selected.or_else(|error| thread.fail(Fault::Linkage(error)))?;
        // Each mirror has a shape of its own, which is not that of its class.
        let is_plain = receiver.mirrored().is_none();
        let is_cacheable = is_plain && outlives(class, self.method.holder());

        let action = profile(self.method).record(self.bci, Action::Call(Target::Virtual(call)), |action| {
            if let Action::Call(Target::Virtual(call)) = action {
                call.seen = match call.seen {
                    Receivers::None if is_cacheable => Receivers::One(class, selected),
                    Receivers::One(seen, _) if seen == class && is_cacheable => call.seen,
                    _ => Receivers::Many,
                };
            }
        });
        self.rewrite(thread, &action);
        self.report(thread, &action, is_plain.then_some(class));
        Ok(selected)
    }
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

/// Whether `class` stays loaded for as long as `user` does. Code may refer only to such classes without keeping them.
fn outlives(class: Class, user: Class) -> bool {
    let arena = class.arena();
    let mut loaders = std::iter::successors(Some(user.loader()), |loader| loader.parent());
    arena.is_permanent() || arena == user.arena() || loaders.any(|loader| loader.arena() == arena)
}
