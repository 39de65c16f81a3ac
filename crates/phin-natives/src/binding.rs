//! Native methods as typed Rust functions.
//!
//! A function takes the thread, then the method's arguments in order, the receiver first; it may leave out the last
//! ones. A parameter that is not an `Option` turns `null` into `NullPointerException`. The types are checked against the
//! method's descriptor before the two are paired, which also tells overloads and releases apart.

use phin_classfile::instruction::Kind;
use phin_heap::Pointer;
use phin_interpreter::{Arguments, Intrinsic, LeafFn, NativeFn, Thread, mirrored_class};
use phin_runtime::prelude::*;

/// What the VM has for one method.
#[derive(Clone, Copy)]
pub struct Native {
    /// The method's name.
    pub name: &'static str,
    /// If not empty, the method's descriptor must start with it.
    pub descriptor: &'static str,
    /// Its body, if the VM supplies that.
    pub function: Option<NativeFn>,
    /// A shortcut that is tried first, with no frame.
    pub leaf: Option<LeafFn>,
    /// What optimized code may assume of it.
    pub intrinsic: Option<Intrinsic>,
    /// Whether `function` runs even though the method has bytecode.
    pub replaces_bytecode: bool,
    /// Whether the types of the functions suit a method.
    pub fits: fn(Method) -> bool,
}

impl Native {
    /// Has nothing yet, for a method with bytecode or one that a library implements.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            descriptor: "",
            function: None,
            leaf: None,
            intrinsic: None,
            replaces_bytecode: false,
            fits: |_| true,
        }
    }

    /// Only for an overload whose descriptor starts with this.
    pub const fn descriptor(self, descriptor: &'static str) -> Self {
        Self { descriptor, ..self }
    }

    /// Tells optimized code what the method means.
    pub const fn intrinsic(self, intrinsic: Intrinsic) -> Self {
        Self { intrinsic: Some(intrinsic), ..self }
    }

    /// Runs in place of the method's own code.
    pub const fn replacing_bytecode(self) -> Self {
        Self { replaces_bytecode: true, ..self }
    }

    pub(crate) fn is_for(&self, name: &[u8], method: Method) -> bool {
        name == self.name.as_bytes()
            && method.descriptor().as_bytes().starts_with(self.descriptor.as_bytes())
            && (method.is_native() || self.function.is_none() || self.replaces_bytecode || self.leaf.is_some())
            && (self.fits)(method)
    }
}

/// `native!(name, function)` pairs a native method with `fn(&mut Env, ...) -> T` or `-> JavaResult<T>`.
///
/// `leaf: shortcut` adds, or gives alone, `fn(&Env, ...) -> Option<T>`, which runs without a frame and takes [`Raw`]
/// for a reference. It returns `None` to leave the call to the method.
#[macro_export]
macro_rules! native {
    ($name:expr, leaf: $leaf:expr) => {
        $crate::Native {
            leaf: Some(|thread, arguments| {
                let leaf = $leaf;
                // SAFETY: A method gets this entry only if `fits` says so.
                unsafe { $crate::binding::call_leaf(leaf, thread, arguments) }
            }),
            fits: |method| $crate::binding::leaf_fits($leaf, method),
            ..$crate::Native::named($name)
        }
    };
    ($name:expr, $function:expr) => {
        $crate::Native {
            function: Some(|thread, _, arguments| {
                let function = $function;
                // SAFETY: A method gets this entry only if `fits` says so.
                unsafe { $crate::binding::call(function, thread, arguments) }
            }),
            fits: |method| $crate::binding::fits($function, method),
            ..$crate::Native::named($name)
        }
    };
    ($name:expr, $function:expr, leaf: $leaf:expr) => {
        $crate::Native {
            leaf: Some(|thread, arguments| {
                let leaf = $leaf;
                // SAFETY: A method gets this entry only if `fits` says so.
                unsafe { $crate::binding::call_leaf(leaf, thread, arguments) }
            }),
            fits: |method| $crate::binding::fits($function, method) && $crate::binding::leaf_fits($leaf, method),
            ..$crate::native!($name, $function)
        }
    };
}

/// A reference argument or result of a leaf function, which cannot reach a safepoint while it holds one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Raw(phin_heap::Ref);

