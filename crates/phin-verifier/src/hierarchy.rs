//! What the verifier asks about other classes.

use std::iter::successors;

use phin_classfile::{FieldFlags, MemberKind, MemberRef, MethodFlags, Mutf8, Mutf8Buf};

use crate::fault::{Halt, Step};

/// The classes around the one being verified, as its defining loader sees them.
///
/// Verification calls [`Hierarchy::load`] only where HotSpot loads a class, in the same order within a method, and at
/// most once for each name. Methods are verified in file order, or for inference in reverse.
pub trait Hierarchy {
    /// A loaded class. Equal values are the same class.
    type Class: Copy + Eq;
    /// Why a class cannot be loaded. It ends verification and is handed back unchanged.
    type Error;

    /// The class being verified.
    fn current(&self) -> Self::Class;

    /// Loads a class through the current class's loader. The name is never an array's or the current class's own.
    fn load(&mut self, name: Mutf8<'_>) -> Result<Self::Class, Self::Error>;

    /// The class's name, with slashes. A hidden class's must differ from the name in its class file.
    fn name(&self, class: Self::Class) -> Mutf8<'_>;

    /// Whether the class is an interface.
    fn is_interface(&self, class: Self::Class) -> bool;

    /// The direct superclass. Following it must end at `java/lang/Object`.
    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    /// The direct superinterfaces.
    fn superinterfaces(&self, class: Self::Class) -> impl Iterator<Item = Self::Class>;

    /// The flags of a field that the class itself declares.
    fn declared_field(&self, class: Self::Class, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<FieldFlags>;

    /// The flags of a method that the class itself declares.
    fn declared_method(&self, class: Self::Class, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<MethodFlags>;

    /// Whether the class is in the current class's run-time package.
    fn shares_package(&self, class: Self::Class) -> bool;
}

/// A class that the hierarchy has given, by its position among those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loaded(usize);

impl Loaded {
    pub(crate) const CURRENT: Self = Self(0);
}

/// A [`Hierarchy`] without its type parameters, so that the verifier is compiled once and not for each user.
pub(crate) trait Classes {
    fn load(&mut self, name: Mutf8<'_>) -> Step<Loaded>;
    fn name(&self, class: Loaded) -> Mutf8Buf;
    fn is_current_named(&self, name: Mutf8<'_>) -> bool;
    fn is_interface(&self, class: Loaded) -> bool;
    fn is_same(&self, first: Loaded, second: Loaded) -> bool;
    /// Whether `class` is `ancestor` or extends it.
    fn is_subclass(&self, class: Loaded, ancestor: Loaded) -> bool;
    /// The nearest common superclass, unless that is the root.
    fn common_superclass(&mut self, first: Loaded, second: Loaded) -> Option<Loaded>;
    fn has_superclass_named(&self, name: Mutf8<'_>) -> bool;
    fn declares_field(&self, field: &MemberRef<'_>) -> bool;
    /// Whether lookup from `start` finds a protected member of another run-time package.
    fn is_protected_elsewhere(&self, start: Loaded, member: &MemberRef<'_>) -> bool;
}

pub(crate) struct Adapter<'a, H: Hierarchy> {
    hierarchy: &'a mut H,
    classes: Vec<H::Class>,
    /// The error behind [`Halt::Hierarchy`].
    pub(crate) error: Option<H::Error>,
}

impl<'a, H: Hierarchy> Adapter<'a, H> {
    pub(crate) fn new(hierarchy: &'a mut H) -> Self {
        let mut classes = Vec::with_capacity(16);
        classes.push(hierarchy.current());
        Self { hierarchy, classes, error: None }
    }

    fn remember(&mut self, class: H::Class) -> Loaded {
        self.classes.push(class);
        Loaded(self.classes.len() - 1)
    }

    /// The class and its superclasses, nearest first.
    fn lineage(&self, class: Loaded) -> impl Iterator<Item = H::Class> {
        successors(Some(self.classes[class.0]), |&class| self.hierarchy.superclass(class))
    }

    fn inherits_field_from_interface(&self, class: H::Class, field: &MemberRef<'_>) -> bool {
        let mut found: Vec<_> = self.hierarchy.superinterfaces(class).collect();
        let mut next = 0;
        while let Some(&interface) = found.get(next) {
            if self.hierarchy.declared_field(interface, field.name, field.descriptor).is_some() {
                return true;
            }
            for superinterface in self.hierarchy.superinterfaces(interface) {
                if !found.contains(&superinterface) {
                    found.push(superinterface);
                }
            }
            next += 1;
        }
        false
    }
}

impl<H: Hierarchy> Classes for Adapter<'_, H> {
    fn load(&mut self, name: Mutf8<'_>) -> Step<Loaded> {
        match self.hierarchy.load(name) {
            Ok(class) => Ok(self.remember(class)),
            Err(error) => {
                self.error = Some(error);
                Err(Box::new(Halt::Hierarchy))
            }
        }
    }

    fn name(&self, class: Loaded) -> Mutf8Buf {
        self.hierarchy.name(self.classes[class.0]).into()
    }

    fn is_current_named(&self, name: Mutf8<'_>) -> bool {
        self.hierarchy.name(self.classes[0]) == name
    }

    fn is_interface(&self, class: Loaded) -> bool {
        self.hierarchy.is_interface(self.classes[class.0])
    }

    fn is_same(&self, first: Loaded, second: Loaded) -> bool {
        self.classes[first.0] == self.classes[second.0]
    }

    fn is_subclass(&self, class: Loaded, ancestor: Loaded) -> bool {
        self.lineage(class).any(|class| class == self.classes[ancestor.0])
    }

    fn common_superclass(&mut self, first: Loaded, second: Loaded) -> Option<Loaded> {
        let [first, second] = [first, second].map(|class| self.lineage(class).collect::<Vec<_>>());
        let below_root = first.into_iter().rev().zip(second.into_iter().rev()).skip(1);
        let (common, _) = below_root.take_while(|(first, second)| first == second).last()?;
        Some(self.classes.iter().position(|&known| known == common).map_or_else(|| self.remember(common), Loaded))
    }

    fn has_superclass_named(&self, name: Mutf8<'_>) -> bool {
        self.lineage(Loaded::CURRENT).skip(1).any(|class| self.hierarchy.name(class) == name)
    }

    fn declares_field(&self, field: &MemberRef<'_>) -> bool {
        self.hierarchy.declared_field(self.classes[0], field.name, field.descriptor).is_some()
    }

    fn is_protected_elsewhere(&self, start: Loaded, member: &MemberRef<'_>) -> bool {
        let (hierarchy, MemberRef { name, descriptor, .. }) = (&*self.hierarchy, *member);
        let is_field = member.kind == MemberKind::Field;
        let is_protected = |class| match is_field {
            true => {
                hierarchy.declared_field(class, name, descriptor).map(|flags| flags.contains(FieldFlags::PROTECTED))
            }
            false => {
                hierarchy.declared_method(class, name, descriptor).map(|flags| flags.contains(MethodFlags::PROTECTED))
            }
        };
        let Some((holder, true)) = self.lineage(start).find_map(|class| Some((class, is_protected(class)?))) else {
            return false;
        };
        // Field lookup tries each class's interfaces before its superclass (JVMS 5.4.3.2).
        let mut below = self.lineage(start).take_while(|&class| class != holder);
        let is_hidden = is_field && below.any(|class| self.inherits_field_from_interface(class, member));
        !is_hidden && !hierarchy.shares_package(holder)
    }
}
