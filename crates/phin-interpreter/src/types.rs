//! What handlers need to know about an object's class, kept in its shape so that it is one load from the header.
//!
//! A subtype test is one comparison. Each class has a slot in a table of sixteen, and the table of an object's class
//! holds its supertypes' ids in their slots. The first eight are for superclasses by depth, and are complete. The rest
//! cache every other supertype, with a Bloom filter to rule most classes out.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use phin_classfile::BaseType;
use phin_heap::{Obj, PAYLOAD_BYTES, Shape};

use crate::{Class, Method, Residence};

const DEPTHS: u8 = 8;
const SLOTS: usize = 16;

#[repr(C)]
pub(crate) struct TypeInfo {
    class: Class,
    /// See [`dispatch`](crate::dispatch).
    pub methods: AtomicU64,
    bloom: u64,
    /// For a reference array, the id of its component class. For a mirror, that of the class that it stands for.
    related: u32,
    related_slot: u8,
    slot: u8,
    /// The bit that stands for this class in its subtypes' filters.
    bloom_bit: u8,
    role: Role,
    supertypes: [AtomicU32; SLOTS],
}

const _: () = assert!(size_of::<TypeInfo>() <= PAYLOAD_BYTES);

/// The number of a role that an array can have is the mask of `bastore` for it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Role {
    BooleanArray = 1,
    Finalizable,
    Mirror,
    Plain = 0xFF,
}

/// Gives a class its place in the heap. Its supertypes and its component must have theirs, and its shape must be new.
pub fn install_class(class: Class, residence: Residence, has_finalizer: bool) {
    let (id, inherited) = (residence.shape.id(), class.superclass().map(TypeInfo::of_class));
    let depth = inherited.map_or(0, |parent| parent.slot + 1);
    let is_in_display = depth < DEPTHS && !class.is_interface() && !class.is_array();
    let slot = if is_in_display { depth } else { DEPTHS + (class.id().0.get() % 8) as u8 };
    let blooms = inherited.into_iter().chain(class.interfaces().iter().map(|&it| TypeInfo::of_class(it)));
    // Arrays of references are covariant, so they all share a bit.
    let is_covariant = class.component().is_some_and(|component| !component.is_primitive());
    let bloom_bit = if is_covariant { 0 } else { (id.wrapping_mul(0x9E37_79B1) >> 26) as u8 };
    let own_bloom = u64::from(!is_in_display) << bloom_bit;
    let component = class.component().map(|component| component.attachment().shape());
    let mut info = TypeInfo {
        class,
        methods: AtomicU64::new(crate::dispatch::empty_cache()),
        bloom: blooms.fold(own_bloom, |bloom, info| bloom | info.bloom),
        related: component.map_or(0, Shape::id),
        related_slot: component.map_or(0, |component| TypeInfo::of(component).slot),
        slot,
        bloom_bit,
        role: match class.component().and_then(Class::base_type) {
            Some(BaseType::Boolean) => Role::BooleanArray,
            _ if class.is_array() => Role::Plain,
            _ if has_finalizer => Role::Finalizable,
            _ => Role::Plain,
        },
        supertypes: inherited.map(TypeInfo::copy_supertypes).unwrap_or_default(),
    };
    info.supertypes[usize::from(slot)] = id.into();
    info.store_in(residence.shape);
    class.attachment().residence.get_or_init(|| residence);
}

/// Makes the new `shape` that of the mirror of `mirrored`, which is an instance of `mirror_class`.
pub fn install_mirror_shape(shape: Shape, mirror_class: Class, mirrored: Class) {
    let model = TypeInfo::of_class(mirror_class);
    let (methods, supertypes) = (AtomicU64::new(crate::dispatch::empty_cache()), model.copy_supertypes());
    let related = mirrored.attachment().shape().id();
    TypeInfo { methods, supertypes, related, role: Role::Mirror, ..*model }.store_in(shape);
}

/// The class of an object.
#[inline]
pub fn class_of(object: Obj<'_>) -> Class {
    TypeInfo::of(object.shape()).class
}

/// The class that `mirror` stands for, if it is a mirror.
#[inline]
pub fn mirrored_class(mirror: Obj<'_>) -> Option<Class> {
    TypeInfo::of(mirror.shape()).mirrored()
}

/// Whether `object` can be cast to `class`.
#[inline]
pub fn is_instance(object: Obj<'_>, class: Class) -> bool {
    TypeInfo::of(object.shape()).is_subtype_of(class)
}

/// Whether the object's class was installed as having a finalizer.
#[inline]
pub fn has_finalizer(object: Obj<'_>) -> bool {
    TypeInfo::of(object.shape()).has_finalizer()
}

/// Whether `class` was installed as having a finalizer.
pub fn class_has_finalizer(class: Class) -> bool {
    TypeInfo::of_class(class).has_finalizer()
}

/// Whether `class` stays loaded for as long as `user` does.
pub fn outlives(class: Class, user: Class) -> bool {
    let arena = class.arena();
    let mut loaders = std::iter::successors(Some(user.loader()), |loader| loader.parent());
    arena.is_permanent() || arena == user.arena() || loaders.any(|loader| loader.arena() == arena)
}

