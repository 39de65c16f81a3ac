//! JNI's C types. Only a library makes values of the pointer types, and JNI's rules oblige it to make valid ones.

use std::ffi::{CStr, c_char};

use phin_classfile::{BaseType, Mutf8};
use phin_heap::{Handle, Mark, Primitive};
use phin_runtime::prelude::*;

/// `jobject`, and each of its subtypes.
pub type Object = Option<Handle>;

pub(super) const JNI_OK: i32 = 0;
pub(super) const JNI_ERR: i32 = -1;

/// An entry of a function table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Entry(pub *const ());

// SAFETY: It is the address of code.
unsafe impl Sync for Entry {}

/// What a reserved entry holds.
pub(super) const RESERVED: *const () = std::ptr::null();

/// An array of [`Entry`] for these functions.
macro_rules! entries {
    ($($function:expr),* $(,)?) => { [$($crate::types::Entry($function as *const ())),*] };
}

pub(super) use entries;

/// A `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// For a C function that takes it as it is.
    pub fn as_ptr(self) -> *const c_char {
        self.0
    }

    /// The text, unless it is null.
    pub fn get(&self) -> Option<Mutf8<'_>> {
        // SAFETY: Only a library makes one, from a C string that lasts for the call.
        (!self.0.is_null()).then(|| Mutf8::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    /// The text, where null is the empty one.
    pub fn or_empty(&self) -> Mutf8<'_> {
        self.get().unwrap_or(Mutf8::from_ascii(""))
    }
}

/// Where a caller wants a result, if it does.
#[repr(transparent)]
pub struct Out<T>(*mut T);

