//! What a heap dump says. An object's identifier is its address, and a class's is that of its mirror.

use std::io::{self, Write};

use indexmap::IndexMap;
use phin_classfile::BaseType;
use phin_heap::{Graph, Mutator, Node, Pointer, Root, World};
use phin_interpreter::{Frame, mirrored_class};
use phin_linker::size_of_value;
use phin_runtime::prelude::*;
use phin_runtime::{backtrace, classes, system, threads};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::records::{Entry, Fields, MAX_ARRAY_BYTES, Record, Writer, type_tag};
use crate::reachable;

/// The trace of whatever has none, which is empty. Those of the threads follow it.
const NO_TRACE: u32 = 1;
const UNKNOWN_FRAME: u32 = u32::MAX;
const NATIVE_LINE: i32 = -3;

/// A field, where a type of `None` is a reference.
#[derive(Clone, Copy)]
struct Slot {
    name: u64,
    base_type: Option<BaseType>,
    offset: u32,
}

impl Slot {
    fn size(self) -> u32 {
        self.base_type.map_or(8, |_| size_of_value(self.base_type))
    }

    #[inline]
    fn write_value(self, object: Obj<'_>, out: &mut Fields) {
        match (self.base_type, self.size()) {
            (None, _) => out.u64(id(object.get_ref(self.offset))),
            (_, 1) => out.u8(object.get(self.offset)),
            (_, 2) => out.u16(object.get(self.offset)),
            (_, 4) => out.u32(object.get(self.offset)),
            _ => out.u64(object.get(self.offset)),
        };
    }
}

struct Described<'w> {
    mirror: Obj<'w>,
    /// The instance fields: the class's own, and then those of each superclass.
    slots: Vec<Slot>,
    own_slots: usize,
    instance_bytes: u32,
}

struct Dump<'w, 'out> {
    out: Writer<'out>,
    observer: &'w Mutator,
    /// A class's serial number is its position, counted from one.
    classes: IndexMap<Class, Described<'w>, FxBuildHasher>,
}

#[inline]
fn id(object: impl Pointer) -> u64 {
    object.raw().address() as u64
}

pub(super) fn write<'w>(world: &'w World<'w>, out: &mut dyn Write) -> io::Result<()> {
    let out = Writer::new(out, system::since_epoch().as_millis() as u64);
    let (mut dump, graph) = (Dump { out, observer: world.mutator(), classes: IndexMap::default() }, world.graph());
    let classes = vm().registry.classes().into_iter().filter(|class| !class.is_primitive());
    classes.for_each(|class| dump.declare_class(class));
    dump.out.record(Record::Trace, Fields::default().u32(NO_TRACE).u32(0).u32(0));
    let threads: Vec<(u32, &Env)> = (1..).zip(threads::all_stopped(world)).collect();
    threads.iter().for_each(|&(serial, thread)| dump.write_trace(serial, thread));
    (0..dump.classes.len()).for_each(|position| dump.write_class(position));
    reachable::for_each_object(&graph, |object| dump.write_object(object));
    threads.iter().for_each(|&(serial, thread)| dump.write_thread_roots(serial, thread));
    dump.write_other_roots(&graph, &threads);
    dump.out.finish()
}

