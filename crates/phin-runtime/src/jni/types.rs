//! JNI's C types. Only a library makes values of the pointer types, and JNI's rules oblige it to make valid ones.

use std::ffi::{CStr, c_char};

use phin_classfile::{BaseType, Mutf8};
use phin_heap::{Handle, Mark, Primitive};

use crate::prelude::*;

/// `jobject`, and each of its subtypes.
pub(crate) type Object = Option<Handle>;

pub(super) const JNI_OK: i32 = 0;
pub(super) const JNI_ERR: i32 = -1;

/// An entry of a function table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Entry(pub *const ());

// SAFETY: It is the address of code.
unsafe impl Sync for Entry {}

/// What a reserved entry holds.
pub(super) const RESERVED: *const () = std::ptr::null();

/// An array of [`Entry`] for these functions.
macro_rules! entries {
    ($($function:expr),* $(,)?) => { [$($crate::jni::types::Entry($function as *const ())),*] };
}

pub(super) use entries;

/// A `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub fn as_ptr(self) -> *const c_char {
        self.0
    }

    pub fn get(&self) -> Option<Mutf8<'_>> {
        // SAFETY: See the module's comment.
        (!self.0.is_null()).then(|| Mutf8::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub fn or_empty(&self) -> Mutf8<'_> {
        self.get().unwrap_or(Mutf8::from_ascii(""))
    }
}

/// Where a caller wants a result, if it does.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: See the module's comment.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

/// A caller's array, whose length is another argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Buffer<T>(*mut T);

impl<T: Copy> Buffer<T> {
    /// A copy of `items` that C code may keep until [`free`](Self::free). A zero follows it.
    pub fn allocate(items: &[T]) -> Option<Self> {
        // SAFETY: The block has room for the items and one more.
        unsafe {
            let block = std::ptr::NonNull::new(libc::malloc(size_of_val(items) + size_of::<T>()))?.cast::<T>();
            block.add(items.len()).write_bytes(0, 1);
            Some(Self(block.as_ptr())).inspect(|buffer| buffer.write(items))
        }
    }

    pub fn free(self) {
        // SAFETY: The caller got it from `allocate`.
        unsafe { libc::free(self.0.cast()) }
    }

    pub fn write(self, items: &[T]) {
        // SAFETY: See the module's comment. Bytes are copied, because callers do pass unaligned addresses.
        unsafe { std::ptr::copy(items.as_ptr().cast::<u8>(), self.0.cast(), size_of_val(items)) }
    }

    pub fn read(self, items: &mut [T]) {
        // SAFETY: As for `write`.
        unsafe { std::ptr::copy(self.0.cast::<u8>(), items.as_mut_ptr().cast(), size_of_val(items)) }
    }

    pub fn to_vec(self, length: i32) -> Vec<T> {
        // SAFETY: See the module's comment.
        (0..length.max(0) as usize).map(|index| unsafe { self.0.add(index).read_unaligned() }).collect()
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(std::ptr::null_mut())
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
pub(crate) trait Outcome: Default {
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
impl<T> Outcome for Buffer<T> {}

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

/// The primitive type that a descriptor names, if it names one.
pub(super) fn base_type(named: phin_classfile::FieldType<'_>) -> Option<BaseType> {
    if let phin_classfile::FieldType::Base(base_type) = named { Some(base_type) } else { None }
}