impl Raw {
    /// The reference that `object` is now.
    #[inline(always)]
    pub fn of(object: impl Pointer) -> Self {
        Self(object.raw())
    }

    /// The reference, for an unchecked access.
    #[inline(always)]
    pub fn bits(self) -> phin_heap::Ref {
        self.0
    }

    /// The object, unless it is null.
    #[inline(always)]
    pub fn obj(self, env: &Env) -> Option<Obj<'_>> {
        // SAFETY: It was current when the leaf function got it or made it.
        unsafe { env.adopt(self.0) }
    }

    /// The class that it mirrors, unless it is null.
    #[inline(always)]
    pub fn class(self, env: &Env) -> Option<Class> {
        mirrored_class(self.obj(env)?)
    }
}

/// An argument that a function has no use for, such as the receiver of `Unsafe`.
pub struct Unused;

/// An offset, an address or a length that Java code has passed to `Unsafe`, and answers for as it does on any VM: with the
/// call's other arguments, it names memory that may be used as the method says. Only such a call makes one.
#[derive(Clone, Copy)]
pub(crate) struct Vouched(usize);

impl Vouched {
    #[inline(always)]
    pub fn get(self) -> usize {
        self.0
    }
}

/// A Rust type that an argument can have.
pub trait Parameter: Sized {
    /// The kind of Java value that it stands for, or `None` for any.
    const KIND: Option<Kind>;

    /// `None` is a null where there must be an object.
    ///
    /// # Safety
    /// The bits are those of a current value of that kind.
    unsafe fn from_bits(env: &Env, bits: u64) -> Option<Self>;
}

/// A Rust type that a result can have.
pub trait Returned {
    /// The kind of Java value that it stands for, or `None` for `void`.
    const KIND: Option<Kind>;

    /// As a slot holds it.
    fn into_bits(self) -> JavaResult<u64>;
}

macro_rules! conversions {
    ($($rust:ty: $kind:ident $(, from |$env:pat_param, $bits:pat_param| $from:expr)? $(, into |$value:ident| $into:expr)?;)*) => {$(
        $(impl Parameter for $rust {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            unsafe fn from_bits($env: &Env, $bits: u64) -> Option<Self> {
                $from
            }
        })?

        $(impl Returned for $rust {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            fn into_bits(self) -> JavaResult<u64> {
                let $value = self;
                Ok($into)
            }
        })?
    )*};
}

fn raw(bits: u64) -> Raw {
    Raw(phin_heap::Ref(bits as u32))
}

conversions! {
    bool: Int, from |_, bits| Some(bits as u8 != 0), into |it| it.into();
    i8: Int, from |_, bits| Some(bits as i8), into |it| Value::from(it).to_bits();
    i16: Int, from |_, bits| Some(bits as i16), into |it| Value::from(it).to_bits();
    u16: Int, from |_, bits| Some(bits as u16), into |it| it.into();
    i32: Int, from |_, bits| Some(bits as i32), into |it| Value::from(it).to_bits();
    i64: Long, from |_, bits| Some(bits as i64), into |it| it as u64;
    Vouched: Long, from |_, bits| Some(Vouched(bits as usize));
    f32: Float, from |_, bits| Some(f32::from_bits(bits as u32)), into |it| it.to_bits().into();
    f64: Double, from |_, bits| Some(f64::from_bits(bits)), into |it| it.to_bits();
    Raw: Reference, from |_, bits| Some(raw(bits)), into |it| it.0.0.into();
    Local: Reference, from |env, bits| raw(bits).obj(env).map(Obj::local), into |it| it.raw().0.into();
    Option<Local>: Reference, from |env, bits| Some(raw(bits).obj(env).map(Obj::local)), into |it| it.raw().0.into();
    Class: Reference, from |env, bits| raw(bits).class(env), into |it| it.attachment().mirror().raw().0.into();
    Option<Class>: Reference, from |env, bits| Some(raw(bits).class(env)), into |it| it.map_or(Ok(0), Class::into_bits)?;
}

impl Parameter for Unused {
    const KIND: Option<Kind> = None;

    unsafe fn from_bits(_: &Env, _: u64) -> Option<Self> {
        Some(Self)
    }
}

impl Returned for () {
    const KIND: Option<Kind> = None;

    #[inline(always)]
    fn into_bits(self) -> JavaResult<u64> {
        Ok(0)
    }
}

