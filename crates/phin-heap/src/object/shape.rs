//! Shapes: what the collector knows about a class's objects.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr::NonNull;

use super::header::*;
use crate::{Heap, OutOfMemory, Owner, Ref};

/// The room in each shape for the client's own data.
pub const PAYLOAD_BYTES: usize = 96;
/// Reference fields below this offset are bits of one word.
const NEAR_BYTES: u32 = u64::BITS * REFERENCE_BYTES;

/// How far ahead of its visitor an array is read.
const LOOKAHEAD_BYTES: usize = 128;

/// The size of a primitive array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Width {
    /// `boolean` and `byte`.
    One,
    /// `char` and `short`.
    Two,
    /// `int` and `float`.
    Four,
    /// `long` and `double`.
    Eight,
}

impl Width {
    /// The width in bytes.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        1 << self as u8
    }
}

/// Which subclass of `java.lang.ref.Reference` an object belongs to, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// Cleared when memory is short.
    Soft,
    /// Cleared when the referent is neither strongly nor softly reachable.
    Weak,
    /// Made pending, once, with the referent kept for its finalizer.
    Final,
    /// Cleared when not even a finalizer can reach the referent.
    Phantom,
}

/// The sorts of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An ordinary instance.
    Instance,
    /// An instance with a referent.
    Reference(Strength),
    /// An array of numbers.
    PrimitiveArray(Width),
    /// An array of references.
    ReferenceArray,
}

/// The description from which a [`Shape`] is made.
#[derive(Clone, Copy, Debug)]
pub enum ShapeSpec<'a> {
    /// An ordinary instance.
    Instance {
        /// The end of the last field, counting the header.
        size: u32,
        /// The offsets of all reference fields, inherited ones too, in any order.
        references: &'a [u32],
    },
    /// An instance with a referent. [`Heap::set_reference_layout`] must have been called.
    Reference {
        /// How the referent is held.
        strength: Strength,
        /// As for an instance.
        size: u32,
        /// As for an instance, with the fields of `Reference` itself.
        references: &'a [u32],
    },
    /// An array of numbers.
    PrimitiveArray(Width),
    /// An array of references.
    ReferenceArray,
}

/// Describes objects of one layout. It is freed with its [`Owner`], and must not be used after that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Shape(pub(crate) NonNull<Descriptor>);

// SAFETY: a descriptor is immutable but for its payload, whose accessors are unsafe.
unsafe impl Send for Shape {}
// SAFETY: as above.
unsafe impl Sync for Shape {}

#[repr(C, align(64))]
pub(crate) struct Descriptor {
    /// Zero for an array.
    instance_size: u32,
    element_shift: u8,
    traits: u8,
    kind: Kind,
    /// A bit for each strong reference field, the lowest offset in the highest bit. The first field is thus visited
    /// last and, off a stack, traced first, which is the order in which most programs allocate.
    near: u64,
    owner: Owner,
    #[expect(clippy::box_collection, reason = "one word keeps a descriptor in two cache lines")]
    far: Option<Box<Vec<u32>>>,
    payload: UnsafeCell<[u64; PAYLOAD_BYTES / 8]>,
}

/// The object has reference slots that `near` does not describe.
const IRREGULAR: u8 = 1;
const HAS_REFERENCES: u8 = 2;
/// The owner can die.
const MORTAL: u8 = 4;

#[inline]
fn near_bit(offset: u32) -> u64 {
    1 << (u64::BITS - 1 - offset / REFERENCE_BYTES)
}

impl Descriptor {
    fn array(owner: Owner, kind: Kind, width: Width) -> Self {
        Self {
            instance_size: 0,
            element_shift: width as u8,
            traits: if kind == Kind::ReferenceArray { IRREGULAR | HAS_REFERENCES } else { 0 },
            kind,
            near: 0,
            owner,
            far: None,
            payload: UnsafeCell::default(),
        }
    }

    fn instance(owner: Owner, kind: Kind, size: u32, references: &[u32], referent: Option<u32>) -> Self {
        let size = size.max(FIELDS_OFFSET).next_multiple_of(OBJECT_ALIGNMENT);
        let (mut near, mut far) = (0, Vec::new());
        for &offset in references {
            let is_field = (FIELDS_OFFSET..size).contains(&offset) && offset % REFERENCE_BYTES == 0;
            assert!(is_field, "no reference fits at offset {offset} of {size} bytes");
            match offset {
                _ if Some(offset) == referent => {}
                ..NEAR_BYTES => near |= near_bit(offset),
                _ => far.push(offset),
            }
        }
        far.sort_unstable();
        far.dedup();
        let irregular = if far.is_empty() && referent.is_none() { 0 } else { IRREGULAR };
        Self {
            instance_size: size,
            traits: irregular | if references.is_empty() { 0 } else { HAS_REFERENCES },
            near,
            far: (!far.is_empty()).then(|| Box::new(far)),
            ..Self::array(owner, kind, Width::One)
        }
    }
}

impl Heap {
    /// Makes a shape with a zeroed payload. This is not a safepoint.
    ///
    /// # Panics
    /// If a reference field is misaligned or outside the instance.
    pub fn new_shape(&self, owner: Owner, layout: ShapeSpec<'_>) -> Result<Shape, OutOfMemory> {
        let mut descriptor = match layout {
            ShapeSpec::Instance { size, references } => {
                Descriptor::instance(owner, Kind::Instance, size, references, None)
            }
            ShapeSpec::Reference { strength, size, references } => {
                let fields = self.reference_layout.get().expect("the layout of Reference has not been set");
                let complete = [fields.referent, fields.next, fields.discovered].iter().all(|f| references.contains(f));
                assert!(complete, "a Reference's shape lacks the fields of Reference");
                Descriptor::instance(owner, Kind::Reference(strength), size, references, Some(fields.referent))
            }
            ShapeSpec::PrimitiveArray(width) => Descriptor::array(owner, Kind::PrimitiveArray(width), width),
            ShapeSpec::ReferenceArray => Descriptor::array(owner, Kind::ReferenceArray, Width::Four),
        };
        if !owner.is_permanent() {
            descriptor.traits |= MORTAL;
        }
        self.charge(owner, size_of::<Descriptor>());
        self.owners.lock().add_shape(owner, descriptor)
    }
}

