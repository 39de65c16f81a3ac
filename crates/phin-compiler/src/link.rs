//! Machine code without addresses, and giving it those of this process.

use phin_heap::OwnerCell;
use phin_interpreter::{
    DispatchLayout, FrameState, Request, ShapeLayout, Source, Stop, Stubs, SupertypeTest, Tables, Thread, VirtualObject,
};
use phin_ir::{CallId, ClassId, MethodId, ObjectId};
use serde::{Deserialize, Serialize};

use crate::table::Table;

/// A word in machine code that differs from process to process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Symbol {
    /// An address in the executable, as a distance from a fixed one.
    Executable(i32),
    Shape(ClassId),
    /// Where a shape lists this supertype, and the supertype's bit in a shape's filter.
    SupertypeOffset(ClassId),
    FilterBit(ClassId),
    Method(MethodId),
    /// The address of a cell that holds the object.
    Cell(ObjectId),
    /// The address of a virtual call's description, its selector, and the part of that which indexes a table.
    Call(CallId),
    Selector(CallId),
    SelectorIndex(CallId),
}

impl Symbol {
    pub fn executable(address: usize) -> Self {
        Self::Executable(address.wrapping_sub(Stubs::exit()) as i32)
    }
}

/// Machine code with the parts of its [`Tables`] that lowering decides, all in terms of a [`Table`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Unlinked {
    pub code: Vec<u8>,
    /// Each with the offset of its eight bytes in the code.
    pub symbols: Vec<(u32, Symbol)>,
    pub stops: Vec<Stop>,
    pub states: Vec<FrameState<MethodId>>,
    pub values: Vec<(u16, Source)>,
    pub virtuals: Vec<VirtualObject<ClassId>>,
    pub roots: Vec<u16>,
    pub constants: Vec<u64>,
    pub objects: Vec<ObjectId>,
    pub loop_registers: Vec<(u16, bool)>,
    pub first_slot: i32,
}

fn exact<T>(mut list: Vec<T>) -> Vec<T> {
    list.shrink_to_fit();
    list
}

impl Unlinked {
    /// The code for `request`, with a cell for each object that it uses and each class that it must keep loaded.
    pub fn link(self, thread: &Thread, request: Request, table: &Table) -> (Vec<u8>, Tables) {
        let new_cell = |object| thread.new_code_cell(request.method, object);
        let mut own_cells: Vec<OwnerCell> = table.retained.iter().copied().map(new_cell).collect();
        let mut cells = vec![None; table.objects.len()];
        let mut cell = |object: ObjectId| {
            let known = &table.objects[object.index()];
            *cells[object.index()].get_or_insert_with(|| match known.mirrored {
                Some(class) if phin_interpreter::outlives(class, table.owner) => class.attachment().mirror(),
                _ => *own_cells.push_mut(new_cell(known.handle)),
            })
        };
        let is_dispatched = |call| self.symbols.iter().any(|it| it.1 == Symbol::Call(CallId(call)));
        let dispatched: Vec<u32> = (0..table.calls.len() as u32).filter(|&call| is_dispatched(call)).collect();
        let calls: Box<[_]> = dispatched.iter().map(|&call| table.calls[call as usize]).collect();
        let selector = |call: CallId| u64::from(table.calls[call.index()].selector(thread.machine()));
        let (mut code, supertypes) = (self.code, ShapeLayout::of(table.mirror_class).supertypes as u64);
        for (offset, symbol) in self.symbols {
            let word = match symbol {
                Symbol::Executable(distance) => Stubs::exit().wrapping_add_signed(distance as isize) as u64,
                Symbol::Shape(class) => table.class(class).attachment().shape().id().into(),
                Symbol::SupertypeOffset(class) => {
                    supertypes + 4 * u64::from(SupertypeTest::of(table.class(class)).slot)
                }
                Symbol::FilterBit(class) => SupertypeTest::of(table.class(class)).filter_bit.map_or(0, |bit| 1 << bit),
                Symbol::Method(method) => table.method(method).address() as u64,
                Symbol::Cell(object) => cell(object).as_ptr() as u64,
                Symbol::Call(call) => std::ptr::from_ref(&calls[dispatched.partition_point(|&it| it < call.0)]) as u64,
                Symbol::Selector(call) => selector(call),
                Symbol::SelectorIndex(call) => selector(call) % (1 << DispatchLayout::MASK_BITS),
            };
            code[offset as usize..][..size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        }
        let state = |FrameState { method, caller, bci, position, locals, monitors, values, virtuals }| FrameState {
            method: table.method(method),
            caller,
            bci,
            position,
            locals,
            monitors,
            values,
            virtuals,
        };
        let virtual_object = |VirtualObject { number, class, length, contents }| VirtualObject {
            number,
            class: table.class(class),
            length,
            contents,
        };
        let tables = Tables {
            stops: exact(self.stops),
            states: exact(self.states.into_iter().map(state).collect()),
            values: exact(self.values),
            virtuals: self.virtuals.into_iter().map(virtual_object).collect(),
            roots: exact(self.roots),
            constants: self.constants,
            objects: self.objects.into_iter().map(cell).collect(),
            own_cells,
            calls,
            loop_registers: self.loop_registers,
            first_slot: self.first_slot,
            assumptions: table.assumptions.iter().copied().collect(),
            methods: table.inlined.iter().copied().collect(),
        };
        (code, tables)
    }
}
