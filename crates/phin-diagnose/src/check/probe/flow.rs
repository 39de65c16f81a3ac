//! Constant propagation through one method, in which probes decide branches.

use std::collections::BTreeSet;

use phin_classfile::instruction::BinaryOp;
use phin_classfile::{Bci, Code, ConstantPool, ExceptionHandler, Instruction, MethodDescriptor, PoolIndex};
use rustc_hash::FxHashMap;

use super::frame::{Frame, stack_effect};
use super::regions::{self, Fork, Successors};
use super::{Doubt, Listing, Meaning, Named, Prober, Step, Value};
use crate::check::guard::Guard;
use crate::check::scan::signatures::Members;
use crate::check::summary::MemberId;

/// A value chosen under doubt is doubtful itself and may decide another branch. That is followed this many times.
const MAX_PASSES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assumption {
    /// Probes give what they will on this class path.
    ClassPath,
    /// As `ClassPath`, and any class that a parameter names is absent.
    ParameterAbsent,
    /// Probes are calls like any other.
    NoProbes,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// By instruction.
    pub guards: Vec<Guard>,
    /// `None` if it never returns.
    pub returned: Option<Value>,
    pub may_return_null: bool,
    /// What live code stores in static fields.
    pub stored: FxHashMap<MemberId, Value>,
    /// Each `int` and enum constant that live code stores in a static field.
    pub states: Vec<(MemberId, Value)>,
    pub named: Vec<Named>,
    pub listings: Vec<Listing>,
    pub probed_parameter: Option<u16>,
    /// Whether any probe had an outcome.
    pub is_affected: bool,
}

/// How an instruction can end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// Normally, or with an exception that has nothing to do with linkage.
    Quietly,
    Anyhow,
    Abruptly,
}

pub(super) struct Flow<'a, 'data> {
    pool: &'a ConstantPool<'data>,
    steps: &'a [Step<'data>],
    /// Each with whether it catches only the failure to find a class.
    handlers: Vec<(ExceptionHandler, bool)>,
    entry: Frame,
    is_present: &'a mut dyn FnMut(PoolIndex) -> bool,
    assumption: Assumption,
    frames: Vec<Option<Frame>>,
    successors: Vec<Successors>,
    doubts: Vec<Option<Doubt>>,
    /// The doubt of the branches whose sides meet at each instruction.
    meeting_doubts: Vec<Option<Doubt>>,
    pending: BTreeSet<usize>,
    outcome: Outcome,
}