impl<T: Returned> Returned for JavaResult<T> {
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn into_bits(self) -> JavaResult<u64> {
        self?.into_bits()
    }
}

/// The kinds of a function's parameters, where `None` takes any, and of its result.
type Signature = (&'static [Option<Kind>], Option<Kind>);

/// A Rust function that can be a native method's body.
pub trait Function<Parameters> {
    /// The types that it takes and returns.
    const SIGNATURE: Signature;

    /// # Safety
    /// The arguments are those of a method that the signature suits.
    unsafe fn call(self, env: &mut Env, arguments: Arguments) -> JavaResult<u64>;
}

/// A Rust function that can be a method's shortcut.
pub trait Leaf<Parameters> {
    /// The types that it takes and returns.
    const SIGNATURE: Signature;

    /// # Safety
    /// As for [`Function::call`].
    unsafe fn call(self, env: &Env, arguments: Arguments) -> Option<u64>;
}

macro_rules! functions {
    ($(($($parameter:ident $index:literal),*))*) => {$(
        #[allow(non_snake_case, unused_variables, reason = "each argument is named for its type, and there may be none")]
        impl<Func: Fn(&mut Env $(, $parameter)*) -> R, R: Returned $(, $parameter: Parameter)*> Function<($($parameter,)*)> for Func {
            const SIGNATURE: Signature = (&[$($parameter::KIND),*], R::KIND);

            #[inline(always)]
            unsafe fn call(self, env: &mut Env, arguments: Arguments) -> JavaResult<u64> {
                $(
                    // SAFETY: The signature suits the method, so the argument there is of this kind.
                    let $parameter = unsafe { $parameter::from_bits(env, arguments.bits($index)) };
                    let $parameter = env.require($parameter)?;
                )*
                self(env $(, $parameter)*).into_bits()
            }
        }

        #[allow(non_snake_case, unused_variables, reason = "as above")]
        impl<Func: Fn(&Env $(, $parameter)*) -> Option<R>, R: Returned $(, $parameter: Parameter)*> Leaf<($($parameter,)*)> for Func {
            const SIGNATURE: Signature = (&[$($parameter::KIND),*], R::KIND);

            #[inline(always)]
            unsafe fn call(self, env: &Env, arguments: Arguments) -> Option<u64> {
                $(
                    // SAFETY: The signature suits the method, so the argument there is of this kind.
                    let $parameter = unsafe { $parameter::from_bits(env, arguments.bits($index)) }?;
                )*
                self(env $(, $parameter)*)?.into_bits().ok()
            }
        }
    )*};
}

functions! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
}

fn suits((parameters, result): Signature, method: Method) -> bool {
    let descriptor = method.parsed_descriptor();
    let receiver = (!method.is_static()).then_some(Kind::Reference);
    let mut declared = receiver.into_iter().chain(descriptor.parameters().map(|parameter| parameter.kind()));
    parameters.iter().all(|wanted| declared.next().is_some_and(|kind| wanted.is_none_or(|wanted| wanted == kind)))
        && descriptor.return_type().map(|returned| returned.kind()) == result
}

/// Whether the function's types suit the method's descriptor.
pub fn fits<P, F: Function<P>>(_: F, method: Method) -> bool {
    suits(F::SIGNATURE, method)
}

/// Whether the shortcut's types suit the method's descriptor.
pub fn leaf_fits<P, F: Leaf<P>>(_: F, method: Method) -> bool {
    suits(F::SIGNATURE, method)
}

/// Calls `function` with the arguments of a method.
///
/// # Safety
/// The function [`fits`] that method.
#[inline(always)]
pub unsafe fn call<P>(function: impl Function<P>, thread: &mut Thread, arguments: Arguments) -> JavaResult<u64> {
    // SAFETY: The function fits the method.
    unsafe { function.call(Env::of(thread), arguments) }
}

/// Calls `leaf` with the arguments of a method.
///
/// # Safety
/// [`leaf_fits`] holds for the function and that method.
#[inline(always)]
pub unsafe fn call_leaf<P>(leaf: impl Leaf<P>, thread: &Thread, arguments: Arguments) -> Option<u64> {
    // SAFETY: The function fits the method.
    unsafe { leaf.call(Env::of_ref(thread), arguments) }
}
