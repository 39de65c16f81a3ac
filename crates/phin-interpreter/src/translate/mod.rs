//! Bytecode to IR, in one pass that loads no class and never stops for a collection.
//!
//! The operand stack exists only here. Loads and constants push a note of where their value is, and the instruction
//! that consumes it reads it from there. A method is first translated at [`Tier::Baseline`], which looks at nothing but
//! its bytecode and so gives the same body every time. The later tiers also use what that code has linked.

mod blocks;
mod calls;
mod compute;
mod facts;
mod inline;
mod members;
mod outline;
mod stack;
mod subroutines;

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, Code, Decoded, Instruction, Local};
use smallvec::SmallVec;

use self::blocks::{Blocks, Flow};
use self::facts::{Fact, Facts, Place};
use self::inline::Inlined;
use self::outline::Outline;
use self::stack::Value;
use self::subroutines::Subroutines;
use crate::attachments::bytecode;
use crate::ir::{Body, Inst, Op, Origin, Reg, Scope, Var};
use crate::runtime::Intrinsic;
use crate::{Machine, Method};

/// Registers are numbered in 16 bits. The rest is room for the operand stack's last instruction and a frame header.
pub(crate) const MAX_REGISTERS: usize = u16::MAX as usize - 16;

/// A list that most methods need no allocation for.
type Few<T> = SmallVec<[T; 16]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    Baseline,
    /// Optimized with little inlining, and still counting calls, since paths that have yet to run are left unlinked.
    Provisional,
    Optimized,
}

pub(crate) fn translate(machine: &Machine, method: Method, tier: Tier) -> Body {
    let parameters = argument_kinds(method);
    let mut output =
        Output { machine, tier, body: Body::default(), cold: Vec::new(), facts: Facts::default(), this: None };
    output.body.scopes.push(Scope { method, caller: None });
    output.body.parameters = (0..).zip(&parameters).map(|(index, &kind)| var(Reg(index), kind)).collect();
    let code = bytecode(method).filter(|_| !machine.substitute(method).is_native);
    let mut walk = Walk::new(&mut output, method, code, &parameters, Reg(0));
    walk.output.body.locals = walk.temporaries.0.into();
    walk.output.body.registers = walk.temporaries.0.into();
    walk.prologue();
    match walk.code {
        Some(_) => walk.translate_blocks(),
        None => walk.native_body(),
    }
    if output.body.registers > MAX_REGISTERS {
        let overflow =
            Inst { op: Op::Overflow, output: None, inputs: [].into_iter().collect(), ..output.body.insts[0] };
        output.body.insts = vec![overflow];
        output.body.handlers.clear();
        output.body.registers = output.body.locals;
    } else if tier != Tier::Baseline {
        output.body.insts.append(&mut output.cold);
        output.body.tidy();
    }
    output.body
}

fn argument_kinds(method: Method) -> SmallVec<[Kind; 8]> {
    let mut kinds = SmallVec::from_elem(Kind::Reference, usize::from(!method.is_static()));
    if method.argument_count() > kinds.len() {
        method.parsed_descriptor().parameters().for_each(|parameter| kinds.push(parameter.kind()));
    }
    kinds
}

fn var(reg: Reg, kind: Kind) -> Var {
    Var { reg, is_reference: kind == Kind::Reference }
}

/// What the walks over a method and over its inlined callees share.
struct Output<'m> {
    machine: &'m Machine,
    tier: Tier,
    body: Body,
    /// Seldom run, and so placed after all the rest.
    cold: Vec<Inst>,
    facts: Facts,
    /// The receiver, if the method never overwrites it.
    this: Option<Reg>,
}

/// The translation of one method's bytecode. Its registers are its local variables from `base`, then one temporary for
/// each slot of its operand stack.
struct Walk<'o, 'm> {
    output: &'o mut Output<'m>,
    method: Method,
    code: Option<&'static Code<'static>>,
    outline: Outline,
    base: Reg,
    temporaries: Reg,
    origin: Origin,
    /// The upper slot of a `long` or a `double` is `None`.
    stack: Vec<Option<Value>>,
    /// How deep the stack has been during this instruction.
    reach: usize,
    blocks: Blocks,
    subroutines: Subroutines,
    inlined: Option<Inlined>,
}

impl<'o, 'm> Walk<'o, 'm> {
    fn new(
        output: &'o mut Output<'m>,
        method: Method,
        code: Option<&'static Code<'static>>,
        parameters: &[Kind],
        base: Reg,
    ) -> Self {
        let outline = Outline::of(code, parameters);
        let locals = outline.local_count << u16::from(outline.has_subroutines);
        output.body.insts.reserve(code.map_or(0, |code| code.bytes.len() / 2) + 4);
        Self {
            origin: Origin { scope: output.body.scopes.len() as u16 - 1, bci: 0 },
            blocks: Blocks::new(&mut output.body, outline.blocks.len()),
            temporaries: Reg(base.0 + locals),
            stack: Vec::with_capacity(16),
            reach: 0,
            subroutines: Subroutines::default(),
            inlined: None,
            output,
            method,
            code,
            outline,
            base,
        }
    }

    fn is_optimizing(&self) -> bool {
        self.output.tier != Tier::Baseline
    }