impl<'a, 'data> Flow<'a, 'data> {
    pub(super) fn new(
        code: &Code<'data>,
        pool: &'a ConstantPool<'data>,
        steps: &'a [Step<'data>],
        arguments: usize,
        is_present: &'a mut dyn FnMut(PoolIndex) -> bool,
    ) -> Self {
        let is_for_absence = |row: &ExceptionHandler| {
            let caught = row.catch_type.and_then(|class| pool.class_name(class).ok());
            caught.is_some_and(|it| it == "java/lang/ClassNotFoundException" || it == "java/lang/NoClassDefFoundError")
        };
        let handlers = code.handlers.iter().map(|row| (row, is_for_absence(&row))).collect();
        let (entry, assumption) = (Frame::at_entry(code.max_locals.into(), arguments), Assumption::NoProbes);
        let (frames, successors, doubts, meeting_doubts, pending, outcome) = Default::default();
        Self {
            pool,
            steps,
            handlers,
            entry,
            is_present,
            assumption,
            frames,
            successors,
            doubts,
            meeting_doubts,
            pending,
            outcome,
        }
    }

    pub(super) fn run(&mut self, assumption: Assumption) -> Outcome {
        self.assumption = assumption;
        self.doubts = vec![None; self.steps.len()];
        self.meeting_doubts = self.doubts.clone();
        for _ in 0..MAX_PASSES {
            self.propagate();
            if !self.update_doubts() {
                break;
            }
        }
        self.gather()
    }

    fn propagate(&mut self) {
        self.outcome = Outcome::default();
        self.frames = vec![None; self.steps.len()];
        self.successors = vec![Successors::new(); self.steps.len()];
        self.frames[0] = Some(self.entry.clone());
        self.pending.insert(0);
        while let Some(at) = self.pending.pop_first() {
            if let Some(frame) = self.frames[at].clone() {
                self.execute(at, frame);
            }
        }
    }

    fn position(&self, bci: Bci) -> Option<usize> {
        self.steps.binary_search_by_key(&bci, |step| step.decoded.bci).ok()
    }

    fn go(&mut self, from: usize, to: Bci, frame: &Frame) {
        let Some(to) = self.position(to) else { return };
        if !self.successors[from].contains(&(to as u32)) {
            self.successors[from].push(to as u32);
        }
        let changed = match &mut self.frames[to] {
            Some(known) => known.merge(frame, self.meeting_doubts[to]),
            empty => empty.replace(frame.clone()).is_none(),
        };
        if changed {
            self.pending.insert(to);
        }
    }

    fn target(&self, at: usize) -> Meaning {
        match self.steps[at].target {
            Meaning::Field(field, _) if self.assumption == Assumption::NoProbes => Meaning::Field(field, None),
            Meaning::Variant(variant) => Meaning::Variant(variant),
            _ if self.assumption == Assumption::NoProbes => Meaning::Plain,
            target => target,
        }
    }

    fn execute(&mut self, at: usize, mut frame: Frame) {
        let decoded = self.steps[at].decoded;
        let (popped, pushed) = stack_effect(&decoded.instruction, self.pool);
        let (known, ending) = self.evaluate(at, &frame, popped);
        for position in 0..self.handlers.len() {
            let (row, is_for_absence) = self.handlers[position];
            if row.covers(decoded.bci) && !(is_for_absence && ending == Ending::Quietly) {
                self.go(at, row.handler, &frame.at_handler());
            }
        }
        if ending == Ending::Abruptly {
            return;
        }
        let taken =
            if let Instruction::If(condition, _) = decoded.instruction { frame.decides(condition) } else { None };
        let selector = frame.peek(0);
        match decoded.instruction {
            Instruction::Stack(operation) => frame.shuffle(operation),
            Instruction::Store(_, local) => frame.set_local(local.into(), frame.peek(0)),
            Instruction::Increment(local, _) => {
                frame.set_local(local.into(), frame.local(local.into()).join(Value::Unknown, None))
            }
            // A subroutine is taken to return, with the frame as it was.
            Instruction::Jsr(_) => self.go(at, decoded.next, &frame),
            _ => {}
        }
        let derived = frame.pop(popped);
        frame.push(known.unwrap_or(derived), pushed);
        if decoded.instruction.falls_through() && taken != Some(true) {
            self.go(at, decoded.next, &frame);
        }
        let is_possible = |target: &Bci| taken != Some(false) && may_select(&decoded.instruction, selector, *target);
        for target in decoded.instruction.targets().filter(is_possible) {
            self.go(at, target, &frame);
        }
    }

    /// The instruction's result if that is known, and how it ends.
    fn evaluate(&mut self, at: usize, frame: &Frame, popped: usize) -> (Option<Value>, Ending) {
        let instruction = self.steps[at].decoded.instruction;
        let usual = match instruction {
            Instruction::Invoke(..) | Instruction::InvokeDynamic(_) | Instruction::Throw | Instruction::New(_) => {
                Ending::Anyhow
            }
            Instruction::GetStatic(_) => Ending::Anyhow,
            _ => Ending::Quietly,
        };
        let known = match (self.target(at), instruction) {
            (Meaning::Fails, _) => return self.affected(None, Ending::Abruptly),
            (Meaning::Yields(value), _) | (Meaning::Field(_, Some(value)), Instruction::GetStatic(_)) => {
                return self.affected(Some(value), usual);
            }
            (Meaning::Probes(prober), _) => return self.probe(prober, name_for(prober, frame, popped)),
            (Meaning::Variant(variant), _) => Value::Variant(variant),
            (Meaning::Text(index), _) => Value::Text(index),
            (Meaning::Class(index), _) => Value::Class(index),
            (_, Instruction::Null) => Value::Int(0),
            (_, Instruction::New(_)) => Value::Object,
            (_, Instruction::Int(value)) => Value::Int(value),
            (_, Instruction::Load(_, local)) => frame.local(local.into()),
            (_, Instruction::Invoke(_, method)) => {
                let doubt = (0..popped).filter_map(|above| frame.peek(above).doubt()).max();
                let result = || MethodDescriptor::parse(self.pool.member_ref(method).ok()?.descriptor)?.return_type();
                doubt
                    .filter(|&doubt| doubt != Doubt::Member && doubt.is_carried_by(result()))
                    .map_or(Value::Unknown, Value::Doubtful)
            }
            (_, Instruction::CheckCast(_)) => frame.peek(0),
            (_, Instruction::Binary(_, operation)) => match (operation, frame.peek(1), frame.peek(0)) {
                (BinaryOp::And, Value::Int(0), _) | (BinaryOp::And, _, Value::Int(0)) => Value::Int(0),
                (BinaryOp::Or, Value::Int(left), Value::Int(right)) => Value::Int(left | right),
                (BinaryOp::Xor, Value::Int(left), Value::Int(right)) => Value::Int(left ^ right),
                _ => return (None, usual),
            },
            _ => return (None, usual),
        };
        (Some(known), usual)
    }

    fn affected(&mut self, value: Option<Value>, ending: Ending) -> (Option<Value>, Ending) {
        self.outcome.is_affected = true;
        (value, ending)
    }

    fn probe(&mut self, prober: Prober, name: Value) -> (Option<Value>, Ending) {
        let is_present = match name {
            Value::Text(name)
                if !prober.is_resource || self.pool.string(name).is_ok_and(|it| it.as_bytes().ends_with(b".class")) =>
            {
                (self.is_present)(name)
            }
            Value::Parameter(_) if self.assumption == Assumption::ParameterAbsent => false,
            _ => return (None, Ending::Anyhow),
        };
        match (is_present, prober.absent) {
            (true, _) => self.affected(Some(prober.present), Ending::Quietly),
            (false, Some(value)) => self.affected(Some(value), Ending::Quietly),
            (false, None) => self.affected(None, Ending::Abruptly),
        }
    }

    fn live(&self) -> impl Iterator<Item = (usize, &Frame)> {
        self.frames.iter().enumerate().filter_map(|(at, frame)| Some((at, frame.as_ref()?)))
    }

    fn fork(&self, at: usize, frame: &Frame) -> Option<Fork> {
        let decoded = self.steps[at].decoded;
        let (doubt, sides) = match decoded.instruction {
            _ if self.target(at) == Meaning::ProbesMember => (Doubt::Member, self.successors[at].clone()),
            Instruction::If(..) | Instruction::TableSwitch(_) | Instruction::LookupSwitch(_) => {
                let doubt = frame.clone().pop(stack_effect(&decoded.instruction, self.pool).0).doubt()?;
                let sides =
                    decoded.instruction.targets().chain(decoded.instruction.falls_through().then_some(decoded.next));
                (doubt, sides.filter_map(|side| Some(self.position(side)? as u32)).collect())
            }
            _ => return None,
        };
        (sides.len() > 1).then_some(Fork { at, doubt, sides })
    }

    /// Returns whether they changed.
    fn update_doubts(&mut self) -> bool {
        let forks: Vec<_> = self.live().filter_map(|(at, frame)| self.fork(at, frame)).collect();
        if forks.is_empty() {
            return false;
        }
        let doubts = regions::doubts(&self.successors, &forks);
        for (successors, &doubt) in self.successors.iter().zip(&doubts) {
            successors
                .iter()
                .for_each(|&to| self.meeting_doubts[to as usize] = self.meeting_doubts[to as usize].max(doubt));
        }
        std::mem::replace(&mut self.doubts, doubts) != self.doubts
    }

    fn gather(&mut self) -> Outcome {
        let mut outcome = std::mem::take(&mut self.outcome);
        outcome.is_affected |= self.doubts.iter().any(Option::is_some);
        let guard = |(frame, doubt): (&Option<Frame>, &Option<Doubt>)| match (frame, doubt) {
            (None, _) | (_, Some(Doubt::Class)) => Guard::PROBE,
            (_, Some(Doubt::Member | Doubt::Version)) => Guard::VERSION,
            (_, None) => Guard::NONE,
        };
        outcome.guards = self.frames.iter().zip(&self.doubts).map(guard).collect();
        for (at, frame) in self.live() {
            let (decoded, top, doubt) = (self.steps[at].decoded, frame.peek(0), self.doubts[at]);
            match (decoded.instruction, self.target(at)) {
                (Instruction::Return(kind), _) => {
                    let value = if kind.is_some() { top } else { Value::Unknown };
                    outcome.returned = Some(outcome.returned.map_or(value, |known| known.join(value, doubt)));
                    outcome.may_return_null |= value == Value::Int(0);
                }
                // A store that may not happen leaves the field's default as a possible value.
                (Instruction::PutStatic(index), Meaning::Field(field, _)) => {
                    let is_int = self.pool.member_ref(index).is_ok_and(|field| field.descriptor == "I");
                    outcome.states.extend((is_int || matches!(top, Value::Variant(_))).then_some((field, top)));
                    let value = doubt.map_or(top, Value::Doubtful);
                    outcome.stored.entry(field).and_modify(|known| *known = known.join(value, None)).or_insert(value);
                }
                (instruction @ Instruction::Invoke(_, method), Meaning::ProbesMember | Meaning::ListsMembers) => {
                    let members = self.pool.member_ref(method).ok().and_then(|it| Members::listed_by(it.name));
                    let receiver = frame.peek(stack_effect(&instruction, self.pool).0.saturating_sub(1));
                    if let (Value::Class(class), Some(members)) = (receiver, members) {
                        outcome.listings.push(Listing { bci: decoded.bci, class, members });
                    }
                }
                (instruction, Meaning::Probes(prober)) => {
                    match (name_for(prober, frame, stack_effect(&instruction, self.pool).0), prober.initializes) {
                        (Value::Text(name), Some(initializes)) => {
                            outcome.named.push(Named { bci: decoded.bci, name, initializes })
                        }
                        (Value::Parameter(slot), _) if !prober.is_resource => {
                            outcome.probed_parameter = outcome.probed_parameter.or(Some(slot))
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        outcome
    }
}

/// Whether a switch on `selector` can go to `target`. Any other instruction can.
fn may_select(instruction: &Instruction<'_>, selector: Value, target: Bci) -> bool {
    let (cases, default): (Vec<(i32, Bci)>, Bci) = match instruction {
        _ if !matches!(selector, Value::Int(_) | Value::Not(_)) => return true,
        Instruction::TableSwitch(switch) => (switch.cases().collect(), switch.default()),
        Instruction::LookupSwitch(switch) => (switch.cases().collect(), switch.default()),
        _ => return true,
    };
    match selector {
        Value::Int(key) => cases.iter().find(|case| case.0 == key).map_or(default, |case| case.1) == target,
        _ => default == target || cases.iter().any(|case| case.1 == target && selector != Value::Not(case.0)),
    }
}

/// The argument that names the class.
fn name_for(prober: Prober, frame: &Frame, arguments: usize) -> Value {
    arguments.checked_sub(usize::from(prober.slot) + 1).map_or(Value::Unknown, |above| frame.peek(above))
}
