//! An instruction's first run: resolution, initialization, and rewriting it so that the next run needs neither.
//!
//! The operands are written first, into bytes that the running handler does not read, and then the handler in one store.
//! Both happen under the lock of the method's profile, through which racing threads agree.

use phin_classfile::{Bci, Instruction};

use super::calls::{argument_count, call_selected, receiver};
use super::cursor::{A, WIDE};
use super::objects::note_null;
use super::{Cursor, Handler, Object, Resume, detour, encode_action};
use crate::attachments::{bytecode, profile};
use crate::code::{Code, SiteIndex};
use crate::link::Receivers;
use crate::types::TypeInfo;
use crate::{Action, CallTarget, Class, JavaResult, Linked, Method, Thread, Trap, VirtualCall};

pub(super) extern "C" fn unlinked(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, link, thread)
}

/// An instruction that is being linked.
struct Subject {
    site: SiteIndex,
    at: Cursor,
    method: Method,
    bci: Bci,
    instruction: Instruction<'static>,
}

/// Also runs when a virtual call meets a receiver that it has no method for.
pub(super) fn link(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let subject = Subject::new(at.code(), at.code().site_at(at.ip), at);
    match subject.instruction {
        // A test of null resolves nothing (JVMS 6.5).
        Instruction::CheckCast(_) if Object::new(at.get(at.a())).is_none() => {
            note_null(at);
            return Ok(Resume::at(at.skip(3)));
        }
        Instruction::InstanceOf(_) if Object::new(at.get(at.b())).is_none() => {
            note_null(at);
            return Ok(Resume::after(at, 3, 0));
        }
        _ => {}
    }
    let action = subject.resolve(thread)?;
    if let Action::Call(CallTarget::Virtual(call)) = action {
        let count = argument_count(call.resolved.argument_count());
        let Some(receiver) = receiver(at, count) else { return thread.refuse(Trap::NullPointer) };
        let selected = subject.meet_receiver(thread, call, receiver.type_info())?;
        return call_selected(thread, at, count, selected);
    }
    if let Some(class) = action.initializes().filter(|class| !class.is_initialized()) {
        // The initializer may come here too, and the compiler may look while it runs.
        profile(subject.method).record(subject.bci, action, |_| {});
        thread.runtime().initialize(thread, class, subject.method, &action)?;
    }
    Ok(Resume { handler: subject.rewrite(thread, action, |_| {}).1, at, accumulator: 0 })
}

impl Thread {
    /// Links an instruction as its run did when [`Runtime::linked`](crate::Runtime::linked) told of it, but initializes
    /// nothing. The method's bytecode is verified or trusted. Returns false if another thread has been there first.
    pub fn link_ahead(&mut self, Linked { method, site, receiver }: Linked) -> JavaResult<bool> {
        let (code, site) = (Code::of(self, method), SiteIndex(site));
        let subject = Subject::new(code, site, code.instruction(site));
        if receiver.is_none() && !std::ptr::fn_addr_eq(subject.at.handler(), super::unlinked().handler) {
            return Ok(false);
        }
        match (subject.resolve(self)?, receiver) {
            (Action::Call(CallTarget::Virtual(call)), Some(class)) => {
                if matches!(call.seen, Receivers::One(seen, _) if seen == class) {
                    return Ok(false);
                }
                subject.meet_receiver(self, call, TypeInfo::of_class(class))?;
            }
            (Action::Call(CallTarget::Virtual(_)), None) => {}
            (action, _) => _ = subject.rewrite(self, action, |_| {}),
        }
        Ok(true)
    }
}

impl Subject {
    fn new(code: &'static Code, site: SiteIndex, at: Cursor) -> Self {
        let (method, bci) = (code.method, code.site(site).bci.into());
        let decoded = bytecode(method).and_then(|code| code.instruction_at(bci).ok());
        Self { site, at, method, bci, instruction: decoded.expect("a site has an instruction").instruction }
    }

    fn resolve(&self, thread: &mut Thread) -> JavaResult<Action> {
        if let Some(action) = profile(self.method).action_at(self.bci) {
            return Ok(action);
        }
        let action = thread.runtime().link(thread, self.method, self.bci, self.instruction)?;
        if !matches!(action, Action::Call(CallTarget::Virtual(_))) {
            self.report(thread, &action, None);
        }
        Ok(action)
    }

    fn report(&self, thread: &Thread, action: &Action, receiver: Option<Class>) {
        thread.runtime().linked(Linked { method: self.method, site: self.site.0, receiver }, self.instruction, action);
    }

    /// Records `action` unless another thread was first, and lets `update` change the one that stands. Returns that with
    /// its handler, which is installed unless a class has yet to be initialized.
    fn rewrite(&self, thread: &Thread, action: Action, update: impl FnOnce(&mut Action)) -> (Action, Handler) {
        let inputs = match (action, self.instruction) {
            (Action::Call(CallTarget::Static(callee) | CallTarget::Special(callee)), _) => callee.argument_count(),
            (Action::Call(CallTarget::Virtual(call)), _) => call.resolved.argument_count(),
            (Action::Call(_), instruction) => crate::call_type(self.method, instruction).0,
            (_, Instruction::NewMultiArray(_, dimensions)) => dimensions.into(),
            _ => 0,
        };
        profile(self.method).record(self.bci, action, |action| {
            update(action);
            let encoding = encode_action(thread.machine(), action, inputs);
            // SAFETY: The profile's lock for this instruction is held.
            unsafe {
                self.at.add_operands(A, encoding.operands);
                self.at.add_operands(WIDE, encoding.wide.unwrap_or(0));
            }
            if action.is_ready_in(self.method) {
                self.at.patch(encoding.handler);
            }
            (*action, encoding.handler)
        })
    }

    /// Selects the method for a receiver, and makes the call quick for the next of its class.
    fn meet_receiver(&self, thread: &mut Thread, call: VirtualCall, receiver: &TypeInfo) -> JavaResult<Method> {
        let class = receiver.class();
        let selected = match call.seen {
            Receivers::None => call.select(class),
            _ => call.select_and_cache(receiver, thread.machine()),
        };
        let selected = selected.or_else(|error| thread.refuse(Trap::Linkage(error)))?;
        let nameable = receiver.class_for_code_of(self.method);
        let mut first = None;
        let (action, _) = self.rewrite(thread, Action::Call(CallTarget::Virtual(call)), |action| {
            if let Action::Call(CallTarget::Virtual(call)) = action {
                call.seen = match call.seen {
                    Receivers::None if nameable.is_some() => Receivers::One(class, selected),
                    Receivers::One(seen, _) if Some(seen) == nameable => call.seen,
                    Receivers::One(seen, _) => {
                        first = Some(seen);
                        Receivers::Many
                    }
                    Receivers::None | Receivers::Many => Receivers::Many,
                };
            }
        });
        if matches!(action, Action::Call(CallTarget::Virtual(VirtualCall { seen: Receivers::Many, .. }))) {
            let met = first.map(Some).into_iter().chain([nameable]);
            met.for_each(|class| profile(self.method).count_receiver(self.bci, class));
        }
        self.report(thread, &action, receiver.mirrored().is_none().then_some(class));
        Ok(selected)
    }
}
