//! What a graph's numbers stand for. It is the only part of a compilation that holds addresses.

use indexmap::{IndexMap, IndexSet};
use phin_heap::{Local, Obj, Pointer};
use phin_interpreter::{Assumption, Class, Field, Method, Thread, VirtualCall, class_of, mirrored_class, outlives};
use phin_ir::{Access, CallId, ClassId, FieldId, Location, MethodId, ObjectId, Stored};
use rustc_hash::FxBuildHasher;

use crate::optimize::Classes;
use crate::questions::{Answer, Question};

/// An object that the code takes as a constant.
pub(crate) struct KnownObject {
    pub handle: Local,
    pub class: ClassId,
    /// The class that it is the mirror of.
    pub mirrored: Option<Class>,
    pub length: Option<u32>,
    /// For how many dimensions its elements keep their values once they are set.
    pub stable_dimensions: u8,
}

pub(crate) struct Table {
    /// The class whose method is being compiled.
    pub owner: Class,
    /// `java.lang.Class`.
    pub mirror_class: Class,
    pub classes: IndexSet<Class, FxBuildHasher>,
    pub methods: IndexSet<Method, FxBuildHasher>,
    pub fields: IndexSet<Field, FxBuildHasher>,
    pub calls: Vec<VirtualCall>,
    pub objects: Vec<KnownObject>,
    /// The keepers of the classes and editions that could be freed before the owner.
    pub retained: Vec<Local>,
    pub assumptions: IndexSet<Assumption, FxBuildHasher>,
    /// The method that is being compiled comes first.
    pub inlined: IndexSet<Method, FxBuildHasher>,
    /// What the code relies on, beyond the contents of its classes, in the order in which it was found out.
    pub facts: IndexMap<Question, Answer, FxBuildHasher>,
}

pub(crate) fn mirror_of(thread: &Thread, class: Class) -> Obj<'_> {
    thread.load(class.attachment().mirror()).expect("a class that code has met has its mirror")
}

impl Table {
    pub fn new(thread: &Thread, owner: Class) -> Self {
        let (classes, methods, fields, calls, objects, retained, assumptions, inlined, facts) = Default::default();
        let mirror_class = class_of(mirror_of(thread, owner));
        Self { owner, mirror_class, classes, methods, fields, calls, objects, retained, assumptions, inlined, facts }
    }

    /// An array class comes after its component.
    pub fn add_class(&mut self, thread: &Thread, class: Class) -> ClassId {
        let index = self.classes.get_index_of(&class).unwrap_or_else(|| {
            if let Some(component) = class.component() {
                self.add_class(thread, component);
            } else if !outlives(class, self.owner) {
                self.retained.push(mirror_of(thread, class).local());
            }
            self.classes.insert_full(class).0
        });
        ClassId(index as u32)
    }

    pub fn add_method(&mut self, thread: &Thread, method: Method) -> MethodId {
        self.add_class(thread, method.holder());
        let (index, is_new) = self.methods.insert_full(method);
        if is_new && method.edition() != method.holder() {
            self.retained.extend(thread.local(method.edition().attachment().keeper()));
        }
        MethodId(index as u32)
    }

    pub fn add_field(&mut self, thread: &Thread, field: Field) -> FieldId {
        self.add_class(thread, field.holder());
        FieldId(self.fields.insert_full(field).0 as u32)
    }

    pub fn add_call(&mut self, thread: &Thread, call: VirtualCall) -> CallId {
        let is_same = |it: &VirtualCall| (it.through, it.resolved, it.kind) == (call.through, call.resolved, call.kind);
        let position = self.calls.iter().position(is_same).unwrap_or_else(|| {
            self.add_class(thread, call.through);
            self.add_method(thread, call.resolved);
            self.calls.push(call);
            self.calls.len() - 1
        });
        CallId(position as u32)
    }

    pub fn add_object(&mut self, thread: &Thread, object: Obj<'_>) -> ObjectId {
        let position = self.objects.iter().position(|known| known.handle.raw() == object.raw()).unwrap_or_else(|| {
            let class = class_of(object);
            let (id, length) = (self.add_class(thread, class), class.is_array().then(|| object.length()));
            let mirrored = mirrored_class(object);
            self.objects.push(KnownObject {
                handle: object.local(),
                class: id,
                mirrored,
                length,
                stable_dimensions: 0,
            });
            self.objects.len() - 1
        });
        ObjectId(position as u32)
    }

    pub fn class(&self, id: ClassId) -> Class {
        self.classes[id.index()]
    }

    pub fn method(&self, id: MethodId) -> Method {
        self.methods[id.index()]
    }

    /// Where a field is in its instance, or in its holder's mirror.
    pub fn offset(&self, id: FieldId) -> u32 {
        offset_of(self.fields[id.index()])
    }
}

pub(crate) fn offset_of(field: Field) -> u32 {
    field.offset() + if field.is_static() { field.holder().attachment().residence().statics_offset } else { 0 }
}

impl Classes for Table {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool {
        self.class(class).is_subtype_of(self.class(other))
    }

    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool {
        let (a, b) = (self.class(a), self.class(b));
        !a.element().is_interface() && !b.element().is_interface() && !a.is_subtype_of(b) && !b.is_subtype_of(a)
    }

    fn is_final(&self, class: ClassId) -> bool {
        let element = self.class(class).element();
        element.is_primitive() || element.is_final() || self.assumptions.contains(&Assumption::NoSubclass(element))
    }

    fn is_root(&self, class: ClassId) -> bool {
        let class = self.class(class);
        class.superclass().is_none() && !class.is_interface() && !class.is_primitive()
    }

    fn has_one_shape(&self, class: ClassId) -> bool {
        self.class(class) != self.mirror_class
    }

    fn component(&self, class: ClassId) -> Option<ClassId> {
        Some(ClassId(self.classes.get_index_of(&self.class(class).component()?)? as u32))
    }

    fn has_place(&self, class: ClassId, access: Access) -> bool {
        let class = self.class(class);
        match access.location {
            Location::Field(field) => class.is_subtype_of(self.fields[field.index()].holder()),
            Location::Element => class.component().is_some_and(|it| Stored::of(it.base_type()) == access.stored),
            Location::Bytes | Location::Raw => false,
        }
    }

    fn may_be_virtual(&self, class: ClassId) -> bool {
        let class = self.class(class);
        !matches!(class.attachment().shape().kind(), phin_heap::Kind::Reference(_))
            && !phin_interpreter::class_has_finalizer(class)
    }

    fn object(&self, object: ObjectId) -> (ClassId, Option<u32>) {
        let known = &self.objects[object.index()];
        (known.class, known.length)
    }
}
