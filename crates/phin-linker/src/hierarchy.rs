//! Supertypes, and the subtype test of `checkcast`, `instanceof` and `aastore` (JVMS 6.5).

use rustc_hash::FxHashSet;

use crate::{Attachments, Class, ClassId};

/// Superclasses up to this depth are found in one load.
const DISPLAY: usize = 8;
/// The display position of a type that is in no display: an interface, an array, a primitive or a deep class.
const NOT_DISPLAYED: u8 = u8::MAX;

/// A class's direct supertypes, loaded.
pub struct Supertypes<A: Attachments> {
    /// Absent only for `java/lang/Object`.
    pub superclass: Option<Class<A>>,
    /// In file order.
    pub interfaces: Vec<Class<A>>,
}

pub(crate) struct Hierarchy<A: Attachments> {
    position: u8,
    depth: u32,
    /// The class and its superclasses, by depth.
    display: [Option<Class<A>>; DISPLAY],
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
    /// Does not follow `this`, which is under construction. A `plain` class is not an interface, array or primitive.
    pub(crate) fn new(this: Class<A>, plain: bool, Supertypes { superclass, interfaces }: Supertypes<A>) -> Self {
        let depth = superclass.map_or(0, |superclass| superclass.depth() + 1);
        let mut display = superclass.map_or([None; DISPLAY], |superclass| superclass.hierarchy.display);
        let mut position = NOT_DISPLAYED;
        if let Some(place) = display.get_mut(depth as usize).filter(|_| plain) {
            *place = Some(this);
            position = depth as u8;
        }
        let all_interfaces = close_over(superclass.map_or(&[], Class::all_interfaces), &interfaces);
        let direct = superclass.iter().chain(&interfaces);
        let filter = direct.fold(0, |filter, direct| {
            filter | direct.hierarchy.filter | if direct.is_interface() { filter_bit(direct.id()) } else { 0 }
        });
        Self { position, depth, display, filter, all_interfaces, superclass, interfaces: interfaces.into() }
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

    /// Where `interface` is in [`all_interfaces`](Self::all_interfaces).
    #[inline]
    pub(crate) fn interface_position(self, interface: Self) -> Option<usize> {
        self.all_interfaces().iter().position(|&own| own == interface)
    }

    /// Whether a value of this type may be used as an `other`. Every type is a subtype of itself.
    #[inline]
    pub fn is_subtype_of(self, other: Self) -> bool {
        match self.hierarchy.display.get(usize::from(other.hierarchy.position)) {
            Some(&ancestor) => ancestor == Some(other),
            None => self == other || self.is_undisplayed_subtype_of(other),
        }
    }

    fn is_undisplayed_subtype_of(self, other: Self) -> bool {
        if other.is_interface() {
            self.hierarchy.filter & filter_bit(other.id()) != 0 && self.interface_position(other).is_some()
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
