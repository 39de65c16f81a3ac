//! A graph to Cranelift's form.
//!
//! Cranelift does not say where a value lives, so nothing that the VM must find is left to it. Such a value has a slot
//! of the frame, and each path keeps track of whether the value is there, in a register, or both. A reference is the
//! object's address, and is read from its slot again after anything that can collect.

mod arithmetic;
mod bulk;
mod calls;
mod control;
mod objects;
mod plan;
mod tables;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use phin_classfile::instruction::Kind;
use phin_heap::REFERENCE_SHIFT;
use phin_interpreter::{ARGUMENT_REGISTERS, Machine, ShapeLayout, ThreadLayout};
use phin_ir::{Block, Graph, Op, Reason, StateId, Value};
use rustc_hash::FxHashMap;

use self::control::Arrival;
use self::plan::Plan;
use self::tables::Recorder;
use crate::link::{Symbol, Unlinked};
use crate::table::Table;

/// No access can fault, apart from those of `Unsafe`, whose faults the VM deals with.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// The convention between compiled methods, in which the callee preserves no register.
const JAVA: CallConv = CallConv::Winch;
const SLOT_BYTES: i32 = 8;

/// What there is to lower.
pub(crate) struct Input<'a> {
    pub machine: &'a Machine,
    pub graph: &'a Graph,
    pub table: &'a Table,
}

/// Where a value is on the current path.
#[derive(Clone, Copy, Default)]
struct Whereabouts {
    register: Option<ir::Value>,
    is_saved: bool,
}

/// What else a path knows, until it meets another or stops.
#[derive(Clone, Default)]
struct Recent {
    /// The exit that was made last, which guards with the same state share.
    exit: Option<(StateId, Option<Reason>, ir::Block)>,
    /// An instance that has just been made, and so needs no barrier.
    fresh: Option<Value>,
    /// The known objects that have been read from their cells.
    objects: smallvec::SmallVec<[(Value, ir::Value); 4]>,
}

struct Lowering<'a> {
    input: &'a Input<'a>,
    graph: &'a Graph,
    isa: &'a dyn TargetIsa,
    plan: &'a Plan,
    cursor: FuncCursor<'a>,
    frame: ir::StackSlot,
    shapes: ShapeLayout,
    /// By value. Only those of live values mean anything.
    places: Vec<Whereabouts>,
    recent: Recent,
    /// By block, the paths that have reached it.
    arrivals: Vec<Vec<Arrival>>,
    /// For each loop's header, how it wants the values that are live there.
    headers: FxHashMap<Block, control::Meeting>,
    signatures: FxHashMap<(CallConv, usize, usize), ir::SigRef>,
    /// Whether the last leaf function has finished.
    leaf_finished: Option<ir::Value>,
    /// Whether the current block, and so every block that is made for it, seldom runs.
    is_cold: bool,
    recorder: Recorder<'a>,
}

/// The machine code for a graph, and the tables that describe it.
pub(crate) fn lower(
    input: &Input<'_>,
    isa: &dyn TargetIsa,
    context: &mut cranelift_codegen::Context,
) -> Result<Unlinked, String> {
    let (graph, plan) = (input.graph, Plan::of(input.graph));
    context.clear();
    let size = plan.slot_count as u32 * SLOT_BYTES as u32;
    let frame = context.func.create_sized_stack_slot(ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, size, 3));
    let mut lowering = Lowering {
        input,
        graph,
        isa,
        plan: &plan,
        cursor: FuncCursor::new(&mut context.func),
        frame,
        shapes: ShapeLayout::of(input.table.mirror_class),
        places: vec![Whereabouts::default(); graph.nodes.len()],
        recent: Recent::default(),
        arrivals: vec![Vec::new(); graph.blocks.len()],
        headers: FxHashMap::default(),
        signatures: FxHashMap::default(),
        leaf_finished: None,
        is_cold: false,
        recorder: Recorder::new(input, &plan),
    };
    lowering.prologue();
    plan.flow.order.iter().for_each(|&block| lowering.block(block));
    let recorded = lowering.recorder.finish()?;
    let code = context.compile(isa, &mut Default::default()).map_err(|error| format!("{:?}", error.inner))?;
    recorded.locate(code, frame)
}

fn type_of(kind: Kind) -> ir::Type {
    match kind {
        Kind::Int => types::I32,
        Kind::Long | Kind::Reference => types::I64,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
    }
}

