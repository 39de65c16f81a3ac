//! Breakpoints and watched fields, which are what makes the interpreter mark an instruction.

use parking_lot::{Mutex, MutexGuard};
use phin_classfile::{Bci, Instruction, PoolIndex};
use phin_linker::FieldUse;
use phin_runtime::prelude::*;

use super::environment::{AgentId, Environment};
use super::error::{Error, Status};
use super::events::Event;
use super::ids::is_obsolete;

/// What an agent has asked to hear of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    /// With the method in its first edition.
    Breakpoint(Method, Bci),
    /// With the event for the kind of access.
    Watch(Field, Event),
}

/// The lock is never held across a safepoint.
#[derive(Default)]
struct Marks(Mutex<Vec<(AgentId, Mark)>>);

fn all() -> MutexGuard<'static, Vec<(AgentId, Mark)>> {
    vm().state::<Marks>().0.lock()
}

impl Mark {
    fn holder(self) -> Class {
        match self {
            Self::Breakpoint(method, _) => method.holder(),
            Self::Watch(field, _) => field.holder(),
        }
    }

    /// The methods whose instructions it may mark. The world is stopped.
    fn methods(self) -> Vec<Method> {
        let editions = |class: Class| class.later_editions().chain([class]);
        match self {
            Self::Breakpoint(method, _) => {
                editions(method.holder()).filter_map(|edition| edition.declared_method(method.signature())).collect()
            }
            Self::Watch(..) => {
                vm().registry.classes().into_iter().flat_map(editions).flat_map(Class::methods).collect()
            }
        }
    }

    pub fn is_set_by(self, agent: &Environment) -> bool {
        all().contains(&(agent.id(), self))
    }

    /// Sets or clears it for `agent`. The caller keeps its class loaded.
    pub fn set(self, env: &mut Env, agent: &Environment, is_wanted: bool) -> Status {
        let mut all = all();
        match (all.iter().position(|&entry| entry == (agent.id(), self)), is_wanted) {
            (Some(_), true) => return Err(Error::DUPLICATE),
            (None, false) => return Err(Error::NOT_FOUND),
            (Some(position), false) => _ = all.swap_remove(position),
            (None, true) => all.push((agent.id(), self)),
        }
        drop(all);
        env.update_marks(|| self.methods());
        Ok(())
    }
}

/// How `instruction` uses which field, and the event for that.
pub(super) fn field_access(instruction: Instruction<'_>) -> Option<(PoolIndex, FieldUse, Event)> {
    match instruction {
        Instruction::GetField(index) => Some((index, FieldUse::GetField, Event::FieldAccess)),
        Instruction::GetStatic(index) => Some((index, FieldUse::GetStatic, Event::FieldAccess)),
        Instruction::PutField(index) => Some((index, FieldUse::PutField, Event::FieldModification)),
        Instruction::PutStatic(index) => Some((index, FieldUse::PutStatic, Event::FieldModification)),
        _ => None,
    }
}

/// Whether an instruction of `method` may use a watched field. Nothing is resolved, so only the name and the type count.
pub(super) fn may_be_watched(method: Method, instruction: Instruction<'_>) -> bool {
    let Some((index, _, event)) = field_access(instruction) else { return false };
    let Ok(named) = method.pool().member_ref(index) else { return false };
    all().iter().any(|&(_, mark)| {
        matches!(mark, Mark::Watch(field, watched)
            if watched == event && field.name() == named.name && field.descriptor() == named.descriptor)
    })
}

/// The instructions of `method` that are to be marked.
pub(super) fn in_method(method: Method) -> Vec<Bci> {
    let (mut marked, mut has_watches) = (Vec::new(), false);
    for &(_, mark) in all().iter() {
        match mark {
            Mark::Breakpoint(own, bci) if own == method.original() && !is_obsolete(method) => marked.push(bci),
            Mark::Breakpoint(..) => {}
            Mark::Watch(..) => has_watches = true,
        }
    }
    let instructions = method.code().filter(|_| has_watches).into_iter().flat_map(|code| code.instructions().flatten());
    marked.extend(instructions.filter(|it| may_be_watched(method, it.instruction)).map(|it| it.bci));
    marked
}

/// Clears the marks that `is_unwanted` chooses.
fn clear(env: &mut Env, is_unwanted: impl Fn(AgentId, Mark) -> bool) {
    if all().iter().any(|&(agent, mark)| is_unwanted(agent, mark)) {
        env.update_marks(|| {
            let cleared: Vec<_> = all().extract_if(.., |&mut (agent, mark)| is_unwanted(agent, mark)).collect();
            cleared.into_iter().flat_map(|(_, mark)| mark.methods()).collect()
        });
    }
}

pub(super) fn forget_agent(env: &mut Env, agent: &Environment) {
    clear(env, |owner, _| owner == agent.id());
}

/// A class loses its breakpoints when it is redefined.
pub(super) fn redefined(env: &mut Env, class: Class) {
    clear(env, |_, mark| matches!(mark, Mark::Breakpoint(..)) && mark.holder() == class);
}

pub(super) fn unloaded(class: Class) {
    if vm().machine.is_debuggable() {
        all().retain(|&(_, mark)| mark.holder() != class);
    }
}