    fn prologue(&mut self) {
        if self.output.machine.substitute(self.method).leaf.is_some() {
            self.emit(Op::TryLeaf, None, []);
        }
        match self.output.tier {
            _ if self.code.is_none() => {}
            Tier::Baseline => self.emit(Op::CountCall(self.output.machine.hot_threshold), None, []),
            Tier::Provisional => self.emit(Op::CountCall(self.output.machine.final_threshold()), None, []),
            Tier::Optimized => {}
        }
        if !self.method.is_static() && !self.outline.is_written(Local(0)) {
            self.output.this = Some(Reg(0));
        }
        if self.method.is_synchronized() {
            if self.method.is_static() {
                let mirror = self.method.holder().attachment().mirror();
                self.produce(Op::Linked(crate::link::Action::LoadCell(mirror)), Kind::Reference, []);
            } else {
                self.push(Value { kind: Kind::Reference, place: Place::Reg(Reg(0)) });
            }
            let inputs = self.pop_inputs::<1>();
            self.emit(Op::LockMethod, None, inputs);
        }
        if self.outline.has_subroutines {
            self.separate_references();
        }
    }

    fn native_body(&mut self) {
        if self.output.machine.substitute(self.method).intrinsic == Some(Intrinsic::InvokeBasic) {
            return self.emit(Op::EnterHandle, None, []);
        }
        let returned = self.method.return_type().map(|returned| returned.kind());
        self.produce(Op::Native, returned.unwrap_or(Kind::Int), []);
        self.return_(returned);
    }

    fn instruction(&mut self, decoded: Decoded<'static>) -> Flow {
        self.origin.bci = decoded.bci.0 as u16;
        self.reach = self.stack.len();
        match decoded.instruction {
            Instruction::Nop => {}
            Instruction::Null => self.push_constant(Kind::Reference, 0),
            Instruction::Int(value) => self.push_constant(Kind::Int, value as u64),
            Instruction::Long(value) => self.push_constant(Kind::Long, value as u64),
            Instruction::Float(value) => self.push_constant(Kind::Float, value.to_bits().into()),
            Instruction::Double(value) => self.push_constant(Kind::Double, value.to_bits()),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => self.load_constant(index),
            Instruction::Load(kind, local) => self.load(kind, local),
            Instruction::Store(_, local) => self.store(local),
            Instruction::Increment(local, amount) => self.increment(local, amount),
            Instruction::Stack(operation) => self.shuffle(operation),
            Instruction::Binary(kind, operator) => self.arithmetic(kind, operator),
            Instruction::Negate(kind) => self.negate(kind),
            Instruction::Convert(from, to) => self.convert(from, to),
            Instruction::Compare(comparison) => self.compare(comparison),
            Instruction::ArrayLoad(kind) => self.array_load(kind),
            Instruction::ArrayStore(kind) => self.consume::<3>(Op::ArrayStore(kind)),
            Instruction::ArrayLength => self.array_length(),
            Instruction::MonitorEnter => self.consume::<1>(Op::MonitorEnter),
            Instruction::MonitorExit => self.consume::<1>(Op::MonitorExit),
            Instruction::GetStatic(index) => self.get_static(index),
            Instruction::PutStatic(_) => self.put_static(),
            Instruction::GetField(index) => self.get_field(index),
            Instruction::PutField(_) => self.put_field(),
            Instruction::New(_) => self.new_instance(),
            Instruction::NewArray(_) | Instruction::NewReferenceArray(_) => self.new_array(),
            Instruction::NewMultiArray(_, dimensions) => self.new_multi_array(dimensions),
            Instruction::CheckCast(_) => self.check_cast(),
            Instruction::InstanceOf(_) => self.instance_of(self.linked()),
            Instruction::Invoke(kind, index) => return self.invoke(kind, index),
            Instruction::InvokeDynamic(index) => return self.invoke_dynamic(index),
            _ => return self.transfer(decoded),
        }
        Flow::Continues
    }

    /// The instructions that end a block.
    fn transfer(&mut self, decoded: Decoded<'static>) -> Flow {
        match decoded.instruction {
            Instruction::If(condition, target) => self.branch(condition, target, decoded.next),
            Instruction::Goto(target) => self.jump(target),
            Instruction::TableSwitch(switch) => self.switch(switch.cases(), switch.default()),
            Instruction::LookupSwitch(switch) => self.switch(switch.cases(), switch.default()),
            Instruction::Jsr(subroutine) => self.call_subroutine(subroutine, decoded.next),
            Instruction::Ret(local) => self.leave_subroutine(local),
            Instruction::Return(kind) => self.return_(kind),
            Instruction::Throw => self.consume::<1>(Op::Throw),
            other => unreachable!("{other:?} does not end a block"),
        }
        Flow::Ends
    }

    fn return_(&mut self, kind: Option<Kind>) {
        if kind == Some(Kind::Int) {
            self.narrow_result();
        }
        if self.inlined.is_some() {
            return self.return_to_caller(kind.is_some());
        }
        let result = kind.map(|_| self.pop_inputs::<1>()[0]);
        if self.method.is_synchronized() || self.outline.has_monitors {
            self.emit(Op::UnlockMethod, None, []);
        }
        self.emit(Op::Return, None, result.as_slice());
    }

    fn bci(&self) -> Bci {
        self.origin.bci.into()
    }

    /// The class of the object in `place`, if it is known to be one.
    fn exact_class(&self, place: Place) -> Option<crate::Class> {
        match place {
            Place::Object { object, .. } => Some(crate::constants::class_of(object)),
            Place::Reg(reg) => match self.output.facts.about(reg) {
                Some(Fact::Exactly(class)) => Some(class),
                _ => None,
            },
            _ => None,
        }
    }
}
