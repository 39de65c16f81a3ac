//! Bytecode to a graph, by running it on values in place of numbers.
//!
//! The profile decides what is left out. An instruction that has never run, a branch that was never taken and a check
//! that has never failed become exits to the interpreter, which then records that they happened.
//!
//! An exit may go back to any earlier instruction, as long as nothing that can be seen has happened since. So guards
//! share the newest state until a store or a call ends it, and an instruction leaves the operand stack alone until its
//! own guards are made.

mod analysis;
mod assigned;
mod blocks;
mod calls;
mod constants;
mod exceptions;
mod inline;
mod intrinsics;
mod members;
mod states;

use std::rc::Rc;

use phin_classfile::instruction::{Kind, StackOp};
use phin_classfile::{Bci, Decoded, Instruction};
use phin_interpreter::{Event, MAX_ARGUMENTS, Method, Observed, Request, Thread, argument_kinds};
use phin_ir::operators::{Binary, Unary};
use phin_ir::{ClassId, Graph, MethodId, Op, Position, Routine, StateId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::analysis::Analysis;
use self::blocks::{Edge, Header};
use crate::optimize::{Editor, Known};
use crate::table::Table;
use crate::{Options, Refusal};

/// A graph with more nodes is given up, since the time to compile it would be out of proportion.
const MAX_NODES: usize = 30_000;
/// Likewise for a method's bytecode.
const MAX_BYTES: usize = 20_000;
/// From this version on, a method that keeps exiting is compiled with all of its branches and receivers.
const CAUTIOUS_VERSION: u8 = 8;

/// The path that is being read has ended.
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// The values of one method's frame.
#[derive(Clone, Default)]
struct Frame {
    /// By register.
    locals: SmallVec<[Option<Value>; 12]>,
    stack: SmallVec<[Value; 8]>,
    monitors: SmallVec<[Value; 2]>,
}

/// One method, while its bytecode is being read.
struct Scope {
    method: Method,
    id: MethodId,
    analysis: Rc<Analysis>,
    /// The state of the method that it is inlined into.
    caller: Option<StateId>,
    /// Whether an exception that leaves it has been seen to meet a handler or a monitor in the same graph.
    is_watched: bool,
    /// The outline's block, and the position of the instruction in it.
    at: (usize, usize),
    bci: Bci,
    /// By the position of their blocks in the analysis's order.
    pending: Vec<Vec<Edge>>,
    headers: Vec<Option<Header>>,
    /// The paths that have returned and that have thrown, each with its value alone on the stack.
    returned: Vec<Edge>,
    thrown: Vec<Edge>,
}

struct Builder<'t> {
    thread: &'t mut Thread,
    options: &'t Options,
    request: Request,
    editor: Editor<Table>,
    analyses: FxHashMap<Method, Option<Rc<Analysis>>>,
    /// The methods that are being read, outermost first.
    scopes: Vec<Scope>,
    frame: Frame,
    /// The newest state, if the interpreter can still go on from it.
    state: Option<StateId>,
    refusal: Option<Refusal>,
}

/// A graph, with the registers that it takes if it is entered at a loop.
pub(crate) struct Built {
    pub editor: Editor<Table>,
    pub loop_registers: Vec<(u16, bool)>,
}

/// The thread polls while it works. The table's handles are in its current scope.
pub(crate) fn build(thread: &mut Thread, options: &Options, request: Request) -> Result<Built, Refusal> {
    let (method, mut graph) = (request.method, Graph::default());
    graph.new_block(1.0);
    let editor = Editor::new(graph, Table::new(thread, method.holder()));
    let (analyses, scopes, frame, state, refusal) = Default::default();
    let mut builder = Builder { thread, options, request, editor, analyses, scopes, frame, state, refusal };
    if phin_interpreter::bytecode(method).is_some_and(|code| code.bytes.len() > MAX_BYTES) {
        return Err(Refusal::TooLarge);
    }
    let analysis = builder.analysis(method).ok_or(Refusal::Subroutines)?;
    builder.open_scope(method, analysis, None, false);
    let loop_registers = match request.loop_header {
        Some(header) => builder.enter_at_loop(header)?,
        None => {
            builder.enter_by_call();
            Vec::new()
        }
    };
    builder.read_blocks();
    builder.refusal.map_or(Ok(Built { editor: builder.editor, loop_registers }), Err)
}

