//! Supertypes, and the subtype test of `checkcast`, `instanceof` and `aastore` (JVMS 6.5).
//!
//! This is the rule. Running code keeps its answers in each shape, where one load finds them.

use rustc_hash::FxHashSet;

use crate::{Attachments, Class, ClassId};

/// A class's direct supertypes, loaded.
pub struct Supertypes<A: Attachments> {
    /// Absent only for `java/lang/Object`.
    pub superclass: Option<Class<A>>,
    /// In file order.
    pub interfaces: Vec<Class<A>>,
}

pub(crate) struct Hierarchy<A: Attachments> {
    depth: u32,
    /// One bit for each superinterface, which answers most negative tests.
    filter: u64,
    /// The superclass's interfaces in their order, then the new ones in preorder.
    all_interfaces: Box<[Class<A>]>,
    superclass: Option<Class<A>>,
    interfaces: Box<[Class<A>]>,
}

fn filter_bit(id: ClassId) -> u64 {
    1 << (id.0.get() % 64)
}

impl<A: Attachments> Hierarchy<A> {
    pub(crate) fn new(Supertypes { superclass, interfaces }: Supertypes<A>) -> Self {
        let depth = superclass.map_or(0, |superclass| superclass.depth() + 1);
        let all_interfaces = close_over(superclass.map_or(&[], Class::all_interfaces), &interfaces);
        let direct = superclass.iter().chain(&interfaces);
        let filter = direct.fold(0, |filter, direct| {
            filter | direct.hierarchy.filter | if direct.is_interface() { filter_bit(direct.id()) } else { 0 }
        });
        Self { depth, filter, all_interfaces, superclass, interfaces: interfaces.into() }
    }
}

/// `inherited`, followed by whatever `direct` and their superinterfaces add to it.
fn close_over<A: Attachments>(inherited: &[Class<A>], direct: &[Class<A>]) -> Box<[Class<A>]> {
    const LONGEST_SCAN: usize = 48;
    let most = inherited.len() + direct.iter().map(|direct| direct.all_interfaces().len() + 1).sum::<usize>();
    let mut all = inherited.to_vec();
    let mut seen: Option<FxHashSet<_>> =
        (most > LONGEST_SCAN && !direct.is_empty()).then(|| all.iter().copied().collect());
    let mut add = |interface: Class<A>| {
        let is_new = seen.as_mut().map_or_else(|| !all.contains(&interface), |seen| seen.insert(interface));
        if is_new {
            all.push(interface);
        }
        is_new
    };
    for &interface in direct {
        if add(interface) {
            interface.all_interfaces().iter().for_each(|&above| _ = add(above));
        }
    }
    all.into()
}

impl<'a, A: Attachments + 'a> Class<A> {
    /// Its direct superclass, which is `java/lang/Object` for an interface or array.
    #[inline]
    pub fn superclass(self) -> Option<Self> {
        self.hierarchy.superclass
    }

    /// The class itself, then its superclasses upward.
    #[inline]
    pub fn ancestry(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |class| class.superclass())
    }

    /// The number of its superclasses.
    #[inline]
    pub fn depth(self) -> u32 {
        self.hierarchy.depth
    }

    /// Its direct superinterfaces, in file order.
    #[inline]
    pub fn interfaces(self) -> &'a [Self] {
        &self.data().hierarchy.interfaces
    }

    /// All its superinterfaces, each once. Those of its superclass come first, at the same positions.
    #[inline]
    pub fn all_interfaces(self) -> &'a [Self] {
        &self.data().hierarchy.all_interfaces
    }

    /// Its superinterfaces that its superclass does not have.
    pub(crate) fn added_interfaces(self) -> &'a [Self] {
        &self.all_interfaces()[self.superclass().map_or(0, |superclass| superclass.all_interfaces().len())..]
    }

    /// Whether a value of this type may be used as an `other`. Every type is a subtype of itself.
    #[inline]
    pub fn is_subtype_of(self, other: Self) -> bool {
        if self == other {
            true
        } else if other.is_interface() {
            self.hierarchy.filter & filter_bit(other.id()) != 0 && self.all_interfaces().contains(&other)
        } else if let Some(wanted) = other.component() {
            self.component().is_some_and(|component| component.is_subtype_of(wanted))
        } else {
            let distance = self.depth().checked_sub(other.depth());
            distance.is_some_and(|distance| self.ancestry().nth(distance as usize) == Some(other))
        }
    }

    /// Whether it is `other` or extends it, leaving interfaces and array covariance aside.
    #[inline]
    pub fn is_subclass_of(self, other: Self) -> bool {
        self == other || (!other.is_interface() && !other.is_array() && self.is_subtype_of(other))
    }
}
