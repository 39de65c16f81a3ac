//! Inlining. A callee is walked like any other method, with its registers above its caller's.
//!
//! Only methods without handlers or monitors are inlined, so unwinding needs to know only the outermost method. Nothing
//! is assumed that a later class could make false, so inlined code never has to be undone.

use phin_classfile::Local;
use phin_classfile::instruction::Kind;
use smallvec::SmallVec;

use super::blocks::Flow;
use super::calls::Call;
use super::facts::{Fact, Facts, Place};
use super::outline::Outline;
use super::stack::Value;
use super::{Tier, Walk, argument_kinds};
use crate::attachments::bytecode;
use crate::ir::{Label, Op, Reg, Scope, inline_chain};
use crate::{Action, Class, Inlining, Method, Target, VirtualCall};

/// How large a callee may be, in bytes of bytecode, how deep, and how large the caller may have become.
struct Limits {
    bytes: usize,
    depth: usize,
    instructions: usize,
}

const SMALL: Limits = Limits { bytes: 40, depth: 12, instructions: 2500 };
const HOT: Limits = Limits { bytes: 260, depth: 8, instructions: 800 };
const FORCED: Limits = Limits { bytes: 4000, depth: 48, instructions: 5000 };
/// Inlining stops long before registers or scopes run out of numbers.
const MAX_FIRST_REGISTER: u16 = 2000;
const MAX_SCOPES: usize = 2000;

/// The state of a walk that is of an inlined callee.
pub(super) struct Inlined {
    /// By register: the arguments that stay where the caller has them, because the callee never writes to them.
    arguments: SmallVec<[Option<Value>; 8]>,
    join: Join,
}

/// Where the paths out of an inlined call meet.
struct Join {
    label: Label,
    /// The caller's temporary for the result.
    result: Reg,
    /// What holds on all paths so far; `None` while there is none.
    facts: Option<Facts>,
    paths: usize,
}

impl Inlined {
    pub fn argument(&self, register: u16) -> Option<Value> {
        self.arguments.get(usize::from(register)).copied().flatten()
    }
}

impl Walk<'_, '_> {
    pub(super) fn may_inline(&self, callee: Method, call: Call) -> bool {
        let (machine, body) = (self.output.machine, &self.output.body);
        let substitute = machine.substitute(callee);
        let Some(code) = bytecode(callee).filter(|_| substitute.leaf.is_none() && !substitute.is_native) else {
            return false;
        };
        let inlining = machine.runtime.inlining(callee);
        let callers = || inline_chain(&body.scopes, self.origin);
        let fits = |limits: &Limits| {
            code.bytes.len() <= limits.bytes
                && body.insts.len() <= limits.instructions
                && callers().count() <= limits.depth
        };
        let is_hot = || self.output.tier == Tier::Optimized && crate::execute::is_warm(machine, callee);
        let is_worthwhile = match inlining {
            Inlining::Always => fits(&FORCED),
            Inlining::IfWorthwhile => {
                (fits(&SMALL) || fits(&HOT) && is_hot()) && callers().all(|(caller, _)| caller != callee)
            }
            Inlining::Never => false,
        };
        let is_plain = || {
            let outline = Outline::of(Some(code), &[]);
            !outline.has_monitors && !outline.has_subroutines
        };
        is_worthwhile
            && usize::from(self.temporaries.0) + self.stack.len() < MAX_FIRST_REGISTER.into()
            && body.scopes.len() < MAX_SCOPES
            && callee.argument_count() == call.arguments
            && callee.return_type().is_some() == call.result.is_some()
            && callee.holder().is_linked()
            && !callee.is_synchronized()
            && code.handlers.is_empty()
            && is_plain()
    }

    pub(super) fn check_receiver(&mut self, call: Call) {
        if !self.is_not_null(self.peek(call.arguments - 1).place) {
            let receiver = self.input_at(call.arguments - 1);
            self.emit(Op::NullCheck, None, [receiver]);
            self.note_not_null(Place::Reg(receiver.reg));
        }
    }

