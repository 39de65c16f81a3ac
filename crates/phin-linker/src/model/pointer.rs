//! The pointer behind every metadata handle.
//!
//! The invariant: a pointer refers to initialized, shared data until its arena is freed. Freeing is `unsafe`, and
//! whoever does it vouches that no pointer into the arena, and no reference made from one, is used again.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

/// A shared pointer into an arena.
#[repr(transparent)]
pub(super) struct Pointer<T>(NonNull<T>);

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

// SAFETY: it acts as `&T`, and is only made for metadata, whose parts and attachments are all `Send + Sync`. The
// bound is not stated because attachments hold pointers themselves, which would make it circular.
unsafe impl<T> Send for Pointer<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Pointer<T> {}

impl<T> Pointer<T> {
    /// Moves `value` to the heap, where it stays until [`free`](Self::free).
    pub(super) fn new(value: T) -> Self {
        Self(NonNull::from(Box::leak(Box::new(value))))
    }

    /// Makes a value that holds its own address.
    ///
    /// # Safety
    /// `build` may store the pointer in the value and its parts, but must not follow it or keep it elsewhere.
    pub(super) unsafe fn new_cyclic(build: impl FnOnce(Self) -> T) -> Self {
        let place = NonNull::from(Box::leak(Box::<T>::new_uninit())).cast::<T>();
        let value = build(Self(place));
        // SAFETY: the place was just allocated for a `T`, and nothing has read it.
        unsafe { place.write(value) };
        Self(place)
    }

    /// Points at a part of other metadata.
    ///
    /// # Safety
    /// `part` must stay in place until its arena is freed.
    #[inline]
    pub(super) unsafe fn within(part: &T) -> Self {
        Self(NonNull::from(part))
    }

    #[inline(always)]
    pub(super) fn get<'a>(self) -> &'a T {
        // SAFETY: the module's invariant.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(super) fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// # Safety
    /// `address` must come from [`address`](Self::address) of the same type, in an arena that is still alive.
    #[inline(always)]
    pub(super) unsafe fn from_address(address: usize) -> Self {
        debug_assert!(
            address != 0 && address.is_multiple_of(align_of::<T>()),
            "{address:#x} is not the address of metadata"
        );
        // SAFETY: the address of a live value is not zero.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address)) })
    }

    /// # Safety
    /// The pointer must come from `new` or `new_cyclic`, and neither it nor a copy may be followed again.
    pub(super) unsafe fn free(self) {
        // SAFETY: both constructors leak a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// Declares a handle: one word, `Copy`, compared and hashed by identity.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident => $data:ty) => {
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<A: $crate::Attachments>(pub(super) $crate::model::pointer::Pointer<$data>);

        impl<A: $crate::Attachments> $name<A> {
            /// The address, which is a nonzero multiple of eight.
            #[inline(always)]
            pub fn address(self) -> usize {
                self.0.address()
            }

            /// The handle that has this address.
            ///
            /// # Safety
            /// `address` must come from [`address`](Self::address) of the same type, whose arena is still alive.
            #[inline(always)]
            pub unsafe fn from_address(address: usize) -> Self {
                // SAFETY: the caller's promise.
                Self(unsafe { $crate::model::pointer::Pointer::from_address(address) })
            }
        }

        impl<A: $crate::Attachments> Clone for $name<A> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<A: $crate::Attachments> Copy for $name<A> {}

        impl<A: $crate::Attachments> PartialEq for $name<A> {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.address() == other.address()
            }
        }

        impl<A: $crate::Attachments> Eq for $name<A> {}

        impl<A: $crate::Attachments> std::hash::Hash for $name<A> {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                state.write_usize(self.address());
            }
        }

        impl<A: $crate::Attachments> std::ops::Deref for $name<A> {
            type Target = $data;

            #[inline(always)]
            fn deref(&self) -> &$data {
                self.0.get()
            }
        }
    };
}

pub(super) use handle;

/// Metadata that has a name.
pub(super) trait Named {
    fn key(&self) -> &[u8];
}

/// A set member that is found by its name, so that tables need no copy of it.
pub(super) struct ByName<T>(pub T);

impl<T: Named> Borrow<[u8]> for ByName<T> {
    fn borrow(&self) -> &[u8] {
        self.0.key()
    }
}

impl<T: Named> Hash for ByName<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.key().hash(state);
    }
}

impl<T: Named> PartialEq for ByName<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.key() == other.0.key()
    }
}

impl<T: Named> Eq for ByName<T> {}