impl Builder<'_> {
    fn scope(&self) -> &Scope {
        self.scopes.last().expect("a method is being read")
    }

    fn scope_mut(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a method is being read")
    }

    fn analysis(&mut self, method: Method) -> Option<Rc<Analysis>> {
        let analyze = || {
            // The analysis refers to the method's edition, which might otherwise be freed at the next poll.
            self.thread.local(method.edition().attachment().keeper());
            let mut observed = Observed::of(method)?;
            if let Some(store) = self.options.store {
                crate::kept::exchange_profile(store, self.thread, method, &mut observed);
            }
            Analysis::of(method, observed, self.thread.machine().is_debuggable()).map(Rc::new)
        };
        self.analyses.entry(method).or_insert_with(analyze).clone()
    }

    fn class_id(&mut self, class: phin_interpreter::Class) -> ClassId {
        self.editor.classes.add_class(self.thread, class)
    }

    /// Whether that has happened at the current instruction.
    fn has_seen(&self, event: Event) -> bool {
        self.scope().analysis.observed.has(self.scope().bci, event)
    }

    fn is_cautious(&self) -> bool {
        self.request.version >= CAUTIOUS_VERSION
    }

    fn refuse<T>(&mut self, refusal: Refusal) -> Step<T> {
        self.refusal.get_or_insert(refusal);
        Err(Ended)
    }

    /// Starts on a method, with an empty frame.
    fn open_scope(&mut self, method: Method, analysis: Rc<Analysis>, caller: Option<StateId>, is_watched: bool) {
        let (id, blocks) = (self.editor.classes.add_method(self.thread, method), analysis.order.len());
        self.editor.classes.inlined.insert(method);
        self.frame =
            Frame { locals: smallvec::smallvec![None; analysis.outline.local_count.into()], ..Frame::default() };
        let (pending, headers) = (vec![Vec::new(); blocks], vec![None; blocks]);
        let (at, bci, returned, thrown) = ((0, 0), Bci(0), Vec::new(), Vec::new());
        self.scopes.push(Scope {
            method,
            id,
            analysis,
            caller,
            is_watched,
            at,
            bci,
            pending,
            headers,
            returned,
            thrown,
        });
    }

    fn enter_by_call(&mut self) {
        let method = self.request.method;
        let parameter = |&kind| self.editor.graph.new_parameter(Graph::ENTRY, kind);
        let parameters: Vec<Value> = argument_kinds(method).iter().map(parameter).collect();
        let (receiver, others) = parameters.split_at(usize::from(!method.is_static()));
        for &receiver in receiver {
            let class = self.class_id(method.holder());
            self.editor.declare(receiver, Known { class: Some(class), ..Known::NOT_NULL });
        }
        for (&value, declared) in others.iter().zip(method.parsed_descriptor().parameters()) {
            self.declare_class(value, declared, method.holder());
        }
        self.frame.locals.iter_mut().zip(parameters).for_each(|(local, value)| *local = Some(value));
        let state = self.state_at(Position::Entry, &[]);
        self.editor.add(Op::Poll, None, &[], Some(state));
        self.start_method();
    }

    /// Takes the monitor of a synchronized method whose arguments are in its frame, and goes to its first instruction.
    fn start_method(&mut self) {
        let method = self.scope().method;
        if method.is_synchronized() {
            let object = match self.frame.locals.first() {
                Some(&Some(receiver)) if !method.is_static() => receiver,
                _ => self.mirror(method.holder()),
            };
            let state = self.state_at(Position::Locking, &[object]);
            self.lock(object, state);
        }
        self.go_to(Bci(0));
    }

    fn enter_at_loop(&mut self, header: Bci) -> Result<Vec<(u16, bool)>, Refusal> {
        let (analysis, method) = (self.scope().analysis.clone(), self.request.method);
        let block = analysis.outline.block_at(header);
        let mut registers = Vec::new();
        for (register, &kinds) in (0..).zip(&analysis.blocks[block].live).filter(|(_, kinds)| **kinds != 0) {
            let all = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
            let kind = all.into_iter().find(|&kind| kinds == 1 << kind as u8).ok_or(Refusal::LoopEntry)?;
            self.frame.locals[usize::from(register)] = Some(self.editor.graph.new_parameter(Graph::ENTRY, kind));
            registers.push((register, kind == Kind::Reference));
        }
        if !method.is_static()
            && !analysis.outline.is_written(phin_classfile::Local(0))
            && let Some(this) = self.frame.locals[0]
        {
            let class = self.class_id(method.holder());
            self.editor.declare(this, Known { class: Some(class), ..Known::NOT_NULL });
        }
        for _ in 0..self.request.monitors {
            self.frame.monitors.push(self.editor.graph.new_parameter(Graph::ENTRY, Kind::Reference));
        }
        let fits = registers.len() + self.frame.monitors.len() <= MAX_ARGUMENTS;
        if !fits || self.thread.stack_depth_at(method, header) != 0 {
            return Err(Refusal::LoopEntry);
        }
        self.go_to(header);
        Ok(registers)
    }

    /// The value `depth` values below the top of the stack.
    fn peek(&self, depth: usize) -> Value {
        self.frame.stack[self.frame.stack.len() - 1 - depth]
    }

    /// Ends an instruction that takes `count` values and may give one.
    fn replace(&mut self, count: usize, result: impl Into<Option<Value>>) {
        self.frame.stack.truncate(self.frame.stack.len() - count);
        self.frame.stack.extend(result.into());
    }

    fn push_bits(&mut self, kind: Kind, bits: u64) {
        self.frame.stack.push(self.editor.bits(kind, bits));
    }

    fn local(&mut self, local: phin_classfile::Local) -> &mut Option<Value> {
        let register = self.scope().analysis.outline.register(local);
        &mut self.frame.locals[usize::from(register)]
    }

    /// `following` is the next instruction of the block, if there is one.
    fn instruction(&mut self, decoded: Decoded<'static>, following: Option<Decoded<'static>>) -> Step {
        match decoded.instruction {
            Instruction::Nop => {}
            Instruction::Null => self.push_bits(Kind::Reference, 0),
            Instruction::Int(value) => self.push_bits(Kind::Int, value as u64),
            Instruction::Long(value) => self.push_bits(Kind::Long, value as u64),
            Instruction::Float(value) => self.push_bits(Kind::Float, value.to_bits().into()),
            Instruction::Double(value) => self.push_bits(Kind::Double, value.to_bits()),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => self.load_constant(index)?,
            Instruction::Load(_, local) => {
                let Some(value) = *self.local(local) else { return self.refuse(Refusal::Unverified) };
                self.frame.stack.push(value);
            }
            Instruction::Store(_, local) => *self.local(local) = self.frame.stack.pop(),
            Instruction::Increment(local, amount) => {
                let Some(value) = *self.local(local) else { return self.refuse(Refusal::Unverified) };
                let amount = self.editor.int(amount.into());
                *self.local(local) = Some(self.editor.binary(Binary::AddInt, value, amount));
            }
            Instruction::Stack(operation) => self.shuffle(operation),
            Instruction::Binary(kind, operator) => self.binary(Binary::arithmetic(kind, operator))?,
            Instruction::Negate(kind) => self.unary(Unary::negation(kind)),
            Instruction::Convert(from, to) => self.unary(Unary::conversion(from, to)),
            Instruction::Compare(comparison) => {
                // The interpreter cannot go on between this and its branch.
                self.shared_state();
                self.binary(Binary::comparison(comparison))?;
            }
            Instruction::ArrayLoad(kind) => self.load_element(kind)?,
            Instruction::ArrayStore(kind) => self.store_element(kind)?,
            Instruction::ArrayLength => {
                self.check_not_null(self.peek(0))?;
                let length = self.editor.compute(Op::Length, Kind::Int, &[self.peek(0)]);
                self.replace(1, length);
            }
            Instruction::MonitorEnter => self.enter_monitor()?,
            Instruction::MonitorExit => self.exit_monitor()?,
            Instruction::GetStatic(_)
            | Instruction::PutStatic(_)
            | Instruction::GetField(_)
            | Instruction::PutField(_) => {
                self.access_field()?;
            }
            Instruction::New(_) | Instruction::NewArray(_) | Instruction::NewReferenceArray(_) => self.allocate(0)?,
            Instruction::NewMultiArray(_, dimensions) => self.allocate(dimensions)?,
            Instruction::CheckCast(_) | Instruction::InstanceOf(_) => self.test_type(decoded.instruction, following)?,
            Instruction::Invoke(..) | Instruction::InvokeDynamic(_) => self.invoke(decoded.instruction, following)?,
            Instruction::If(condition, target) => return self.branch(condition, target, decoded.next),
            Instruction::Goto(target) => return self.end_with(|this| this.go_to(target)),
            Instruction::TableSwitch(switch) => return self.switch(switch.cases().collect(), switch.default()),
            Instruction::LookupSwitch(switch) => return self.switch(switch.cases().collect(), switch.default()),
            Instruction::Return(kind) => return self.return_(kind.is_some()),
            Instruction::Throw => {
                self.check_not_null(self.peek(0))?;
                return self.throw(self.peek(0));
            }
            Instruction::Jsr(_) | Instruction::Ret(_) => return self.refuse(Refusal::Subroutines),
        }
        Ok(())
    }

    fn end_with(&mut self, end: impl FnOnce(&mut Self)) -> Step {
        end(self);
        Err(Ended)
    }

    fn unary(&mut self, operator: Unary) {
        let result = self.editor.unary(operator, self.peek(0));
        self.replace(1, result);
    }

    fn binary(&mut self, operator: Binary) -> Step {
        if operator.can_fail() {
            let is_zero = self.editor.is_zero(self.peek(0));
            self.check(is_zero, false, Routine::DivisionByZero, &[])?;
        }
        let result = self.editor.binary(operator, self.peek(1), self.peek(0));
        self.replace(2, result);
        Ok(())
    }

    /// How many values, from `skipped` values below the top, take that many slots.
    fn values_in(&self, slots: usize, skipped: usize) -> usize {
        if slots == 2 && self.editor.graph.kind(self.peek(skipped)).slots() == 2 { 1 } else { slots }
    }

    fn shuffle(&mut self, operation: StackOp) {
        let (slots, under) = match operation {
            StackOp::Pop => return self.replace(1, None),
            StackOp::Pop2 => return self.replace(self.values_in(2, 0), None),
            StackOp::Swap => {
                let depth = self.frame.stack.len();
                return self.frame.stack.swap(depth - 1, depth - 2);
            }
            StackOp::Dup => (1, 0),
            StackOp::DupX1 => (1, 1),
            StackOp::DupX2 => (1, 2),
            StackOp::Dup2 => (2, 0),
            StackOp::Dup2X1 => (2, 1),
            StackOp::Dup2X2 => (2, 2),
        };
        let copied = self.values_in(slots, 0);
        let first = self.frame.stack.len() - copied;
        let (copy, below) = (self.frame.stack[first..].to_vec(), first - self.values_in(under, copied));
        self.frame.stack.insert_from_slice(below, &copy);
    }
}