    pub(super) fn inline(&mut self, call: Call, callee: Method) -> Flow {
        if !callee.is_static() {
            self.check_receiver(call);
        }
        let join = self.walk_callee(call, callee);
        self.finish_join(call, join)
    }

    /// Inlines `callee` for receivers of exactly `class`, and dispatches as usual for others.
    pub(super) fn inline_behind_guard(
        &mut self,
        call: Call,
        class: Class,
        callee: Method,
        otherwise: VirtualCall,
    ) -> Flow {
        let (receiver, other_receiver) = (self.input_at(call.arguments - 1), self.output.body.new_label());
        self.emit(Op::Guard(class, other_receiver), None, [receiver]);
        let (stack, facts) = (self.stack.clone(), self.output.facts.clone());
        self.output.facts.learn(receiver.reg, Fact::Exactly(class));
        let mut join = self.walk_callee(call, callee);

        let first_cold = self.output.body.insts.len();
        (self.stack, self.output.facts) = (stack, facts);
        self.emit(Op::Label(other_receiver), None, []);
        let inputs = self.pop_arguments(call.arguments);
        let output = call.result.map(|kind| super::var(join.result, kind));
        self.emit(Op::Linked(Action::Call(Target::Virtual(otherwise))), output, inputs);
        self.arrive(&mut join);
        self.output.cold.extend(self.output.body.insts.drain(first_cold..));
        self.finish_join(call, join)
    }

    /// Pops the arguments and translates the callee.
    fn walk_callee(&mut self, call: Call, callee: Method) -> Join {
        let base = self.temporary(self.stack.len().max(self.reach));
        let mut arguments: SmallVec<[Option<Value>; 8]> = (0..call.arguments).map(|_| Some(self.pop())).collect();
        arguments.reverse();
        let result = self.temporary(self.stack.len());
        let base = base.max(self.temporary(self.stack.len() + 1));
        let join = Join { label: self.output.body.new_label(), result, facts: None, paths: 0 };
        self.output.body.scopes.push(Scope { method: callee, caller: Some(self.origin) });

        let kinds = argument_kinds(callee);
        let mut walk = Walk::new(self.output, callee, bytecode(callee), &kinds, base);
        let mut local = Local(0);
        for (argument, &kind) in arguments.iter_mut().zip(&kinds) {
            if let Some(value) = argument.take_if(|_| walk.outline.is_written(local)) {
                walk.copy(walk.local(kind, local), value);
            }
            local.0 += kind.slots() as u16;
        }
        walk.inlined = Some(Inlined { arguments, join });
        walk.translate_blocks();
        walk.inlined.expect("it was set above").join
    }

    pub(super) fn return_to_caller(&mut self, has_result: bool) {
        let mut inlined = self.inlined.take().expect("only an inlined callee has a caller");
        if has_result {
            let value = self.pop();
            self.assign(inlined.join.result, value);
        }
        self.arrive(&mut inlined.join);
        self.inlined = Some(inlined);
    }

    fn arrive(&mut self, join: &mut Join) {
        join.facts.get_or_insert_with(|| self.output.facts.clone()).meet(&self.output.facts);
        join.paths += 1;
        self.emit(Op::Jump(join.label), None, []);
    }

    fn finish_join(&mut self, call: Call, join: Join) -> Flow {
        let Some(mut facts) = join.facts else { return Flow::Ends };
        facts.generalize(Reg(join.result.0 + u16::from(call.result.is_some())));
        self.output.facts = facts;
        if !self.remove_jump_to(join.label) || join.paths > 1 {
            self.emit(Op::Label(join.label), None, []);
        }
        if let Some(kind) = call.result {
            self.push(Value { kind, place: Place::Reg(join.result) });
        }
        Flow::Continues
    }

    /// A register that holds the reference `depth` values below the top, which stays on the stack.
    fn input_at(&mut self, depth: usize) -> crate::ir::Var {
        let value = self.peek(depth);
        let slots_above: usize = (0..depth).map(|above| self.peek(above).kind.slots()).sum();
        let reg =
            if let Place::Reg(reg) = value.place { reg } else { self.temporary(self.stack.len() - slots_above - 1) };
        self.copy(reg, value);
        super::var(reg, Kind::Reference)
    }
}