impl<'w> Dump<'w, '_> {
    /// Writes the names that the class needs, since readers want all of them before the heap.
    fn declare_class(&mut self, class: Class) {
        let mirror = class.attachment().mirror_if_installed().and_then(|cell| self.observer.load(cell));
        let Some(mirror) = mirror.filter(|_| !self.classes.contains_key(&class)) else { return };
        class.superclass().into_iter().for_each(|superclass| self.declare_class(superclass));
        let inherited = class.superclass().map_or(Vec::new(), |superclass| self.classes[&superclass].slots.clone());
        let mut slots = self.declared_slots(class, false);
        // The VM adds some fields, and what only they hold must not look like garbage.
        for &offset in class.layout().reference_offsets() {
            if !slots.iter().chain(&inherited).any(|slot| slot.offset == offset) {
                slots.push(Slot { name: self.out.name(b"<vm>"), base_type: None, offset });
            }
        }
        let own_slots = slots.len();
        slots.extend(inherited);
        self.declared_slots(class, true);
        let instance_bytes = slots.iter().copied().map(Slot::size).sum();
        self.classes.insert(class, Described { mirror, slots, own_slots, instance_bytes });
        let (serial, name) = (self.classes.len() as u32, self.out.name(class.name().as_bytes()));
        self.out.record(Record::LoadClass, Fields::default().u32(serial).u64(id(mirror)).u32(NO_TRACE).u64(name));
    }

    fn declared_slots(&mut self, class: Class, is_static: bool) -> Vec<Slot> {
        let slot = |field: Field| Slot {
            name: self.out.name(field.name().as_bytes()),
            base_type: field.base_type(),
            offset: classes::field_offset(field),
        };
        class.fields().filter(|field| field.is_static() == is_static).map(slot).collect()
    }

    fn write_trace(&mut self, serial: u32, thread: &Env) {
        let frames: Vec<Frame> = thread.frames().collect();
        let mut trace = Fields::default();
        trace.u32(NO_TRACE + serial).u32(serial).u32(frames.len() as u32);
        for (depth, frame) in (0..).zip(frames) {
            let (method, class) = (frame.method, frame.method.holder());
            let file =
                class.file().and_then(|file| file.source_file()).map_or(&b"Unknown Source"[..], |it| it.as_bytes());
            let (frame_id, mut record) = (u64::from(serial) << 32 | depth, Fields::default());
            record.u64(frame_id);
            for name in [method.name().as_bytes(), method.descriptor().as_bytes(), file] {
                record.u64(self.out.name(name));
            }
            let line = if method.is_native() { NATIVE_LINE } else { backtrace::line_number(frame) };
            record.u32(self.classes.get_index_of(&class).map_or(0, |position| position as u32 + 1)).u32(line as u32);
            self.out.record(Record::Frame, &record);
            trace.u64(frame_id);
        }
        self.out.record(Record::Trace, &trace);
    }

    fn write_class(&mut self, position: usize) {
        let (&class, &Described { mirror, .. }) = self.classes.get_index(position).expect("it is below the length");
        let mut statics = self.declared_slots(class, true);
        // The format has no instance for a mirror, so what the mirror holds goes among the static fields.
        let of_mirror = self.classes[&class_of(mirror)].slots.iter().filter(|slot| slot.base_type.is_none());
        statics.extend(of_mirror.filter(|slot| mirror.get_ref(slot.offset).is_some()));
        statics.truncate(u16::MAX.into());
        let loader = Some(class.loader()).filter(|it| !it.is_boot()).map(|it| classes::owner_of(it.arena()).keeper());
        let superclass = class.superclass().map(|superclass| self.classes[&superclass].mirror);
        let [signers, domain] =
            [&jdk::class::SIGNERS, &jdk::class::PROTECTION_DOMAIN].map(|field| id(mirror.get_ref(field.offset())));
        let described = &self.classes[position];
        let out = self.out.entry(Entry::Class).u64(id(mirror)).u32(NO_TRACE).u64(id(superclass)).u64(id(loader));
        out.u64(signers).u64(domain).u64(0).u64(0).u32(described.instance_bytes).u16(0).u16(statics.len() as u16);
        statics.iter().for_each(|slot| slot.write_value(mirror, out.u64(slot.name).u8(type_tag(slot.base_type))));
        out.u16(described.own_slots as u16);
        for slot in &described.slots[..described.own_slots] {
            out.u64(slot.name).u8(type_tag(slot.base_type));
        }
        if class.arena().is_permanent() {
            self.out.entry(Entry::PermanentClassRoot).u64(id(mirror));
        }
    }

    #[inline]
    fn write_object(&mut self, object: Obj<'w>) {
        let class = class_of(object);
        let is_written = mirrored_class(object).is_some_and(|mirrored| self.classes.contains_key(&mirrored));
        let Some(described) = self.classes.get(&class).filter(|_| !is_written) else { return };
        let class_id = id(described.mirror);
        match class.component().map(Class::base_type) {
            None => {
                let out = self.out.entry(Entry::Instance).u64(id(object)).u32(NO_TRACE).u64(class_id);
                out.u32(described.instance_bytes);
                described.slots.iter().for_each(|slot| slot.write_value(object, out));
            }
            Some(None) => {
                let length = (object.length() as usize).min(MAX_ARRAY_BYTES / 8);
                let start = |out: &mut Fields| _ = out.u64(id(object)).u32(NO_TRACE).u32(length as u32).u64(class_id);
                self.out.array(Entry::ReferenceArray, start, (length, 8), |out, range| {
                    range.for_each(|index| _ = out.u64(id(object.element_ref(index as u32))));
                });
            }
            Some(base_type) => self.write_primitive_array(object, base_type),
        }
    }

    fn write_primitive_array(&mut self, array: Obj<'w>, base_type: Option<BaseType>) {
        let size = size_of_value(base_type) as usize;
        let (length, tag) = ((array.length() as usize).min(MAX_ARRAY_BYTES / size), type_tag(base_type));
        let start = |out: &mut Fields| _ = out.u64(id(array)).u32(NO_TRACE).u32(length as u32).u8(tag);
        // SAFETY: The world is stopped, so no Java code writes the elements while they are borrowed.
        self.out.array(Entry::PrimitiveArray, start, (length, size), |out, range| unsafe {
            match size {
                1 => _ = out.bytes(&array.slice()[range]),
                2 => array.slice()[range].iter().for_each(|&element| _ = out.u16(element)),
                4 => array.slice()[range].iter().for_each(|&element| _ = out.u32(element)),
                _ => array.slice()[range].iter().for_each(|&element| _ = out.u64(element)),
            }
        });
    }

    fn write_thread_roots(&mut self, serial: u32, thread: &Env) {
        let Some(object) = self.observer.load(thread.platform.object) else { return };
        self.out.entry(Entry::ThreadRoot).u64(id(object)).u32(serial).u32(NO_TRACE + serial);
        // A method that recurses has the variables of all its frames in the innermost.
        let mut depths = FxHashMap::default();
        thread.frames().zip(0..).for_each(|(frame, depth)| _ = depths.entry(frame.method).or_insert(depth));
        for (method, held) in thread.frame_references(self.observer) {
            let depth = depths.get(&method).copied().unwrap_or(UNKNOWN_FRAME);
            self.out.entry(Entry::FrameRoot).u64(id(held)).u32(serial).u32(depth);
        }
    }

    fn write_other_roots(&mut self, graph: &Graph<'w>, threads: &[(u32, &Env)]) {
        let known = threads.iter().filter(|(_, thread)| !thread.platform.object.raw().is_null());
        let serials: FxHashMap<*mut (), u32> = known.map(|&(serial, thread)| (thread.client(), serial)).collect();
        for (root, node) in graph.roots() {
            match (root, node) {
                (Root::Frame(_), _) => {}
                (Root::Local(thread), Node::Object(object)) if serials.contains_key(&thread) => {
                    self.out.entry(Entry::LocalRoot).u64(id(object)).u32(serials[&thread]).u32(UNKNOWN_FRAME);
                }
                (Root::Global, Node::Object(object)) => _ = self.out.entry(Entry::GlobalRoot).u64(id(object)).u64(0),
                (Root::Monitor, Node::Object(object)) => _ = self.out.entry(Entry::MonitorRoot).u64(id(object)),
                (_, Node::Object(object)) => _ = self.out.entry(Entry::OtherRoot).u64(id(object)),
                // The constants of classes that stay loaded.
                (_, Node::Owner(_)) => {
                    for (_, held) in graph.edges(node) {
                        if let Node::Object(object) = held
                            && mirrored_class(object).is_none_or(Class::is_primitive)
                        {
                            self.out.entry(Entry::OtherRoot).u64(id(object));
                        }
                    }
                }
            }
        }
    }
}
