//! Values that are known while compiling: objects, what their unchanging fields hold, and declared types.

use phin_classfile::instruction::Kind;
use phin_classfile::{BaseType, FieldType, PoolIndex};
use phin_heap::Obj;
use phin_interpreter::{Action, Assumption, Class, Constancy, Field, is_instance, outlives, pool_constant};
use phin_ir::operators::Unary;
use phin_ir::{ObjectId, Op, Stored, Value};

use super::{Builder, Step};
use crate::optimize::Known;
use crate::questions::{Answer, Question};
use crate::table::{KnownObject, offset_of};

/// Outside the class library's static fields, a number of more bits is left in memory. It is likely to be a time, a hash,
/// an address or a key, which would be another in the next process and has no place in kept code.
const CONSTANT_BITS: u32 = 24;

impl Builder<'_> {
    pub(super) fn load_constant(&mut self, index: PoolIndex) -> Step {
        let value = match pool_constant(self.scope().method, index) {
            (kind, Some(bits)) => self.editor.bits(kind, bits),
            (kind, None) => match self.action()? {
                Action::Constant(bits) => self.editor.bits(kind, bits),
                _ => self.linked_object(),
            },
        };
        self.replace(0, value);
        Ok(())
    }

    pub(super) fn ask(&mut self, question: Question) -> Option<Answer> {
        self.editor.classes.ask(self.thread, question)
    }

    fn answered_object(&mut self, answer: Option<Answer>, stable_dimensions: u8) -> Value {
        let Some(Answer::Object { id, .. }) = answer else { return self.editor.bits(Kind::Reference, 0) };
        let known = &mut self.editor.classes.objects[id.index()];
        known.stable_dimensions = known.stable_dimensions.max(stable_dimensions);
        self.editor.constant(Op::Object(id), Kind::Reference)
    }

    /// The object that the current instruction, which is linked, loads or passes as its appendix.
    pub(super) fn linked_object(&mut self) -> Value {
        let answer = self.ask(Question::Operand(self.scope().id, self.scope().bci.0));
        self.answered_object(answer, 0)
    }

    pub(super) fn mirror(&mut self, class: Class) -> Value {
        let class = self.class_id(class);
        let answer = self.ask(Question::Mirror(class));
        self.answered_object(answer, 0)
    }

    pub(super) fn is_initialized(&mut self, class: Class) -> bool {
        let class = self.class_id(class);
        self.ask(Question::IsInitialized(class)).is_some()
    }

    pub(super) fn object_id(&self, value: Value) -> Option<ObjectId> {
        if let Op::Object(object) = self.editor.graph[value].op { Some(object) } else { None }
    }

    pub(super) fn known_object(&self, value: Value) -> Option<&KnownObject> {
        Some(&self.editor.classes.objects[self.object_id(value)?.index()])
    }

    fn obj(&self, value: Value) -> Option<Obj<'_>> {
        self.thread.load(self.known_object(value)?.handle)
    }

    /// The class that `value` is known to be the mirror of.
    pub(super) fn mirrored(&self, value: Value) -> Option<Class> {
        self.known_object(value)?.mirrored
    }

    /// The constant that answers a question about an object's content. `is_public` says that it may have any size.
    ///
    /// # Safety
    /// The object has a field or an element of that type there.
    unsafe fn read(&mut self, question: Question, stored: Stored, dimensions: u8, is_public: bool) -> Option<Value> {
        // SAFETY: That is the contract.
        let answer = unsafe { self.editor.classes.ask_unchecked(self.thread, question) }?;
        let (Answer::Bits(bits), false) = (answer, stored == Stored::Reference) else {
            return Some(self.answered_object(Some(answer), dimensions));
        };
        let signed = if stored.kind().slots() == 2 { bits as i64 } else { (bits as i32).into() };
        if !is_public && signed.unsigned_abs() >> CONSTANT_BITS != 0 {
            self.editor.classes.facts.shift_remove(&question);
            return None;
        }
        Some(self.editor.bits(stored.kind(), bits))
    }

    /// What `field` of `holder` holds now, if that object is known and the field is not one that can change at any time.
    pub(super) fn settled_field(&mut self, holder: Value, field: Field, constancy: Constancy) -> Option<Value> {
        let is_settled = matches!(constancy, Constancy::Final | Constancy::Stable | Constancy::Seldom);
        let object = self.object_id(holder).filter(|_| is_settled)?;
        let has_field = match field.is_static() {
            true => self.is_initialized(field.holder()),
            false => is_instance(self.obj(holder)?, field.holder()),
        };
        let declared = field.descriptor().as_bytes().iter().take_while(|&&byte| byte == b'[').count() as u8;
        let dimensions = if constancy == Constancy::Stable { declared } else { 0 };
        let (stored, accepts_zero) = (Stored::of(field.base_type()), constancy == Constancy::Final);
        let question = Question::Content { object, offset: offset_of(field), stored, accepts_zero };
        let is_public = field.is_static() && field.holder().loader().is_boot();
        // SAFETY: The object has the field; a static one's holder is its mirror.
        has_field.then(|| unsafe { self.read(question, stored, dimensions, is_public) })?
    }

    /// An element of a known array whose elements keep their values, if it has been set.
    pub(super) fn settled_element(&mut self, array: Value, index: Value, stored: Stored) -> Option<Value> {
        let (known, index) = (self.known_object(array)?, u32::try_from(self.editor.graph.integer(index)?).ok()?);
        let component = self.editor.classes.class(known.class).component()?;
        let (inner, object) = (known.stable_dimensions.checked_sub(1)?, self.object_id(array)?);
        let is_there = index < known.length? && Stored::of(component.base_type()) == stored;
        let offset = index.checked_mul(1 << stored.shift())?.checked_add(phin_heap::ELEMENTS_OFFSET)?;
        let question = Question::Content { object, offset, stored, accepts_zero: false };
        // SAFETY: The element is in bounds, and of that type.
        is_there.then(|| unsafe { self.read(question, stored, inner, false) })?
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
            let [user, element, id] = [user, class.element(), class].map(|class| self.class_id(class));
            if class.element().is_primitive() || self.ask(Question::Sees(user, element)).is_some() {
                self.editor.declare(value, Known::instance(id));
            }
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
