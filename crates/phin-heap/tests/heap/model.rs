//! Random programs run on the heap and on a graph of plain vectors, and the two must agree.

use std::collections::{HashMap, VecDeque};

use phin_heap::*;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use crate::mock::*;

/// Registers take turns to be a frame's slot, a global handle and an owner's cell.
const REGISTERS: usize = 9;
/// Around the end of the shape's bitmap, and in several cards.
const WIDE_FIELDS: [u32; 5] = [12, 252, 256, 1_000, 5_000];

#[derive(Clone, Copy, Debug)]
enum Sort {
    Node,
    Wide,
    Soft,
    Array(u32),
    /// An array of so many bytes, which all hold the low bits of its id.
    Bytes(u32),
}

#[derive(Clone, Debug)]
enum Step {
    New(usize, Sort),
    Clone(usize, usize),
    Store {
        holder: usize,
        slot: usize,
        value: usize,
    },
    Load {
        target: usize,
        holder: usize,
        slot: usize,
    },
    Copy {
        source: usize,
        from: usize,
        target: usize,
        to: usize,
    },
    Forget(usize),
    Garbage(u32),
    Pin(usize),
    Unpin,
    Minor,
    Full,
    /// A full collection that may leave garbage among dense objects.
    Hasty,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (register, slot) = (|| 0..REGISTERS, || 0..40_000_usize);
    let arrays = prop_oneof![20 => 1..6_u32, 20 => 100..3_000_u32, 1 => 33_000..40_000_u32].prop_map(Sort::Array);
    let bytes = prop_oneof![4 => 0..100_u32, 4 => 100..100_000_u32, 1 => 100_000..200_000_u32].prop_map(Sort::Bytes);
    let sort =
        prop_oneof![3 => Just(Sort::Node), 1 => Just(Sort::Wide), 1 => Just(Sort::Soft), 2 => arrays, 2 => bytes];
    let step = prop_oneof![
        20 => (register(), sort).prop_map(|(target, sort)| Step::New(target, sort)),
        3 => (register(), register()).prop_map(|(target, source)| Step::Clone(target, source)),
        40 => (register(), slot(), register()).prop_map(|(holder, slot, value)| Step::Store { holder, slot, value }),
        8 => (register(), register(), slot()).prop_map(|(target, holder, slot)| Step::Load { target, holder, slot }),
        8 => (register(), slot(), register(), slot())
            .prop_map(|(source, from, target, to)| Step::Copy { source, from, target, to }),
        2 => register().prop_map(Step::Forget),
        4 => (0..300_000_u32).prop_map(Step::Garbage),
        8 => register().prop_map(Step::Pin),
        1 => Just(Step::Unpin),
        6 => Just(Step::Minor),
        2 => Just(Step::Full),
        3 => Just(Step::Hasty),
    ];
    prop::collection::vec(step, 0..400)
}

struct Modelled {
    sort: Sort,
    slots: Vec<Option<usize>>,
    hash: i32,
    handle: Weak,
}

impl Sort {
    fn slot_count(self) -> usize {
        match self {
            Self::Node | Self::Soft => 2,
            Self::Wide => WIDE_FIELDS.len(),
            Self::Array(length) => length as usize,
            Self::Bytes(_) => 0,
        }
    }

    fn offset(self, slot: usize) -> u32 {
        match self {
            Self::Node => [LEFT, RIGHT][slot],
            Self::Wide => WIDE_FIELDS[slot],
            Self::Soft => [LEFT, REFERENCE.referent][slot],
            Self::Array(_) | Self::Bytes(_) => ELEMENTS_OFFSET + slot as u32 * REFERENCE_BYTES,
        }
    }
}

struct Machine {
    thread: Box<Thread>,
    globals: [Global; REGISTERS],
    cells: [OwnerCell; REGISTERS],
    registers: [Option<usize>; REGISTERS],
    objects: Vec<Modelled>,
    /// Ids, and where their objects must stay.
    pinned: VecDeque<(usize, Ref)>,
    wide: Shape,
    soft: Shape,
    vm: Vm,
}

