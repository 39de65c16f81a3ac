//! What both verifiers know about the class being verified, and the classes that they have asked for.

use std::collections::BTreeMap;

use phin_classfile::{Bci, ClassFile, ConstantPool, Method, MethodFlags, Mutf8, Release};

use crate::constants::{Constants, Member};
use crate::fault::{Finding, Halt, Mismatch, Step};
use crate::hierarchy::{Classes, Loaded};
use crate::limits::Budget;
use crate::names::{Name, Names};
use crate::problem::Problem;
use crate::superclasses::Superclasses;
use crate::trace::{Frame, SlotType};
use crate::types::Type;

/// The buffers that last for one class.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) names: Names,
    pub(crate) constants: Constants,
    /// The class behind each name that has been loaded.
    loaded: Vec<Option<Loaded>>,
    /// For each name that has been asked about, whether a superclass has it.
    inherited: Vec<Option<bool>>,
    /// When frames are computed, the superclass of each name that has been asked about.
    pub(crate) parents: Vec<Option<Name>>,
}

/// A name's entry in a table that grows as names are used.
pub(crate) fn slot<T: Clone>(table: &mut Vec<Option<T>>, name: Name) -> &mut Option<T> {
    table.resize(table.len().max(name.position() + 1), None);
    &mut table[name.position()]
}

pub(crate) struct Context<'a, 'data> {
    pub(crate) class: &'a ClassFile<'data>,
    pub(crate) pool: &'a ConstantPool<'data>,
    pub(crate) release: Release,
    pub(crate) tables: &'a mut Tables,
    pub(crate) classes: &'a mut dyn Classes,
    /// Set when frames are computed. Classes are then merged by their names, and none is loaded.
    pub(crate) superclasses: Option<&'a mut dyn Superclasses>,
    pub(crate) this: Type,
    pub(crate) superclass: Option<Type>,
    /// The current method's.
    pub(crate) budget: Budget,
    /// Where to record frames, if someone wants them.
    pub(crate) frames: Option<BTreeMap<Bci, Frame>>,
}

impl<'a, 'data> Context<'a, 'data> {
    pub(crate) fn new(
        class: &'a ClassFile<'data>,
        release: Release,
        tables: &'a mut Tables,
        classes: &'a mut dyn Classes,
    ) -> Self {
        let (pool, budget) = (class.pool(), Budget::default());
        Self {
            class,
            pool,
            release,
            tables,
            classes,
            superclasses: None,
            this: Type::TOP,
            superclass: None,
            budget,
            frames: None,
        }
    }

    /// Readies the tables, before the first method with code. Many classes have none.
    pub(crate) fn prepare(&mut self) -> Step {
        self.budget = Budget::default();
        if self.this == Type::TOP {
            self.tables.names.reset()?;
            self.tables.constants.reset(self.pool.count());
            self.tables.loaded.clear();
            self.tables.inherited.clear();
            self.tables.parents.clear();
            // A hidden class has no name: only `this_class` means it, and the same text elsewhere means another class.
            let (names, text) = (&mut self.tables.names, self.class.name());
            let name =
                if self.classes.is_current_named(text) { names.intern(text)? } else { names.add_distinct(text)? };
            self.bind(name, Loaded::CURRENT);
            self.this = Type::class(name);
            self.tables.constants.remember_class(self.class.this_class(), self.this);
            self.superclass = self.class.super_class().map(|class| self.class_type(class)).transpose()?;
        }
        Ok(())
    }

    fn bind(&mut self, name: Name, class: Loaded) {
        *slot(&mut self.tables.loaded, name) = Some(class);
    }

    pub(crate) fn load(&mut self, name: Name) -> Step<Loaded> {
        if let Some(&Some(class)) = self.tables.loaded.get(name.position()) {
            return Ok(class);
        }
        let class = self.classes.load(self.tables.names.text(name))?;
        self.bind(name, class);
        Ok(class)
    }

