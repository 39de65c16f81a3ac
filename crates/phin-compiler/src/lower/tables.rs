//! The tables through which the VM reads compiled frames.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, FinalizedRelocTarget, ir};
use indexmap::IndexSet;
use phin_classfile::instruction::Kind;
use phin_heap::ELEMENTS_OFFSET;
use phin_interpreter::{FrameState, Source, Stop, VirtualObject, bytecode};
use phin_ir::{ClassId, Location, ObjectId, Op, Position, Reason, StateId, Value, Virtual};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Input;
use super::plan::Plan;
use crate::link::{Symbol, Unlinked};

pub(super) struct Recorder<'a> {
    input: &'a Input<'a>,
    plan: &'a Plan,
    tables: Unlinked,
    pub symbols: IndexSet<Symbol, FxBuildHasher>,
    states: FxHashMap<StateId, u16>,
    constants: IndexSet<u64, FxBuildHasher>,
    objects: IndexSet<ObjectId, FxBuildHasher>,
    virtuals: IndexSet<Value, FxBuildHasher>,
}

/// Tables whose stops are still in the order of their numbers, and have no offsets.
pub(super) struct Recorded(Unlinked, IndexSet<Symbol, FxBuildHasher>);

impl<'a> Recorder<'a> {
    pub fn new(input: &'a Input<'a>, plan: &'a Plan) -> Self {
        let (tables, symbols, states, constants, objects, virtuals) = Default::default();
        Self { input, plan, tables, symbols, states, constants, objects, virtuals }
    }

    /// Returns the number of a new stop, at which the `visible` values are in their slots.
    pub fn stop(&mut self, state: StateId, visible: &[Value], reason: Option<Reason>) -> u32 {
        let (graph, table, first) = (self.input.graph, self.input.table, self.tables.roots.len() as u32);
        let references = visible.iter().filter(|&&value| graph.kind(value) == Kind::Reference);
        self.tables.roots.extend(references.filter_map(|value| self.plan.slots[value.index()]));
        let must_unwind = graph.frames(state).any(|frame| {
            let handlers = bytecode(table.method(frame.method)).into_iter().flat_map(|code| code.handlers.iter());
            let has_started = !matches!(frame.position, Position::Entry | Position::Locking);
            frame.monitors > 0 || has_started && { handlers }.any(|handler| handler.covers(frame.bci.into()))
        });
        let (state, roots) = (self.state(state), first..self.tables.roots.len() as u32);
        self.tables.stops.push(Stop { offset: 0, landing: 0, roots, state, reason, must_unwind });
        self.tables.stops.len() as u32 - 1
    }

    /// A value that has no slot is an object that was never allocated.
    fn source(&mut self, value: Value) -> Source {
        let graph = self.input.graph;
        match (graph[value].op, self.plan.slots[value.index()]) {
            (Op::Constant(bits), _) => Source::Constant(self.constants.insert_full(bits).0 as u16),
            (Op::Object(object), _) => Source::Object(self.objects.insert_full(object).0 as u16),
            (_, Some(slot)) if graph.kind(value) == Kind::Reference => Source::Reference(slot),
            (_, Some(slot)) => Source::Slot(slot),
            (_, None) => Source::Virtual(self.virtuals.insert_full(value).0 as u16),
        }
    }

    fn virtual_object(&mut self, Virtual { object, contents }: &Virtual) -> VirtualObject<ClassId> {
        let (graph, table) = (self.input.graph, self.input.table);
        let (Op::New(class) | Op::NewArray(class)) = graph[*object].op else { unreachable!("only these are replaced") };
        let stored = contents.iter().filter(|it| graph.bits(it.2) != Some(0)).map(|&(access, index, value)| {
            let offset = match access.location {
                Location::Field(field) => table.offset(field),
                _ => ELEMENTS_OFFSET + (index << access.stored.shift()),
            };
            (offset, access.stored, self.source(value))
        });
        let contents = stored.collect();
        let length = graph[*object].inputs.first().and_then(|&length| graph.bits(length)).unwrap_or(0) as u32;
        VirtualObject { number: self.virtuals.insert_full(*object).0 as u16, class, length, contents }
    }

    fn state(&mut self, id: StateId) -> u16 {
        if let Some(&position) = self.states.get(&id) {
            return position;
        }
        let state = &self.input.graph[id];
        let caller = state.caller.map(|caller| self.state(caller));
        let (first_value, first_virtual) = (self.tables.values.len() as u32, self.tables.virtuals.len() as u16);
        for (position, &value) in state.values.iter().enumerate() {
            let source = self.source(value);
            self.tables.values.push((state.registers.get(position).copied().unwrap_or(0), source));
        }
        for object in &state.virtuals {
            let object = self.virtual_object(object);
            self.tables.virtuals.push(object);
        }
        self.tables.states.push(FrameState {
            method: state.method,
            caller,
            bci: state.bci,
            position: state.position,
            locals: state.registers.len() as u16,
            monitors: state.monitors,
            values: first_value..self.tables.values.len() as u32,
            virtuals: first_virtual..self.tables.virtuals.len() as u16,
        });
        let position = self.tables.states.len() as u16 - 1;
        self.states.insert(id, position);
        position
    }

    pub fn finish(mut self) -> Result<Recorded, String> {
        if self.tables.states.len().max(self.tables.virtuals.len()) >= u16::MAX.into() {
            return Err("it has too many frame states".into());
        }
        self.tables.constants = self.constants.into_iter().collect();
        self.tables.objects = self.objects.into_iter().collect();
        Ok(Recorded(self.tables, self.symbols))
    }
}

impl Recorded {
    /// Finds each symbol in the machine code by its name's number, and each stop by the number that its call has as its
    /// source location.
    pub fn locate(self, code: &CompiledCode, frame: ir::StackSlot) -> Result<Unlinked, String> {
        let (mut tables, buffer) = (self.0, &code.buffer);
        for relocation in buffer.relocs() {
            let (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)), 0) =
                (relocation.kind, &relocation.target, relocation.addend)
            else {
                return Err("it needs a library routine".into());
            };
            tables.symbols.push((relocation.offset, self.1[name.as_u32() as usize]));
        }
        let layout = buffer.frame_layout().ok_or("its frame has no layout")?;
        tables.first_slot = layout.stackslots[frame].offset as i32 - layout.frame_to_fp_offset as i32;
        let locations = buffer.get_srclocs_sorted();
        let stops = buffer.call_sites().filter_map(|site| {
            let location = locations.get(locations.partition_point(|it| it.end < site.ret_addr))?;
            let stop = tables.stops.get(location.loc.bits() as usize).filter(|_| location.start < site.ret_addr)?;
            let landing = if let [FinalizedMachExceptionHandler::Default(landing)] = site.exception_handlers {
                *landing
            } else {
                0
            };
            Some(Stop { offset: site.ret_addr, landing, ..stop.clone() })
        });
        tables.stops = stops.collect();
        tables.code = code.code_buffer().to_vec();
        Ok(tables)
    }
}