impl<'a> Lowering<'a> {
    fn ins(&mut self) -> impl InstBuilder<'_> + use<'_, 'a> {
        self.cursor.ins()
    }

    fn word(&mut self, bits: usize) -> ir::Value {
        self.ins().iconst(types::I64, bits as i64)
    }

    /// A word that linking fills in. Symbols, their names and their global values are all numbered alike.
    fn symbol(&mut self, symbol: Symbol) -> ir::Value {
        let (number, is_new) = self.recorder.symbols.insert_full(symbol);
        if is_new {
            let name = self.cursor.func.declare_imported_user_function(ir::UserExternalName::new(0, number as u32));
            let (name, offset) = (ir::ExternalName::user(name), 0.into());
            self.cursor.func.create_global_value(ir::GlobalValueData::Symbol {
                name,
                offset,
                colocated: false,
                tls: false,
            });
        }
        self.ins().symbol_value(types::I64, ir::GlobalValue::from_u32(number as u32))
    }

    /// The same, for a symbol of 32 bits.
    fn narrow_symbol(&mut self, symbol: Symbol) -> ir::Value {
        let word = self.symbol(symbol);
        self.ins().ireduce(types::I32, word)
    }

    fn int(&mut self, bits: u32) -> ir::Value {
        self.ins().iconst(types::I32, i64::from(bits))
    }

    fn thread(&mut self) -> ir::Value {
        self.ins().get_pinned_reg(types::I64)
    }

    fn load_from_thread(&mut self, of: ir::Type, offset: i32) -> ir::Value {
        let thread = self.thread();
        self.ins().load(of, ACCESS, thread, offset)
    }

    fn store_in_thread(&mut self, value: ir::Value, offset: i32) {
        let thread = self.thread();
        self.ins().store(ACCESS, value, thread, offset);
    }

    /// The address of the object whose compressed reference is in memory there.
    fn load_reference(&mut self, base: ir::Value, offset: i32) -> ir::Value {
        let compressed = self.ins().uload32(ACCESS, base, offset);
        self.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
    }

    /// A value as a call passes it.
    fn widen(&mut self, value: ir::Value, kind: Kind) -> ir::Value {
        match kind {
            Kind::Long | Kind::Reference => value,
            Kind::Int => self.ins().uextend(types::I64, value),
            Kind::Double => self.ins().bitcast(types::I64, MemFlagsData::new(), value),
            Kind::Float => {
                let bits = self.ins().bitcast(types::I32, MemFlagsData::new(), value);
                self.widen(bits, Kind::Int)
            }
        }
    }

    /// The reverse of [`widen`](Self::widen).
    fn narrow(&mut self, bits: ir::Value, kind: Kind) -> ir::Value {
        match kind {
            Kind::Long | Kind::Reference => bits,
            Kind::Int => self.ins().ireduce(types::I32, bits),
            Kind::Double => self.ins().bitcast(types::F64, MemFlagsData::new(), bits),
            Kind::Float => {
                let bits = self.narrow(bits, Kind::Int);
                self.ins().bitcast(types::F32, MemFlagsData::new(), bits)
            }
        }
    }

    fn slot_offset(&self, value: Value) -> i32 {
        i32::from(self.plan.slots[value.index()].expect("the plan has a slot for what is saved")) * SLOT_BYTES
    }

    fn load_slot(&mut self, value: Value) -> ir::Value {
        let (of, frame, offset) = (type_of(self.graph.kind(value)), self.frame, self.slot_offset(value));
        self.ins().stack_load(types::I64, of, frame, offset)
    }

    /// Writes a value that is in a register to its slot, unless it is there.
    fn store_slot(&mut self, value: Value) {
        if let Whereabouts { register: Some(register), is_saved: false } = self.places[value.index()] {
            let (frame, offset) = (self.frame, self.slot_offset(value));
            self.ins().stack_store(types::I64, register, frame, offset);
        }
    }

    fn save(&mut self, value: Value) {
        self.store_slot(value);
        self.places[value.index()].is_saved = true;
    }

    fn define(&mut self, value: Value, register: ir::Value) {
        self.places[value.index()] = Whereabouts { register: Some(register), is_saved: false };
        if self.plan.is_stored_early[value.index()] {
            self.save(value);
        }
    }

    /// A value, in a register.
    fn get(&mut self, value: Value) -> ir::Value {
        let kind = self.graph.kind(value);
        match (self.graph[value].op, kind) {
            (Op::Constant(bits), Kind::Float) => self.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
            (Op::Constant(bits), Kind::Double) => self.ins().f64const(ir::immediates::Ieee64::with_bits(bits)),
            (Op::Constant(bits), _) => self.ins().iconst(type_of(kind), bits as i64),
            (Op::Shape(class), _) => self.narrow_symbol(Symbol::Shape(class)),
            (Op::Method(method), _) => self.symbol(Symbol::Method(method)),
            (Op::Object(object), _) => {
                self.recent.objects.iter().find(|it| it.0 == value).map(|it| it.1).unwrap_or_else(|| {
                    let address = self.symbol(Symbol::Cell(object));
                    let object = self.load_reference(address, 0);
                    self.recent.objects.push((value, object));
                    object
                })
            }
            _ => self.places[value.index()].register.unwrap_or_else(|| {
                let register = self.load_slot(value);
                *self.places[value.index()].register.insert(register)
            }),
        }
    }

    fn prologue(&mut self) {
        let parameters = &self.graph[Graph::ENTRY].parameters;
        let returns =
            self.plan.flow.order.iter().any(|&block| matches!(self.graph[block].end, phin_ir::End::Return(Some(_))));
        self.cursor.func.signature =
            calls::signature(JAVA, 1 + parameters.len().min(ARGUMENT_REGISTERS), returns.into());
        let entry = self.new_block(false);
        self.cursor.goto_bottom(entry);
        let count = self.cursor.func.signature.params.len();
        let registers: Vec<ir::Value> =
            (0..count).map(|_| self.cursor.func.dfg.append_block_param(entry, types::I64)).collect();
        for (position, &parameter) in parameters.iter().enumerate() {
            let kind = self.graph.kind(parameter);
            let value = match registers.get(position + 1) {
                Some(&register) => self.narrow(register, kind),
                None => self.load_from_thread(type_of(kind), ThreadLayout::ARGUMENTS + position as i32 * SLOT_BYTES),
            };
            self.define(parameter, value);
        }
    }

    fn node(&mut self, value: Value) {
        let node = &self.graph[value];
        let result = match node.op {
            Op::Unary(operator) => Some(self.unary(operator, node.inputs[0])),
            Op::Binary(operator) => Some(self.binary(operator, node.inputs[0], node.inputs[1])),
            Op::Test(relation) => Some(self.test(relation, node.inputs[0], node.inputs[1])),
            Op::Select => {
                let [condition, first, second] = [0, 1, 2].map(|position| self.get(node.inputs[position]));
                Some(self.ins().select(condition, first, second))
            }
            Op::ShapeOf | Op::MirrorOf | Op::Length | Op::IsInstance(_) | Op::CanHold | Op::ByteMask => {
                Some(self.inspect(node))
            }
            Op::CurrentThread => {
                let cell = self.load_from_thread(types::I64, ThreadLayout::CURRENT_THREAD);
                Some(self.load_reference(cell, 0))
            }
            Op::Load(access)
            | Op::Store(access)
            | Op::CompareExchange(access)
            | Op::FetchAdd(access)
            | Op::Swap(access) => self.access(access, node),
            Op::SameBytes => Some(self.same_bytes(node)),
            Op::CopyElements(stored) => self.copy_elements(stored, node),
            Op::Fence(order) => self.fence(order),
            Op::New(class) | Op::NewArray(class) => Some(self.allocate(value, class)),
            Op::Lock | Op::Unlock => self.lock_or_unlock(value),
            Op::Dispatch(_) | Op::DispatchMember => Some(self.dispatch(value)),
            Op::Call | Op::Foreign(_) | Op::Routine(_) => self.call(value, None),
            Op::Leaf(method, _) => self.leaf(method, node),
            Op::LeafFinished => self.leaf_finished,
            Op::Caught => Some(self.take_exception()),
            Op::Guard(expected, reason) => self.guard(value, expected, reason),
            Op::Exit(reason) => {
                let exit = self.exit_for(value, reason);
                self.ins().jump(exit, &[]);
                None
            }
            Op::Poll => self.poll(value),
            // It is live up to here, which is all that it asks.
            Op::LoopEntry | Op::KeepAlive => None,
            Op::Parameter | Op::Constant(_) | Op::Object(_) | Op::Shape(_) | Op::Method(_) => {
                unreachable!("{:?} is in no body", node.op)
            }
        };
        if let Some(result) = result {
            self.define(value, result);
        }
    }
}