// Deriving these would ask the same of `T`.
impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T> Out<T> {
    /// Whether the caller has given a place.
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    /// Stores the result.
    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: Only a library makes one, from a place for a `T`.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

/// A caller's array, whose length is another argument. It need not be aligned.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer<T>(*mut T);

impl<T: Copy> Buffer<T> {
    /// Copies `items` to its start.
    ///
    /// # Safety
    /// It has room for them.
    pub unsafe fn write(self, items: &[T]) {
        // SAFETY: There is room, and bytes need no alignment.
        unsafe { std::ptr::copy(items.as_ptr().cast::<u8>(), self.0.cast(), size_of_val(items)) }
    }

    /// Fills `items` from its start.
    ///
    /// # Safety
    /// It has that many elements.
    pub unsafe fn read(self, items: &mut [T]) {
        // SAFETY: The elements are there, and bytes need no alignment.
        unsafe { std::ptr::copy(self.0.cast::<u8>(), items.as_mut_ptr().cast(), size_of_val(items)) }
    }

    /// Its first `length` elements, or none if that is negative.
    ///
    /// # Safety
    /// It has that many.
    pub unsafe fn to_vec(self, length: i32) -> Vec<T> {
        // SAFETY: Each index is below the length.
        (0..length.max(0) as usize).map(|index| unsafe { self.0.add(index).read_unaligned() }).collect()
    }

    /// Whether the caller has passed none.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// A block from `malloc`, or null. It belongs to whichever side of a call has it, and dropping it frees it.
#[repr(transparent)]
pub struct Block<T>(*mut T);

impl<T: Copy> Block<T> {
    /// A copy of `items` with a zero after it, unless there is no memory for one.
    pub fn copy_of(items: &[T]) -> Option<Self> {
        // SAFETY: The block has room for the items and one more.
        unsafe {
            let block = std::ptr::NonNull::new(libc::malloc(size_of_val(items) + size_of::<T>()))?.cast::<T>();
            block.add(items.len()).write_bytes(0, 1);
            Buffer(block.as_ptr()).write(items);
            Some(Self(block.as_ptr()))
        }
    }

    /// Where it starts.
    pub fn address(&self) -> usize {
        self.0.expose_provenance()
    }

    /// Gives it up, for a library to free.
    pub fn into_address(self) -> usize {
        std::mem::ManuallyDrop::new(self).address()
    }

    /// Its elements, for as long as it is not dropped.
    pub fn buffer(&self) -> Buffer<T> {
        Buffer(self.0)
    }
}

impl<T> Default for Block<T> {
    fn default() -> Self {
        Self(std::ptr::null_mut())
    }
}

impl<T> Drop for Block<T> {
    fn drop(&mut self) {
        // SAFETY: It is null, or came from `malloc` and has no other owner.
        unsafe { libc::free(self.0.cast()) }
    }
}

macro_rules! member_ids {
    ($($(#[$doc:meta])* $id:ident: $member:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub(super) struct $id(usize);

        impl From<$member> for $id {
            fn from(member: $member) -> Self {
                Self(member.address())
            }
        }

        impl $id {
            #[inline]
            pub fn get(self, env: &mut Env) -> JavaResult<$member> {
                // SAFETY: It was made above, and a library may use it only while its class is loaded.
                env.require((self.0 != 0).then(|| unsafe { $member::from_address(self.0) }))
            }
        }

        impl Outcome for $id {}
    )*};
}

member_ids! {
    /// `jmethodID`.
    MethodId: Method;
    /// `jfieldID`.
    FieldId: Field;
}

/// What a function returns to a library. The default stands for failure.
pub trait Outcome: Default {
    /// Closes the function's handle scope.
    #[inline]
    fn outlive(self, env: &Env, scope: Mark) -> Self {
        env.release(scope);
        self
    }
}

impl Outcome for Object {
    #[inline]
    fn outlive(self, env: &Env, scope: Mark) -> Self {
        env.release_keeping(scope, self).map(Local::handle)
    }
}

impl Outcome for bool {}
impl Outcome for usize {}
impl<T> Outcome for Block<T> {}

/// The C type for a Java type, or for `void`.
pub(super) trait JavaType: Outcome + Copy {
    fn from_value(value: Value) -> Self;

    fn into_value(self, env: &Env) -> Value;
}

pub(super) trait Element: JavaType + Primitive {
    const TYPE: BaseType;
}

impl Outcome for () {}

impl JavaType for () {
    fn from_value(_: Value) {}

    fn into_value(self, _: &Env) -> Value {
        Value::Void
    }
}

impl JavaType for Object {
    fn from_value(value: Value) -> Self {
        value.object().map(Local::handle)
    }

    fn into_value(self, env: &Env) -> Value {
        env.local(self).into()
    }
}

macro_rules! elements {
    ($($rust:ty: $java:ident as $wide:ty, |$bits:ident| $narrow:expr;)*) => {$(
        impl Outcome for $rust {}

        impl JavaType for $rust {
            #[inline]
            fn from_value(value: Value) -> Self {
                let $bits = value.to_bits();
                $narrow
            }

            #[inline]
            fn into_value(self, _: &Env) -> Value {
                <$wide>::from(self).into()
            }
        }

        impl Element for $rust {
            const TYPE: BaseType = BaseType::$java;
        }
    )*};
}

elements! {
    u8: Boolean as i32, |bits| bits as u8;
    i8: Byte as i32, |bits| bits as i8;
    u16: Char as i32, |bits| bits as u16;
    i16: Short as i32, |bits| bits as i16;
    i32: Int as i32, |bits| bits as i32;
    i64: Long as i64, |bits| bits as i64;
    f32: Float as f32, |bits| f32::from_bits(bits as u32);
    f64: Double as f64, |bits| f64::from_bits(bits);
}

/// The value whose C representation is in the low bits. What lies above a narrow one means nothing.
#[inline]
pub(super) fn primitive_value(base_type: BaseType, bits: u64) -> Value {
    match base_type {
        BaseType::Boolean => (bits as u8 != 0).into(),
        BaseType::Byte => (bits as i8).into(),
        BaseType::Char => (bits as u16).into(),
        BaseType::Short => (bits as i16).into(),
        BaseType::Int => (bits as i32).into(),
        BaseType::Long => (bits as i64).into(),
        BaseType::Float => f32::from_bits(bits as u32).into(),
        BaseType::Double => f64::from_bits(bits).into(),
    }
}
