//! Bytecode to register instructions, in one pass that looks at nothing but the method and so always gives the same.
//!
//! The operand stack exists only here. Loads and constants push a note of where their value is, and the instruction
//! that consumes it reads it from there.

mod addresses;
mod blocks;
mod compute;
mod members;
mod stack;
mod subroutines;

use phin_classfile::instruction::Kind;
use phin_classfile::{Code, Decoded, Instruction};
use phin_ir::Position;
use phin_ir::operators::{Binary, Unary};
use phin_ir::outline::Outline;
use smallvec::SmallVec;

use self::addresses::ReturnAddresses;
use self::blocks::{Blocks, Flow};
use self::stack::{Holding, Note};
use self::subroutines::Subroutines;
use crate::attachments::bytecode;
use crate::ir::{Body, Form, Inst, Op, Probe, Reg, Resumption, Var};
use crate::runtime::Intrinsic;
use crate::{Machine, Method};

/// Registers are numbered in 16 bits. The rest is room for the operand stack's last instruction and a frame header.
pub(crate) const MAX_REGISTERS: usize = u16::MAX as usize - 16;

/// The body of `method`. `lists_resumptions` changes none of its instructions.
pub(crate) fn translate(machine: &Machine, method: Method, lists_resumptions: bool) -> Body {
    let (parameters, substitute) = (argument_kinds(method), machine.substitute(method));
    let code = bytecode(method).filter(|_| !substitute.is_native);
    let outline = Outline::of(code, &parameters);
    let locals = usize::from(outline.local_count) << usize::from(outline.has_subroutines);
    let mut body = Body {
        insts: Vec::with_capacity(code.map_or(0, |code| code.bytes.len() / 2) + 4),
        parameters: (0..).zip(&parameters).map(|(index, &kind)| var(Reg(index), kind)).collect(),
        locals,
        registers: locals,
        resumptions: lists_resumptions.then(Vec::new),
        ..Body::default()
    };
    let mut walk = Walk {
        blocks: Blocks::new(&mut body, outline.blocks.len()),
        stack: Vec::with_capacity(16),
        reach: 0,
        bci: 0,
        return_addresses: ReturnAddresses::default(),
        subroutines: Subroutines::default(),
        has_probes: machine.is_debuggable(),
        body,
        method,
        code,
        outline,
    };
    // With probes, a native method tries its leaf between them.
    walk.prologue(substitute.leaf.is_some() && (code.is_some() || !walk.has_probes));
    if substitute.intrinsic == Some(Intrinsic::InvokeBasic) && code.is_none() {
        walk.emit(Op::EnterHandle, None, []);
    } else {
        walk.probe(Probe::Entry, &[]);
        match code {
            Some(code) => walk.translate_blocks(code),
            None => walk.native_body(),
        }
    }
    let mut body = walk.body;
    if body.registers > MAX_REGISTERS {
        body.insts = vec![Inst { op: Op::Overflow, output: None, inputs: SmallVec::new(), ..body.insts[0] }];
        body.catches.clear();
        body.registers = body.locals;
    }
    body
}

/// The kinds of the arguments that a call of `method` passes, the receiver first.
pub fn argument_kinds(method: Method) -> SmallVec<[Kind; 8]> {
    let mut kinds = SmallVec::from_elem(Kind::Reference, usize::from(!method.is_static()));
    if method.argument_count() > kinds.len() {
        method.parsed_descriptor().parameters().for_each(|parameter| kinds.push(parameter.kind()));
    }
    kinds
}

fn var(reg: Reg, kind: Kind) -> Var {
    Var { reg, is_reference: kind == Kind::Reference }
}

/// The translation of one method. Its registers are its local variables, then one temporary for each slot of its
/// operand stack.
struct Walk {
    body: Body,
    method: Method,
    code: Option<&'static Code<'static>>,
    outline: Outline,
    bci: u16,
    /// The upper slot of a `long` or a `double` is `None`.
    stack: Vec<Option<Note>>,
    /// How deep the stack has been during this instruction.
    reach: usize,
    blocks: Blocks,
    return_addresses: ReturnAddresses,
    subroutines: Subroutines,
    has_probes: bool,
}