    /// A name for a class that was reached through its subclass. Its text alone will not do, since the current
    /// class's loader may know another class by it, or none.
    pub(crate) fn name_of(&mut self, class: Loaded) -> Step<Name> {
        let mut known = (Name::OBJECT.0..).map(Name).zip(&self.tables.loaded);
        if let Some((name, _)) = known.find(|(_, known)| known.is_some_and(|known| self.classes.is_same(known, class)))
        {
            return Ok(name);
        }
        let text = self.classes.name(class);
        if let Some(name) = self.tables.names.find(text.as_mutf8()) {
            let namesake = self.load(name)?;
            if self.classes.is_same(namesake, class) {
                return Ok(name);
            }
        }
        let name = self.tables.names.add_distinct(text.as_mutf8())?;
        self.bind(name, class);
        Ok(name)
    }

    /// Whether the member is protected, in a superclass of another run-time package (JVMS 4.10.1.8).
    #[inline]
    pub(crate) fn is_protected(&mut self, member: &Member) -> Step<bool> {
        match member.is_protected {
            Some(known) => Ok(known),
            None => self.look_up_protection(member),
        }
    }

    fn look_up_protection(&mut self, member: &Member) -> Step<bool> {
        let mut protected = false;
        if self.is_superclass(member.class) {
            let start = self.load(member.class.element())?;
            protected = self.classes.is_subclass(Loaded::CURRENT, start)
                && self.classes.is_protected_elsewhere(start, &self.pool.member_ref(member.index)?);
        }
        self.tables.constants.remember_protection(member.index, protected);
        Ok(protected)
    }

    /// Whether a superclass has that type's name.
    pub(crate) fn is_superclass(&mut self, class: Type) -> bool {
        let (Tables { names, inherited, .. }, name) = (&mut *self.tables, class.element());
        !class.is_array()
            && *slot(inherited, name).get_or_insert_with(|| self.classes.has_superclass_named(names.text(name)))
    }

    /// Whether `receiver` is a constructor's `this`, through which only its class's own fields may be set.
    pub(crate) fn sets_own_field(&self, receiver: Type, field: &Member) -> Step<bool> {
        Ok(receiver == Type::UNINITIALIZED_THIS
            && field.class == self.this
            && self.classes.declares_field(&self.pool.member_ref(field.index)?))
    }

    /// Arrays pass for having a public `clone`, although it is `Object`'s protected one.
    pub(crate) fn clones_array(&self, receiver: Type, method: &Member) -> Step<bool> {
        Ok(receiver.is_array() && method.class == Type::OBJECT && self.pool.member_ref(method.index)?.name == "clone")
    }

    /// Fills `locals` with the method's receiver and parameters, and gives its result type.
    pub(crate) fn enter(&mut self, method: Method<'_, 'data>, locals: &mut Vec<Type>) -> Step<Option<Type>> {
        const INIT: Mutf8<'_> = Mutf8::from_ascii("<init>");
        const CLINIT: Mutf8<'_> = Mutf8::from_ascii("<clinit>");
        locals.clear();
        let name = method.name();
        if name == INIT && self.this != Type::OBJECT {
            locals.push(Type::UNINITIALIZED_THIS);
        } else if name != CLINIT && !method.access_flags().contains(MethodFlags::STATIC) {
            locals.push(self.this);
        }
        let signature = self.signature(method.descriptor_index())?;
        locals.extend_from_slice(self.tables.constants.arguments(signature));
        Ok(signature.result())
    }

    #[cold]
    pub(crate) fn mismatch(&self, problem: Problem, found: Type, expected: Type) -> Box<Halt> {
        let [found, expected] = [found, expected].map(|slot| SlotType::new(slot, &self.tables.names));
        Box::new(Halt::Found(Finding { problem, bci: None, mismatch: Some(Mismatch { found, expected }) }))
    }

    #[inline(always)]
    pub(crate) fn record(&mut self, bci: Bci, locals: &[Type], stack: &[Type]) -> Step {
        if self.frames.is_some() { self.record_frame(bci, locals, stack) } else { Ok(()) }
    }

    #[cold]
    fn record_frame(&mut self, bci: Bci, locals: &[Type], stack: &[Type]) -> Step {
        let named = locals.iter().chain(stack).filter(|slot| slot.is_named() && !slot.element().is_primitive());
        let texts: usize = named.map(|slot| self.tables.names.text(slot.element()).len()).sum();
        self.budget.store(((locals.len() + stack.len()) * size_of::<SlotType>() + texts) / size_of::<Type>())?;
        self.frames.get_or_insert_default().insert(bci, Frame::new(bci, locals, stack, &self.tables.names));
        Ok(())
    }
}
