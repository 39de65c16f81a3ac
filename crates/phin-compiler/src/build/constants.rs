//! Values that are known while compiling: objects, what their unchanging fields hold, and declared types.

use phin_classfile::instruction::Kind;
use phin_classfile::{BaseType, FieldType, PoolIndex};
use phin_heap::{Obj, Pointer, Ref};
use phin_interpreter::{Action, Assumption, Class, Constancy, Field, is_instance, outlives, pool_constant};
use phin_ir::operators::Unary;
use phin_ir::{Op, Stored, Value};

use super::{Builder, Step};
use crate::optimize::Known;
use crate::table::{KnownObject, offset_of};

impl Builder<'_> {
    pub(super) fn load_constant(&mut self, index: PoolIndex) -> Step {
        let value = match pool_constant(self.scope().method, index) {
            (kind, Some(bits)) => self.editor.bits(kind, bits),
            (kind, None) => match self.action()? {
                Action::Constant(bits) => self.editor.bits(kind, bits),
                Action::LoadCell(cell) => self.object(cell, 0),
                other => unreachable!("`ldc` is not linked to {other:?}"),
            },
        };
        self.replace(0, value);
        Ok(())
    }

    /// The constant for what `pointer` holds now.
    pub(super) fn object(&mut self, pointer: impl Pointer, stable_dimensions: u8) -> Value {
        let object =
            self.thread.load(pointer).map(|it| self.editor.classes.add_object(self.thread, it, stable_dimensions));
        self.editor.constant(object.map_or(Op::Constant(0), Op::Object), Kind::Reference)
    }

    pub(super) fn mirror(&mut self, class: Class) -> Value {
        self.object(class.attachment().mirror(), 0)
    }

    pub(super) fn known_object(&self, value: Value) -> Option<&KnownObject> {
        let Op::Object(object) = self.editor.graph[value].op else { return None };
        Some(&self.editor.classes.objects[object.index()])
    }

    pub(super) fn obj(&self, value: Value) -> Option<Obj<'_>> {
        self.thread.load(self.known_object(value)?.handle)
    }

    /// The class that `value` is known to be the mirror of.
    pub(super) fn mirrored(&self, value: Value) -> Option<Class> {
        self.known_object(value)?.mirrored
    }

    /// The constant for what a known object holds at an offset, unless that is zero and `accepts_zero` is false.
    ///
    /// # Safety
    /// The object has a field or an element of that type there.
    unsafe fn read(
        &mut self,
        object: Ref,
        offset: usize,
        stored: Stored,
        accepts_zero: bool,
        dimensions: u8,
    ) -> Option<Value> {
        // SAFETY: The caller has just taken the reference from a handle, and vouches for the place.
        let bits = unsafe {
            match stored {
                Stored::Byte => object.get::<u8>(offset).into(),
                Stored::Char | Stored::Short => object.get::<u16>(offset).into(),
                Stored::Int | Stored::Float | Stored::Reference => object.get_volatile::<u32>(offset).into(),
                Stored::Long | Stored::Double => object.get_volatile::<u64>(offset),
            }
        };
        (bits != 0 || accepts_zero).then(|| match stored {
            Stored::Reference => {
                // SAFETY: No safepoint has come since the reference was read.
                let handle = unsafe { self.thread.local_from_raw(Ref(bits as u32)) };
                self.object(handle, dimensions)
            }
            _ => self.editor.bits(stored.kind(), stored.narrowing().map_or(bits, |narrowing| narrowing.apply(bits))),
        })
    }

    /// What `field` of `holder` holds now, if that object is known and the field is not one that can change at any time.
    pub(super) fn settled_field(&mut self, holder: Value, field: Field, constancy: Constancy) -> Option<Value> {
        let has_field = |object: &Obj<'_>| match field.is_static() {
            true => field.holder().is_initialized(),
            false => is_instance(*object, field.holder()),
        };
        let is_settled = matches!(constancy, Constancy::Final | Constancy::Stable | Constancy::Seldom);
        let object = self.obj(holder).filter(|object| is_settled && has_field(object))?.raw();
        let declared = field.descriptor().as_bytes().iter().take_while(|&&byte| byte == b'[').count() as u8;
        let dimensions = if constancy == Constancy::Stable { declared } else { 0 };
        let stored = Stored::of(field.base_type());
        // SAFETY: The object has the field; a static one's holder is its mirror.
        unsafe { self.read(object, offset_of(field) as usize, stored, constancy == Constancy::Final, dimensions) }
    }

    /// An element of a known array whose elements keep their values, if it has been set.
    pub(super) fn settled_element(&mut self, array: Value, index: Value, stored: Stored) -> Option<Value> {
        let (known, index) = (self.known_object(array)?, u32::try_from(self.editor.graph.integer(index)?).ok()?);
        let component = self.editor.classes.class(known.class).component()?;
        let (inner, object) = (known.stable_dimensions.checked_sub(1)?, known.handle.raw());
        let is_there = index < known.length? && Stored::of(component.base_type()) == stored;
        let offset = phin_heap::ELEMENTS_OFFSET as usize + ((index as usize) << stored.shift());
        // SAFETY: The element is in bounds, and of that type.
        is_there.then(|| unsafe { self.read(object, offset, stored, false, inner) })?
    }

    /// Declares the class of a reference whose type is written in a descriptor of `user`, if that class is loaded. The
    /// verifier does not check interfaces, so they say nothing.
    pub(super) fn declare_class(&mut self, value: Value, declared: FieldType<'static>, user: Class) {
        let element = match declared.element() {
            FieldType::Base(_) if declared.dimensions() == 0 => return,
            FieldType::Base(base_type) => self.thread.machine().runtime().primitive(base_type),
            element => element.class_name().and_then(|name| user.loader().find_loaded(name)),
        };
        let class = (0..declared.dimensions()).fold(element, |class, _| class?.known_array());
        let is_installed =
            |class: &Class| class.attachment().mirror_if_installed().is_some_and(|it| !it.get().is_null());
        if let Some(class) = class.filter(|class| !class.element().is_interface() && is_installed(class)) {
            let class = self.class_id(class);
            self.editor.declare(value, Known::instance(class));
        }
    }

    /// Declares what the type of a method's result says.
    pub(super) fn declare_result(&mut self, value: Value, declared: FieldType<'static>, user: Class) {
        match declared {
            FieldType::Base(narrow @ (BaseType::Boolean | BaseType::Byte | BaseType::Char | BaseType::Short)) => {
                self.editor.declare(value, Known::narrowed(Unary::conversion(Kind::Int, narrow)));
            }
            _ => self.declare_class(value, declared, user),
        }
    }

    /// Relies on `assumption` about `class`, if it holds so far.
    pub(super) fn assume(&mut self, assumption: Assumption, class: Class) -> bool {
        let holds = self.thread.machine().holds(assumption) && outlives(class, self.request.method.holder());
        self.editor.classes.assumptions.extend(holds.then_some(assumption));
        holds
    }

    /// Whether all instances of `class` are of exactly that class, if need be by assuming so.
    pub(super) fn assume_final(&mut self, class: Class) -> bool {
        let element = class.element();
        element.is_primitive()
            || element.is_final()
            || !element.is_interface()
                && !element.is_abstract()
                && self.assume(Assumption::NoSubclass(element), element)
    }
}