impl Walk {
    fn prologue(&mut self, has_leaf: bool) {
        if has_leaf {
            self.emit(Op::TryLeaf, None, []);
        }
        if self.code.is_some() {
            self.emit(Op::CountCall, None, []);
        }
        if self.method.is_synchronized() {
            if self.method.is_static() {
                self.produce(Op::Mirror, Kind::Reference, []);
            } else {
                self.push(Note { kind: Kind::Reference, place: Holding::Reg(Reg(0)) });
            }
            self.list_resumption(Position::Locking);
            self.consume::<1>(Op::LockMethod);
        }
        if self.outline.has_subroutines {
            self.separate_references();
        }
    }

    /// Compiled code never resumes where an instruction is merged into the one before: at a store, or at the branch on
    /// the result of a three-way comparison.
    #[inline]
    fn list_resumption(&mut self, position: Position) {
        if let Some(resumptions) = &mut self.body.resumptions {
            let register = |note: &Note| if let Holding::Reg(reg) = note.place { Some(reg) } else { None };
            let stack = self.stack.iter().flatten().map(register).collect();
            resumptions.push(Resumption { bci: self.bci, position, inst: self.body.insts.len(), stack });
        }
    }

    #[inline]
    fn probe(&mut self, probe: Probe, inputs: &[Var]) {
        if self.has_probes {
            self.emit(Op::Probe(probe), None, inputs);
        }
    }

    fn native_body(&mut self) {
        let returned = self.method.return_type().map(|returned| returned.kind());
        self.produce(Op::Native, returned.unwrap_or(Kind::Int), []);
        self.return_(returned);
    }

    fn instruction(&mut self, decoded: Decoded<'static>) -> Flow {
        if self.has_probes {
            self.settle_all();
        }
        self.bci = decoded.bci.0 as u16;
        self.list_resumption(Position::Before);
        self.reach = self.stack.len();
        self.probe(Probe::Instruction, &[]);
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
            Instruction::Binary(kind, operator) => self.binary(Binary::arithmetic(kind, operator), kind),
            Instruction::Negate(kind) => self.unary(Unary::negation(kind), kind),
            Instruction::Convert(from, to) => self.unary(Unary::conversion(from, to), to.kind()),
            Instruction::Compare(comparison) => self.binary(Binary::comparison(comparison), Kind::Int),
            Instruction::ArrayLoad(kind) => self.replace::<2>(Op::ArrayLoad(kind), kind.kind()),
            Instruction::ArrayStore(kind) => self.consume::<3>(Op::ArrayStore(kind)),
            Instruction::ArrayLength => self.replace::<1>(Op::ArrayLength, Kind::Int),
            Instruction::MonitorEnter => self.consume::<1>(Op::MonitorEnter),
            Instruction::MonitorExit => self.consume::<1>(Op::MonitorExit),
            Instruction::GetStatic(index) => self.replace::<0>(Op::Unlinked(Form::Long), self.field_kind(index)),
            Instruction::PutStatic(_) => self.consume::<1>(Op::Unlinked(Form::Long)),
            Instruction::GetField(index) => self.replace::<1>(Op::Unlinked(Form::Short), self.field_kind(index)),
            Instruction::PutField(_) => self.consume::<2>(Op::Unlinked(Form::Short)),
            Instruction::New(_) => self.replace::<0>(Op::Unlinked(Form::Short), Kind::Reference),
            Instruction::NewArray(_) | Instruction::NewReferenceArray(_) => {
                self.replace::<1>(Op::Unlinked(Form::Short), Kind::Reference)
            }
            Instruction::NewMultiArray(_, dimensions) => self.call(dimensions.into(), Some(Kind::Reference)),
            Instruction::CheckCast(_) => self.check_cast(),
            Instruction::InstanceOf(_) => self.replace::<1>(Op::Unlinked(Form::Long), Kind::Int),
            Instruction::Invoke(..) | Instruction::InvokeDynamic(_) => {
                let (arguments, result) = crate::call_type(self.method, decoded.instruction);
                self.call(arguments, result.map(|result| result.kind()));
            }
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
        let result = kind.map(|_| self.pop_inputs::<1>()[0]);
        if self.method.is_synchronized() || self.outline.has_monitors {
            self.emit(Op::UnlockMethod, None, []);
        }
        self.probe(Probe::Exit, result.as_slice());
        self.emit(Op::Return, None, result.as_slice());
    }
}