impl Shape {
    /// The 32 bits that stand for this shape in a header: its address.
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0.as_ptr() as usize as u32
    }

    /// The shape with this [`id`](Self::id).
    ///
    /// # Safety
    /// The id is that of a shape whose owner is alive.
    #[inline(always)]
    pub unsafe fn from_id(id: u32) -> Self {
        // SAFETY: no shape is at address zero.
        Self(unsafe { NonNull::new_unchecked(id as usize as *mut Descriptor) })
    }

    #[inline(always)]
    fn descriptor(&self) -> &Descriptor {
        // SAFETY: a shape is used only while its owner lives, by the contracts of `Heap::new` and `Owner::unpin`.
        unsafe { self.0.as_ref() }
    }

    /// The client's data: [`PAYLOAD_BYTES`] bytes, 8-aligned and zero at first, which the heap never reads or drops.
    #[inline(always)]
    pub fn payload<T>(self) -> *mut T {
        const { assert!(size_of::<T>() <= PAYLOAD_BYTES && align_of::<T>() <= 8) };
        self.descriptor().payload.get().cast()
    }

    /// The owner with which the shape is freed.
    #[inline(always)]
    pub fn owner(self) -> Owner {
        self.descriptor().owner
    }

    /// What sort of object this describes.
    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.descriptor().kind
    }

    /// Whether this describes arrays.
    #[inline(always)]
    pub fn is_array(self) -> bool {
        self.descriptor().instance_size == 0
    }

    /// The bytes that an instance occupies; zero for an array's shape.
    #[inline(always)]
    pub fn instance_size(self) -> usize {
        self.descriptor().instance_size as usize
    }

    /// The base-2 logarithm of the size of an array's element.
    #[inline(always)]
    pub fn element_shift(self) -> u32 {
        self.descriptor().element_shift.into()
    }

    /// The bytes that an array of `length` elements occupies.
    #[inline(always)]
    pub fn array_size(self, length: u32) -> usize {
        const PADDING: usize = OBJECT_ALIGNMENT as usize - 1;
        (length as usize).wrapping_shl(self.element_shift()).wrapping_add(ELEMENTS_OFFSET as usize + PADDING) & !PADDING
    }

    /// Whether its objects have any reference field or element.
    #[inline(always)]
    pub fn has_references(self) -> bool {
        self.descriptor().traits & HAS_REFERENCES != 0
    }

    #[inline(always)]
    pub(crate) fn is_mortal(self) -> bool {
        self.descriptor().traits & MORTAL != 0
    }

    /// Whether an instance has a strong reference field at `offset`.
    #[inline]
    pub(crate) fn has_strong_field(self, offset: u32) -> bool {
        let Descriptor { near, far, .. } = self.descriptor();
        match offset {
            ..NEAR_BYTES => near & near_bit(offset) != 0,
            _ => far.as_ref().is_some_and(|far| far.binary_search(&offset).is_ok()),
        }
    }

    /// Shows `visitor` the reference slots of `object`. Of an array it shows only those in `window`.
    ///
    /// # Safety
    /// `object` has this shape, and its header is intact.
    #[inline(always)]
    pub(crate) unsafe fn visit_slots(self, object: Ref, window: Range<usize>, visitor: &mut impl SlotVisitor) {
        let Descriptor { near, far, traits, kind, .. } = self.descriptor();
        let slot_at = |offset: u32| (object.address() + offset as usize) as *mut Ref;
        let mut fields = *near;
        // SAFETY: the offsets are those of the shape's reference slots.
        unsafe {
            while fields != 0 {
                visitor.strong(slot_at(NEAR_BYTES - (fields.trailing_zeros() + 1) * REFERENCE_BYTES));
                fields &= fields - 1;
            }
            if traits & IRREGULAR == 0 {
                return;
            }
            if *kind == Kind::ReferenceArray {
                let mut slot = window.start.max(slot_at(ELEMENTS_OFFSET) as usize);
                let end = window.end.min(object.address() + Ref::element_offset::<Ref>(object.length()));
                while slot < end {
                    if slot + LOOKAHEAD_BYTES < end {
                        visitor.anticipate(*((slot + LOOKAHEAD_BYTES) as *const Ref));
                    }
                    visitor.strong(slot as *mut Ref);
                    slot += size_of::<Ref>();
                }
                return;
            }
            for &offset in far.as_deref().map_or(&[][..], Vec::as_slice) {
                visitor.strong(slot_at(offset));
            }
            if let Kind::Reference(strength) = *kind {
                visitor.reference(object, strength);
            }
        }
    }
}

/// The window that leaves out no slot.
pub(crate) const EVERYWHERE: Range<usize> = 0..usize::MAX;

/// Receives the references of an object while the world is stopped.
pub(crate) trait SlotVisitor {
    /// # Safety
    /// `slot` is a reference slot of an object.
    unsafe fn strong(&mut self, slot: *mut Ref);

    /// Announces what an array's slot, soon to be visited, holds.
    #[inline(always)]
    fn anticipate(&self, _object: Ref) {}

    /// Stands in for the referent's slot.
    ///
    /// # Safety
    /// `reference` is a `Reference` of this strength.
    unsafe fn reference(&mut self, reference: Ref, strength: Strength);
}