/// Where machine code finds what a shape says about types, in bytes from the shape.
#[derive(Clone, Copy, Debug)]
pub struct ShapeLayout {
    /// The address of the class.
    pub class: i32,
    /// From that address, the address of the cell that holds the mirror.
    pub mirror_in_class: i32,
    /// The word that leads to the selected methods; see [`DispatchLayout`](crate::DispatchLayout).
    pub methods: i32,
    /// A word with a bit for each supertype that is not in the table for certain.
    pub filter: i32,
    /// For a reference array, the shape of its component.
    pub component: i32,
    /// A byte: the position of that component in its subtypes' tables.
    pub component_slot: i32,
    /// A byte: the bits that `bastore` keeps.
    pub byte_mask: i32,
    /// The table of supertypes' shapes, four bytes each.
    pub supertypes: i32,
}

impl ShapeLayout {
    /// The layout, which is the same whichever installed class is asked.
    pub fn of(class: Class) -> Self {
        let shape = class.attachment().shape();
        let at = |offset: usize| (shape.payload::<u8>() as usize - shape.id() as usize + offset) as i32;
        let mirror = std::ptr::from_ref(&class.attachment().residence().mirror) as usize;
        Self {
            class: at(offset_of!(TypeInfo, class)),
            mirror_in_class: (mirror - class.address()) as i32,
            methods: at(offset_of!(TypeInfo, methods)),
            filter: at(offset_of!(TypeInfo, bloom)),
            component: at(offset_of!(TypeInfo, related)),
            component_slot: at(offset_of!(TypeInfo, related_slot)),
            byte_mask: at(offset_of!(TypeInfo, role)),
            supertypes: at(offset_of!(TypeInfo, supertypes)),
        }
    }
}

/// How machine code tests for one supertype.
#[derive(Clone, Copy, Debug)]
pub struct SupertypeTest {
    /// Its position in its subtypes' tables.
    pub slot: u8,
    /// Its bit in their filters, if a subtype's table may lack it. With that bit set, the VM has to be asked.
    pub filter_bit: Option<u8>,
}

impl SupertypeTest {
    /// The test for `class`.
    pub fn of(class: Class) -> Self {
        let &TypeInfo { slot, bloom_bit, .. } = TypeInfo::of_class(class);
        Self { slot, filter_bit: (slot >= DEPTHS).then_some(bloom_bit) }
    }
}

impl TypeInfo {
    #[inline(always)]
    pub fn of<'a>(shape: Shape) -> &'a Self {
        // SAFETY: A shape is installed before any object or instruction has it, and outlives those.
        unsafe { &*shape.payload() }
    }

    /// `id` comes from an instruction or from another `TypeInfo`.
    #[inline(always)]
    pub fn with_id<'a>(id: u32) -> &'a Self {
        // SAFETY: Code and classes keep alive the classes that they name.
        Self::of(unsafe { Shape::from_id(id) })
    }

    pub fn of_class<'a>(class: Class) -> &'a Self {
        Self::of(class.attachment().shape())
    }

    fn store_in(self, shape: Shape) {
        // SAFETY: The payload is large and aligned enough, and nothing else has seen this shape yet.
        unsafe { shape.payload::<Self>().write(self) }
    }

    fn copy_supertypes(&self) -> [AtomicU32; SLOTS] {
        std::array::from_fn(|slot| self.supertypes[slot].load(Relaxed).into())
    }

    #[inline(always)]
    pub fn class(&self) -> Class {
        self.class
    }

    /// The bits that `bastore` keeps in an array of this class.
    #[inline(always)]
    pub fn byte_mask(&self) -> u64 {
        self.role as u64
    }

    pub fn has_finalizer(&self) -> bool {
        self.role == Role::Finalizable
    }

    #[inline]
    pub fn mirrored(&self) -> Option<Class> {
        (self.role == Role::Mirror).then(|| Self::with_id(self.related).class)
    }

    /// The class, if code of `method` may test for this shape without keeping the class loaded. A mirror's shape is its
    /// own, and not that of its class.
    pub fn class_for_code_of(&self, method: Method) -> Option<Class> {
        (self.role != Role::Mirror && outlives(self.class, method.holder())).then_some(self.class)
    }

    #[inline(always)]
    fn has_in_slot(&self, slot: u8, id: u32) -> bool {
        self.supertypes[usize::from(slot) % SLOTS].load(Relaxed) == id
    }

    /// Whether this is a subtype of the class with that id, if the tables tell.
    #[inline(always)]
    pub fn quick_subtype_test(&self, id: u32) -> Option<bool> {
        let &Self { slot, bloom_bit, .. } = Self::with_id(id);
        if self.has_in_slot(slot, id) {
            return Some(true);
        }
        (slot < DEPTHS || self.bloom >> (bloom_bit % 64) & 1 == 0).then_some(false)
    }

    /// Whether the tables tell that an array of this class can hold `value`.
    #[inline(always)]
    pub fn surely_holds(&self, value: &Self) -> bool {
        value.has_in_slot(self.related_slot, self.related)
    }

    #[inline]
    pub fn is_subtype_of(&self, class: Class) -> bool {
        self.quick_subtype_test(class.attachment().shape().id()).unwrap_or_else(|| self.search_supertypes(class))
    }

    #[inline(never)]
    pub fn search_supertypes(&self, class: Class) -> bool {
        let is_subtype = self.class.is_subtype_of(class);
        let slot = &self.supertypes[usize::from(Self::of_class(class).slot)];
        // Supertypes that share a slot would otherwise evict each other, and take the cache line from other threads.
        if is_subtype && slot.load(Relaxed) == 0 {
            slot.store(class.attachment().shape().id(), Relaxed);
        }
        is_subtype
    }
}
