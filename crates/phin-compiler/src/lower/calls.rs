//! Calls of methods and of the VM, and exits to the interpreter.

use std::sync::atomic::AtomicU32;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use phin_classfile::instruction::Kind;
use phin_heap::{MutatorLayout, REFERENCE_SHIFT};
use phin_interpreter::{ARGUMENT_REGISTERS, DispatchLayout, ForeignFlags, Service, Stubs, ThreadLayout};
use phin_ir::{Block, MethodId, Node, Op, Position, Reason, StateId, Value};

use super::control::arguments;
use super::{ACCESS, JAVA, Lowering, Recent, SLOT_BYTES, type_of};
use crate::link::Symbol;

/// Counts the guards that have run, where some are to fail on purpose.
static GUARDS: AtomicU32 = AtomicU32::new(0);

/// Every argument and result is 64 bits.
pub(super) fn signature(convention: CallConv, arguments: usize, results: usize) -> ir::Signature {
    let words = |count| vec![ir::AbiParam::new(types::I64); count];
    ir::Signature { params: words(arguments), returns: words(results), call_conv: convention }
}

impl Lowering<'_> {
    fn signature(&mut self, convention: CallConv, arguments: usize, results: usize) -> ir::SigRef {
        let import = || self.cursor.func.import_signature(signature(convention, arguments, results));
        *self.signatures.entry((convention, arguments, results)).or_insert_with(import)
    }

    pub(super) fn call_stub(
        &mut self,
        convention: CallConv,
        stub: usize,
        arguments: &[ir::Value],
        results: usize,
    ) -> ir::Inst {
        let (signature, address) =
            (self.signature(convention, arguments.len(), results), self.symbol(Symbol::executable(stub)));
        self.ins().call_indirect(signature, address, arguments)
    }

    fn state_of(&self, value: Value) -> StateId {
        self.graph[value].state.expect("the operation has a state")
    }

    /// What the VM must find in the frame at a node: what its state names, and the references that live on.
    fn visible_at(&self, value: Value) -> Vec<Value> {
        let across = self.plan.across.get(&value).into_iter().flatten().map(|it| it.0);
        let lives_on = across.filter(|&it| self.graph[value].op.is_call() || self.graph.kind(it) == Kind::Reference);
        let mut values: Vec<Value> = self.graph.state_inputs(self.state_of(value)).chain(lives_on).collect();
        values.retain(|&it| !self.graph[it].op.is_constant());
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Makes the call that `inst` is a stop, with the state of `value`.
    fn mark_stop(&mut self, inst: ir::Inst, value: Value, visible: &[Value], reason: Option<Reason>) {
        let number = self.recorder.stop(self.state_of(value), visible, reason);
        self.cursor.func.set_srcloc(inst, ir::SourceLoc::new(number));
    }

    /// Calls a service, and gives its result. `stop` is the node at which the thread can stop there, if it can.
    pub(super) fn service(
        &mut self,
        service: Service,
        inputs: &[ir::Value],
        stop: Option<Value>,
        result: ir::Type,
    ) -> ir::Value {
        let visible = stop.map(|value| (value, self.visible_at(value)));
        visible.iter().flat_map(|(_, values)| values).for_each(|&value| self.store_slot(value));
        let arguments = [&[self.word(service as usize)], inputs].concat();
        let call = self.call_stub(CallConv::PreserveAll, Stubs::service(), &arguments, 0);
        if let Some((value, visible)) = visible {
            self.mark_stop(call, value, &visible, None);
        }
        self.load_from_thread(result, ThreadLayout::RESULT)
    }

    /// Fills `slow` with a call of a service for the node `value`, and goes on where that and the current path meet.
    /// `quick` is the result on the current path, if there is one.
    pub(super) fn join_slow_path(
        &mut self,
        value: Value,
        slow: ir::Block,
        service: Service,
        inputs: impl FnOnce(&mut Self) -> Vec<ir::Value>,
        quick: Option<ir::Value>,
    ) -> Option<ir::Value> {
        let (done, can_stop) = (self.new_block(false), self.graph[value].op.can_stop());
        let across = self.plan.across.get(&value).into_iter().flatten();
        let mut moved = Vec::new();
        for &(other, is_read) in across.filter(|it| self.graph.kind(it.0) == Kind::Reference) {
            let place = &mut self.places[other.index()];
            place.register = place.register.filter(|_| is_read || !place.is_saved);
            moved.extend(place.register.map(|register| (other, register)));
        }
        let unmoved: Vec<ir::Value> = moved.iter().map(|it| it.1).chain(quick).collect();
        self.ins().jump(done, &arguments(&unmoved));

        self.cursor.goto_bottom(slow);
        let inputs = inputs(self);
        let result = self.service(service, &inputs, can_stop.then_some(value), types::I64);
        let reloaded: Vec<ir::Value> =
            moved.iter().map(|it| self.load_slot(it.0)).chain(quick.map(|_| result)).collect();
        self.ins().jump(done, &arguments(&reloaded));

        self.cursor.goto_bottom(done);
        for (other, _) in moved {
            self.places[other.index()].register = Some(self.parameter(done, types::I64));
        }
        if can_stop {
            self.recent = Recent::default();
        }
        quick.map(|_| self.parameter(done, types::I64))
    }

    pub(super) fn poll(&mut self, value: Value) -> Option<ir::Value> {
        let is_entry = self.graph[self.state_of(value)].position == Position::Entry;
        // A method that calls nothing ends soon, and its frame fits in the margin past the stack's limit.
        let mut nodes = self.plan.flow.order.iter().flat_map(|&block| &self.graph[block].body);
        if is_entry && !nodes.any(|&it| matches!(self.graph[it].op, Op::Call | Op::Foreign(_))) {
            return None;
        }
        let (word, slow) = (self.load_from_thread(types::I64, MutatorLayout::POLL_WORD), self.new_block(true));
        if is_entry {
            let (base, stack) =
                (self.load_from_thread(types::I64, ThreadLayout::DEPTH_BASE), self.ins().get_stack_pointer(types::I64));
            let depth = self.ins().isub(base, stack);
            let is_due = self.ins().icmp(IntCC::SignedGreaterThanOrEqual, depth, word);
            self.leave_if(is_due, true, slow, &[]);
        } else {
            self.leave_if(word, false, slow, &[]);
        }
        self.join_slow_path(
            value,
            slow,
            if is_entry { Service::EntryPoll } else { Service::Poll },
            |_| Vec::new(),
            None,
        )
    }

    /// The block that goes on in the interpreter in the state of `value`.
    pub(super) fn exit_for(&mut self, value: Value, reason: Reason) -> ir::Block {
        // The exit itself tells the profile of these two.
        let (state, told) =
            (self.state_of(value), matches!(reason, Reason::Hoisted | Reason::Changed).then_some(reason));
        if let Some((.., exit)) = self.recent.exit.filter(|exit| (exit.0, exit.1) == (state, told)) {
            return exit;
        }
        let (current, exit, visible) = (self.current_block(), self.new_block(true), self.visible_at(value));
        self.cursor.goto_bottom(exit);
        visible.iter().for_each(|&value| self.store_slot(value));
        let call = self.call_stub(JAVA, Stubs::exit(), &[], 0);
        self.mark_stop(call, value, &visible, Some(reason));
        self.never();
        self.cursor.goto_bottom(current);
        self.recent.exit = Some((state, told, exit));
        exit
    }

    pub(super) fn guard(&mut self, value: Value, expected: bool, reason: Reason) -> Option<ir::Value> {
        let (condition, exit) = (self.get(self.graph[value].inputs[0]), self.exit_for(value, reason));
        // A leaf function that has finished must not run again.
        let may_repeat = self.graph[self.graph[value].inputs[0]].op != Op::LeafFinished;
        if let Some(period) = self.input.machine.exit_period().filter(|_| may_repeat) {
            let (counter, one) = (self.symbol(Symbol::executable(GUARDS.as_ptr() as usize)), self.int(1));
            let count = self.ins().atomic_rmw(types::I32, ACCESS, ir::AtomicRmwOp::Add, counter, one);
            let phase = self.ins().urem_imm_u(count, i64::from(period));
            self.leave_if(phase, false, exit, &[]);
        }
        self.leave_if(condition, !expected, exit, &[]);
        None
    }

    pub(super) fn dispatch(&mut self, value: Value) -> ir::Value {
        let node = &self.graph[value];
        let receiver = self.get(node.inputs[0]);
        let (shape, exit) = (self.shape_of(receiver), self.exit_for(value, Reason::Check));
        let Op::Dispatch(id) = node.op else {
            let member = self.get(node.inputs[1]);
            let method = self.service(Service::DispatchMember, &[shape, member], None, types::I64);
            self.leave_if(method, false, exit, &[]);
            return method;
        };
        let methods = self.shapes.methods;
        let packed = self.ins().load(types::I64, ACCESS, shape, methods);
        let table = self.ins().ushr_imm_u(packed, i64::from(DispatchLayout::MASK_BITS));
        let mask = self.symbol(Symbol::SelectorIndex(id));
        let index = self.ins().band(packed, mask);
        let offset = self.ins().ishl_imm_u(index, i64::from(DispatchLayout::ENTRY_SHIFT));
        let entry = self.ins().iadd(table, offset);
        let found = self.ins().load(types::I32, ACCESS, entry, 0);
        let selector = self.narrow_symbol(Symbol::Selector(id));
        let is_other = self.ins().icmp(IntCC::NotEqual, found, selector);
        let (slow, done) = (self.new_block(true), self.new_block(false));
        self.leave_if(is_other, true, slow, &[]);
        let method = self.ins().load(types::I64, ACCESS, entry, DispatchLayout::METHOD);
        self.ins().jump(done, &arguments(&[method]));

        self.cursor.goto_bottom(slow);
        let (selector, call) = (self.symbol(Symbol::Selector(id)), self.symbol(Symbol::Call(id)));
        let high = self.ins().ishl_imm_u(selector, 32);
        let shape_and_selector = self.ins().bor(shape, high);
        let method = self.service(Service::Dispatch, &[shape_and_selector, call], None, types::I64);
        self.ins().brif(method, done, &arguments(&[method]), exit, &[]);
        self.cursor.goto_bottom(done);
        self.parameter(done, types::I64)
    }

    /// The registers for a call of a method or a routine. Further arguments go in the thread.
    fn pass_to_java(&mut self, node: &Node) -> Vec<ir::Value> {
        let (first, inputs) = match node.op {
            Op::Routine(routine) => (self.word(Stubs::routine_number(routine) as usize), &node.inputs[..]),
            _ => (self.get(node.inputs[0]), &node.inputs[1..]),
        };
        let mut registers = vec![first];
        for (position, &input) in inputs.iter().enumerate() {
            let argument = self.get(input);
            match position < ARGUMENT_REGISTERS {
                true => registers.push(self.widen(argument, self.graph.kind(input))),
                false => self.store_in_thread(argument, ThreadLayout::ARGUMENTS + position as i32 * SLOT_BYTES),
            }
        }
        registers
    }

    /// The registers for a call of a C function. What its stub needs goes in the thread.
    fn pass_to_c(&mut self, node: &Node, is_critical: bool) -> Vec<ir::Value> {
        let (mut inputs, mut words) = (node.inputs.iter().copied(), Vec::new());
        while let Some(input) = inputs.next() {
            let offset = (self.graph.kind(input) == Kind::Reference).then(|| inputs.next()).flatten();
            let (word, offset) = (self.get(input), offset.map(|offset| self.get(offset)));
            words.push(offset.map_or(word, |offset| self.ins().iadd(word, offset)));
        }
        let is_floating = matches!(node.kind, Some(Kind::Float | Kind::Double));
        let flags = u8::from(is_critical) * ForeignFlags::CRITICAL + u8::from(is_floating) * ForeignFlags::FLOATING;
        let own = [words[0], words[1], self.word(flags.into())];
        own.into_iter().zip(ThreadLayout::FOREIGN).for_each(|(word, offset)| self.store_in_thread(word, offset));
        words.split_off(2)
    }

    /// A node that [is a call](Op::is_call). With `catch`, it ends that block, which has those successors.
    pub(super) fn call(&mut self, value: Value, catch: Option<(Block, [Block; 2])>) -> Option<ir::Value> {
        let node = &self.graph[value];
        let registers = match node.op {
            Op::Foreign(is_critical) => self.pass_to_c(node, is_critical),
            _ => self.pass_to_java(node),
        };
        let visible = self.visible_at(value);
        for &other in &visible {
            self.save(other);
            self.places[other.index()].register = None;
        }
        self.recent = Recent::default();
        let entry = ThreadLayout::entry_in(self.input.table.inlined[0]);
        let address = match node.op {
            Op::Call => self.ins().load(types::I64, ACCESS, registers[0], entry),
            Op::Foreign(_) => self.symbol(Symbol::executable(Stubs::foreign())),
            _ => self.symbol(Symbol::executable(Stubs::routine())),
        };
        let signature = if let Op::Foreign(_) = node.op {
            let params = registers.iter().map(|&it| ir::AbiParam::new(self.cursor.func.dfg.value_type(it))).collect();
            let bare = signature(self.isa.default_call_conv(), 0, node.kind.is_some().into());
            self.cursor.func.import_signature(ir::Signature { params, ..bare })
        } else {
            self.signature(JAVA, registers.len(), node.kind.is_some().into())
        };
        let Some((block, [returned, thrown])) = catch else {
            let call = self.ins().call_indirect(signature, address, &registers);
            self.mark_stop(call, value, &visible, None);
            return node
                .kind
                .map(|kind| (self.cursor.func.dfg.first_result(call), kind))
                .map(|(bits, kind)| self.narrow(bits, kind));
        };
        let (next, landing) = (self.new_block(false), self.successor(block, thrown));
        let graph = &mut self.cursor.func.dfg;
        let normal = graph.block_call(next, node.kind.map(|_| BlockArg::TryCallRet(0)).as_slice());
        let handlers = [ir::ExceptionTableItem::Default(graph.block_call(landing, &[]))];
        let table = graph.exception_tables.push(ir::ExceptionTableData::new(signature, normal, handlers));
        let call = self.ins().try_call_indirect(address, &registers, table);
        self.mark_stop(call, value, &visible, None);
        self.cursor.goto_bottom(next);
        if let Some(kind) = node.kind {
            let bits = self.parameter(next, types::I64);
            let result = self.narrow(bits, kind);
            self.define(value, result);
        }
        self.arrive(block, returned, next);
        None
    }

    pub(super) fn leaf(&mut self, method: MethodId, node: &Node) -> Option<ir::Value> {
        for (position, &input) in (0..).zip(&node.inputs) {
            let argument = self.get(input);
            let argument = match self.graph.kind(input) {
                Kind::Reference => self.ins().ushr_imm_u(argument, i64::from(REFERENCE_SHIFT)),
                kind => self.widen(argument, kind),
            };
            self.store_in_thread(argument, ThreadLayout::ARGUMENTS + position * SLOT_BYTES);
        }
        let leaf = self.input.machine.substitute(self.input.table.method(method)).leaf.expect("the method has one");
        let arguments = [self.thread(), self.symbol(Symbol::executable(leaf as usize))];
        let call = self.call_stub(self.isa.default_call_conv(), Stubs::leaf(), &arguments, 2);
        let &[bits, is_finished] = self.cursor.func.dfg.inst_results(call) else {
            unreachable!("the stub has two results")
        };
        self.leaf_finished = Some(self.ins().ireduce(type_of(Kind::Int), is_finished));
        node.kind.map(|kind| match kind {
            Kind::Reference => self.ins().ishl_imm_u(bits, i64::from(REFERENCE_SHIFT)),
            kind => self.narrow(bits, kind),
        })
    }

    pub(super) fn take_exception(&mut self) -> ir::Value {
        let thread = self.thread();
        let (exception, null) = (self.load_reference(thread, ThreadLayout::PENDING), self.int(0));
        self.store_in_thread(null, ThreadLayout::PENDING);
        exception
    }

    pub(super) fn throw(&mut self, exception: Value) {
        let exception = self.get(exception);
        self.call_stub(JAVA, Stubs::throw(), &[exception], 0);
        self.never();
    }
}
