//! Objects: their fields and elements, their types, making them and locking them.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use phin_heap::{
    ELEMENTS_OFFSET, LENGTH_OFFSET, LOCK_OFFSET, MutatorLayout, OBJECT_ALIGNMENT, REFERENCE_SHIFT, SHAPE_OFFSET,
};
use phin_interpreter::{Service, SupertypeTest};
use phin_ir::{Access, ClassId, Location, Node, Op, Order, Stored, Value};

use super::control::arguments;
use super::{ACCESS, Lowering, type_of};
use crate::link::Symbol;

fn memory_type(stored: Stored) -> ir::Type {
    [types::I8, types::I16, types::I32, types::I64][stored.shift() as usize]
}

impl Lowering<'_> {
    /// The address of an object's shape.
    pub(super) fn shape_of(&mut self, object: ir::Value) -> ir::Value {
        self.ins().uload32(ACCESS, object, SHAPE_OFFSET as i32)
    }

    /// The operations that ask something of an object, which is their first input.
    pub(super) fn inspect(&mut self, node: &Node) -> ir::Value {
        let (object, layout) = (self.get(node.inputs[0]), self.shapes);
        match node.op {
            Op::ShapeOf => self.ins().load(types::I32, ACCESS, object, SHAPE_OFFSET as i32),
            Op::Length => self.ins().load(types::I32, ACCESS, object, LENGTH_OFFSET as i32),
            Op::IsInstance(class) => self.is_instance(object, class),
            Op::CanHold => self.can_hold(object, node.inputs[1]),
            Op::ByteMask => {
                let shape = self.shape_of(object);
                self.ins().uload8(types::I32, ACCESS, shape, layout.byte_mask)
            }
            _ => {
                let shape = self.shape_of(object);
                let class = self.ins().load(types::I64, ACCESS, shape, layout.class);
                let cell = self.ins().load(types::I64, ACCESS, class, layout.mirror_in_class);
                self.load_reference(cell, 0)
            }
        }
    }

    fn is_instance(&mut self, object: ir::Value, class: ClassId) -> ir::Value {
        let (layout, shape) = (self.shapes, self.shape_of(object));
        let test = SupertypeTest::of(self.input.table.class(class));
        // A superclass has its depth as its slot. Other slots depend on the order of loading.
        let listed = if test.filter_bit.is_none() {
            self.ins().load(types::I32, ACCESS, shape, layout.supertypes + 4 * i32::from(test.slot))
        } else {
            let offset = self.symbol(Symbol::SupertypeOffset(class));
            let entry = self.ins().iadd(shape, offset);
            self.ins().load(types::I32, ACCESS, entry, 0)
        };
        let id = self.narrow_symbol(Symbol::Shape(class));
        let is_listed = self.ins().icmp(IntCC::Equal, listed, id);
        if test.filter_bit.is_none() {
            return self.ins().uextend(types::I32, is_listed);
        }
        let (done, yes) = (self.new_block(false), self.int(1));
        self.leave_if(is_listed, true, done, &[yes]);
        let (filter, bit) =
            (self.ins().load(types::I64, ACCESS, shape, layout.filter), self.symbol(Symbol::FilterBit(class)));
        let (is_possible, no) = (self.ins().band(filter, bit), self.int(0));
        self.ask_unless(is_possible, false, done, no, |this| [shape, this.symbol(Symbol::Shape(class))])
    }

    /// Goes to `done` with `answer` if `condition` is as given, and else with whether one shape is a subtype of another.
    fn ask_unless(
        &mut self,
        condition: ir::Value,
        outcome: bool,
        done: ir::Block,
        answer: ir::Value,
        shapes: impl FnOnce(&mut Self) -> [ir::Value; 2],
    ) -> ir::Value {
        let slow = self.new_block(true);
        self.leave_if(condition, !outcome, slow, &[]);
        self.ins().jump(done, &arguments(&[answer]));
        self.cursor.goto_bottom(slow);
        let shapes = shapes(self);
        let answer = self.service(Service::IsSubtype, &shapes, None, types::I32);
        self.ins().jump(done, &arguments(&[answer]));
        self.cursor.goto_bottom(done);
        self.parameter(done, types::I32)
    }

    fn can_hold(&mut self, array: ir::Value, value: Value) -> ir::Value {
        let (value, layout, done, yes) = (self.get(value), self.shapes, self.new_block(false), self.int(1));
        self.leave_if(value, false, done, &[yes]);
        let (array, shape) = (self.shape_of(array), self.shape_of(value));
        let component = self.ins().uload32(ACCESS, array, layout.component);
        let slot = self.ins().uload8(types::I64, ACCESS, array, layout.component_slot);
        let offset = self.ins().ishl_imm_u(slot, 2);
        let entry = self.ins().iadd(shape, offset);
        let listed = self.ins().uload32(ACCESS, entry, layout.supertypes);
        let is_listed = self.ins().icmp(IntCC::Equal, listed, component);
        self.ask_unless(is_listed, true, done, yes, |_| [shape, component])
    }

    /// The place of an access, as a register and a displacement.
    fn place(&mut self, access: Access, node: &Node) -> (ir::Value, i32) {
        let (base, shift) = (self.get(node.inputs[0]), access.stored.shift());
        let constant = node.inputs.get(1).and_then(|&it| self.graph.integer(it)).filter(|it| (0..1 << 24).contains(it));
        match (access.location, constant) {
            (Location::Field(field), _) => (base, self.input.table.offset(field) as i32),
            (Location::Element, Some(index)) => (base, ELEMENTS_OFFSET as i32 + ((index as i32) << shift)),
            (Location::Bytes | Location::Raw, Some(offset)) => (base, offset as i32),
            (Location::Element, None) => {
                let index = self.get(node.inputs[1]);
                let index = self.ins().uextend(types::I64, index);
                let offset = if shift == 0 { index } else { self.ins().ishl_imm_u(index, i64::from(shift)) };
                (self.ins().iadd(base, offset), ELEMENTS_OFFSET as i32)
            }
            (Location::Bytes | Location::Raw, None) => {
                let offset = self.get(node.inputs[1]);
                (self.ins().iadd(base, offset), 0)
            }
        }
    }

    /// A value as an integer of the size that memory holds it in.
    fn pack(&mut self, value: Value, stored: Stored) -> ir::Value {
        let (value, of) = (self.get(value), memory_type(stored));
        match stored {
            Stored::Int | Stored::Long => value,
            Stored::Byte | Stored::Char | Stored::Short => self.ins().ireduce(of, value),
            Stored::Float | Stored::Double => self.ins().bitcast(of, MemFlagsData::new(), value),
            Stored::Reference => {
                let compressed = self.ins().ushr_imm_u(value, i64::from(REFERENCE_SHIFT));
                self.ins().ireduce(of, compressed)
            }
        }
    }

    fn unpack(&mut self, bits: ir::Value, stored: Stored) -> ir::Value {
        match stored {
            Stored::Int | Stored::Long => bits,
            Stored::Byte | Stored::Short => self.ins().sextend(types::I32, bits),
            Stored::Char => self.ins().uextend(types::I32, bits),
            Stored::Float | Stored::Double => self.ins().bitcast(type_of(stored.kind()), MemFlagsData::new(), bits),
            Stored::Reference => {
                let compressed = self.ins().uextend(types::I64, bits);
                self.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
            }
        }
    }

    /// Cranelift keeps accesses in order, and so does x86-64, but for a store before a load. So only a volatile store
    /// needs more than a plain instruction.
    pub(super) fn access(&mut self, access: Access, node: &Node) -> Option<ir::Value> {
        let ((base, offset), stored, of) = (self.place(access, node), access.stored, memory_type(access.stored));
        let values = &node.inputs[access.place_inputs()..];
        let is_float = matches!(stored, Stored::Float | Stored::Double);
        let address = |this: &mut Self| this.ins().iadd_imm_s(base, i64::from(offset));
        let found = match node.op {
            Op::Load(_) if is_float => return Some(self.ins().load(type_of(stored.kind()), ACCESS, base, offset)),
            Op::Load(_) => Some(self.ins().load(of, ACCESS, base, offset)),
            Op::Store(_) if access.order != Order::Volatile => {
                let value = if is_float { self.get(values[0]) } else { self.pack(values[0], stored) };
                self.ins().store(ACCESS, value, base, offset);
                None
            }
            Op::CompareExchange(_) => {
                let (address, expected, new) =
                    (address(self), self.pack(values[0], stored), self.pack(values[1], stored));
                Some(self.ins().atomic_cas(ACCESS, address, expected, new))
            }
            op => {
                let (address, value) = (address(self), self.pack(values[0], stored));
                let operation = if matches!(op, Op::FetchAdd(_)) { AtomicRmwOp::Add } else { AtomicRmwOp::Xchg };
                Some(self.ins().atomic_rmw(of, ACCESS, operation, address, value))
            }
        };
        let stores_object =
            stored == Stored::Reference && values.last().is_some_and(|&it| self.graph.bits(it).is_none());
        if stores_object && self.recent.fresh != Some(node.inputs[0]) {
            let (slot, cards) = (address(self), self.load_from_thread(types::I64, MutatorLayout::CARDS));
            let index = self.ins().ushr_imm_u(slot, i64::from(MutatorLayout::CARD_SHIFT));
            let (card, dirty) =
                (self.ins().iadd(cards, index), self.ins().iconst(types::I8, i64::from(MutatorLayout::DIRTY_CARD)));
            self.ins().store(ACCESS, dirty, card, 0);
        }
        found.filter(|_| node.kind.is_some()).map(|bits| self.unpack(bits, stored))
    }

    pub(super) fn fence(&mut self, order: Order) -> Option<ir::Value> {
        if order == Order::Volatile {
            self.ins().fence();
        }
        None
    }

    pub(super) fn allocate(&mut self, value: Value, class: ClassId) -> ir::Value {
        let shape = self.input.table.class(class).attachment().shape();
        let length = self.graph[value].inputs.first().map(|&length| self.get(length));
        // A negative length is a huge one here, for which the buffer has no room.
        let wide_length = length.map(|length| self.ins().uextend(types::I64, length));
        let size = match wide_length {
            None => self.word(shape.instance_size()),
            Some(length) => {
                let bytes = self.ins().ishl_imm_u(length, i64::from(shape.element_shift()));
                let padded = self.ins().iadd_imm_u(bytes, i64::from(ELEMENTS_OFFSET + OBJECT_ALIGNMENT - 1));
                self.ins().band_imm_s(padded, -i64::from(OBJECT_ALIGNMENT))
            }
        };
        let object = self.load_from_thread(types::I64, MutatorLayout::BUFFER_TOP);
        let top = self.ins().iadd(object, size);
        let end = self.load_from_thread(types::I64, MutatorLayout::BUFFER_END);
        let (is_full, slow) = (self.ins().icmp(IntCC::UnsignedGreaterThan, top, end), self.new_block(true));
        self.leave_if(is_full, true, slow, &[]);
        self.store_in_thread(top, MutatorLayout::BUFFER_TOP);
        let id = self.narrow_symbol(Symbol::Shape(class));
        self.ins().store(ACCESS, id, object, SHAPE_OFFSET as i32);
        if let Some(length) = length {
            self.ins().store(ACCESS, length, object, LENGTH_OFFSET as i32);
        }
        let service = if length.is_some() { Service::NewArray } else { Service::New };
        let inputs = |this: &mut Self| std::iter::once(this.symbol(Symbol::Shape(class))).chain(wide_length).collect();
        let object = self.join_slow_path(value, slow, service, inputs, Some(object)).unwrap_or(object);
        self.recent.fresh = length.is_none().then_some(value);
        object
    }

    pub(super) fn lock_or_unlock(&mut self, value: Value) -> Option<ir::Value> {
        let (object, is_lock) = (self.get(self.graph[value].inputs[0]), self.graph[value].op == Op::Lock);
        let (own, free, slow) =
            (self.load_from_thread(types::I32, MutatorLayout::THIN_WORD), self.int(0), self.new_block(true));
        let (expected, new) = if is_lock { (free, own) } else { (own, free) };
        let word = self.ins().iadd_imm_u(object, i64::from(LOCK_OFFSET));
        for is_attempt in [false, true] {
            let found = if is_attempt {
                self.ins().atomic_cas(ACCESS, word, expected, new)
            } else {
                self.ins().load(types::I32, ACCESS, word, 0)
            };
            let is_other = self.ins().icmp(IntCC::NotEqual, found, expected);
            self.leave_if(is_other, true, slow, &[]);
        }
        self.join_slow_path(value, slow, if is_lock { Service::Lock } else { Service::Unlock }, |_| vec![object], None)
    }
}