impl Machine {
    fn new(vm: Vm) -> Self {
        let mut thread = vm.thread();
        thread.frames.slots = vec![0; REGISTERS];
        let owner = vm.heap.new_owner(0);
        Self {
            globals: std::array::from_fn(|_| thread.new_global(Null)),
            cells: std::array::from_fn(|_| owner.new_cell()),
            registers: [None; REGISTERS],
            objects: Vec::new(),
            pinned: VecDeque::new(),
            wide: vm.shape(ShapeSpec::Instance { size: 6_000, references: &WIDE_FIELDS }),
            soft: vm.reference_shape(Strength::Soft),
            thread,
            vm,
        }
    }

    fn read(&self, register: usize) -> Option<Obj<'_>> {
        match register % 3 {
            // SAFETY: the host keeps the slot current.
            0 => unsafe { self.thread.adopt(Ref(self.thread.frames.slots[register])) },
            1 => self.thread.load(self.globals[register]),
            _ => self.thread.load(self.cells[register]),
        }
    }

    fn write(&mut self, register: usize, object: Option<Local>, id: Option<usize>) {
        self.registers[register] = id;
        match register % 3 {
            0 => self.thread.frames.slots[register] = object.raw().0,
            1 => self.thread.set_global(self.globals[register], object),
            _ => self.thread.set_cell(self.cells[register], object),
        }
    }

    fn define(&mut self, register: usize, object: Local, sort: Sort, slots: Vec<Option<usize>>) {
        let (hash, handle) = (self.thread.obj(object).identity_hash(), self.thread.new_weak(object));
        if let Sort::Bytes(_) = sort {
            fill_bytes(self.thread.obj(object), self.objects.len() as u8);
        }
        self.objects.push(Modelled { sort, slots, hash, handle });
        self.write(register, Some(object), Some(self.objects.len() - 1));
    }

    /// The id of a register's object, with a slot of it and that slot's offset.
    fn place(&self, register: usize, slot: usize) -> Option<(usize, usize, u32)> {
        let id = self.registers[register]?;
        let slot = slot.checked_rem(self.objects[id].slots.len())?;
        Some((id, slot, self.objects[id].sort.offset(slot)))
    }

    fn allocate(&mut self, sort: Sort) -> Result<Local, OutOfMemory> {
        match sort {
            Sort::Node => self.thread.new_instance(self.vm.node),
            Sort::Wide => self.thread.new_instance(self.wide),
            Sort::Soft => self.thread.new_instance(self.soft),
            Sort::Array(length) => self.thread.new_array(self.vm.objects, length),
            Sort::Bytes(length) => self.thread.new_array(self.vm.bytes, length),
        }
    }

    /// Gives `None` if the step does not apply.
    fn run(&mut self, step: &Step) -> Option<()> {
        match *step {
            Step::New(target, sort) => {
                let object = self.allocate(sort).unwrap();
                self.define(target, object, sort, vec![None; sort.slot_count()]);
            }
            Step::Clone(target, source) => {
                let (id, original) = (self.registers[source]?, self.read(source)?.local());
                let copy = self.thread.clone_object(original).unwrap();
                self.define(target, copy, self.objects[id].sort, self.objects[id].slots.clone());
            }
            Step::Store { holder, slot, value } => {
                let (id, slot, offset) = self.place(holder, slot)?;
                self.read(holder)?.set_ref(offset, self.read(value));
                self.objects[id].slots[slot] = self.registers[value];
            }
            Step::Load { target, holder, slot } => {
                let (id, slot, offset) = self.place(holder, slot)?;
                let value = self.read(holder)?.get_ref(offset)?.local();
                self.write(target, Some(value), self.objects[id].slots[slot]);
            }
            Step::Copy { source, from, target, to } => self.copy(source, from, target, to)?,
            Step::Forget(register) => self.write(register, None, None),
            Step::Garbage(length) => _ = self.thread.new_array_raw(self.vm.bytes, length).unwrap(),
            Step::Pin(register) => {
                let array = self.read(register)?;
                self.thread.pin(array)?;
                let address = array.raw();
                self.pinned.push_back((self.registers[register]?, address));
            }
            Step::Unpin => self.thread.unpin(self.objects[self.pinned.pop_front()?.0].handle),
            Step::Minor => self.collect(false),
            Step::Full => self.collect(true),
            Step::Hasty => self.thread.collect_full_for(Cause::Allocation),
        }
        Some(())
    }

    fn copy(&mut self, source: usize, from: usize, target: usize, to: usize) -> Option<()> {
        let ((source_id, from, _), (target_id, to, _)) = (self.place(source, from)?, self.place(target, to)?);
        let (Sort::Array(_), Sort::Array(_)) = (self.objects[source_id].sort, self.objects[target_id].sort) else {
            return None;
        };
        let count = (self.objects[source_id].slots.len() - from).min(self.objects[target_id].slots.len() - to);
        self.read(source)?.copy_to(from as u32, self.read(target)?, to as u32, count as u32);
        let copied = self.objects[source_id].slots[from..][..count].to_vec();
        self.objects[target_id].slots[to..][..count].copy_from_slice(&copied);
        Some(())
    }

    fn collect(&mut self, full: bool) {
        if full {
            self.thread.collect_full()
        } else {
            self.thread.collect_minor()
        }
        let mut found = HashMap::new();
        let mut pairs: Vec<_> =
            (0..REGISTERS).map(|register| (self.registers[register], self.read(register))).collect();
        for &(id, address) in &self.pinned {
            assert_eq!(self.objects[id].handle.raw(), address);
            pairs.push((Some(id), self.thread.load(self.objects[id].handle)));
        }
        while let Some((id, object)) = pairs.pop() {
            assert_eq!(id.is_some(), object.is_some());
            let Some((id, object)) = id.zip(object) else { continue };
            let Modelled { sort, slots, hash, handle } = &self.objects[id];
            assert_eq!((object.identity_hash(), self.thread.load(*handle)), (*hash, Some(object)));
            if found.insert(id, object.size()).is_none() {
                pairs.extend(slots.iter().enumerate().map(|(slot, &id)| (id, object.get_ref(sort.offset(slot)))));
                assert!(!slots.is_empty() || object.to_vec::<u8>().iter().all(|&byte| byte == id as u8));
            }
        }
        if full {
            assert_eq!(self.objects.iter().filter(|object| !object.handle.is_cleared()).count(), found.len());
            // Pinned arrays leave gaps, and large ones take whole pages.
            let (used, live) = (self.vm.heap.statistics().used, found.values().sum::<usize>());
            let is_packed = self.pinned.is_empty() && found.values().all(|&size| size < 128 << 10);
            assert!(if is_packed { used == live } else { used >= live }, "{used} bytes hold {live}");
        }
    }
}

/// The nursery is the smallest that there is, so that an array of 128 KiB is large.
fn check(cases: u32, heap: Config) {
    let vm = || Vm::with(Config { young_bytes: Some(1), ..heap.clone() });
    let config = ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&steps(), |steps| {
        let mut machine = Machine::new(vm());
        for step in steps.iter().chain([&Step::Minor, &Step::Full]) {
            let mark = machine.thread.mark();
            machine.run(step);
            machine.thread.release(mark);
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_heap_agrees_with_the_model() {
    check(300, verified(8));
}

#[test]
fn the_heap_agrees_with_the_model_under_stress() {
    check(40, stressed(1));
}

#[test]
fn the_heap_agrees_with_the_model_with_many_workers() {
    check(100, Config { workers: many_workers(), ..verified(8) });
    check(10, Config { workers: many_workers(), ..stressed(1) });
}
