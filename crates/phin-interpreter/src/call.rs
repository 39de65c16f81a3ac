//! Calls from Rust into Java, and the arguments of calls from Java into Rust.

use phin_classfile::FieldType;
use phin_classfile::instruction::Kind;
use phin_heap::{Local, Obj, Pointer, Ref};

use crate::execute::{self, Cursor, FRAME_HEADER, Resume, exit_address};
use crate::{Class, JavaResult, Method, Thread, Trap, class_of};

/// An argument or a result, as Rust code holds it.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// The result of a method that has none.
    Void,
    /// An `int`, or a narrower type.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// A reference.
    Object(Option<Local>),
}

impl Value {
    /// The bits of its slot. Those of a reference go stale at the next safepoint.
    #[inline]
    pub fn to_bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => (value as u32).into(),
            Self::Long(value) => value as u64,
            Self::Float(value) => value.to_bits().into(),
            Self::Double(value) => value.to_bits(),
            Self::Object(object) => object.raw().0.into(),
        }
    }

    /// # Safety
    /// If `kind` is that of a reference, the bits are those of a current one or of null.
    #[inline]
    pub unsafe fn from_bits(thread: &Thread, kind: Option<Kind>, bits: u64) -> Self {
        match kind {
            None => Self::Void,
            Some(Kind::Int) => Self::Int(bits as i32),
            Some(Kind::Long) => Self::Long(bits as i64),
            Some(Kind::Float) => Self::Float(f32::from_bits(bits as u32)),
            Some(Kind::Double) => Self::Double(f64::from_bits(bits)),
            // SAFETY: The caller's.
            Some(Kind::Reference) => Self::Object(unsafe { thread.local_from_raw(Ref(bits as u32)) }),
        }
    }

    /// Its kind, unless it is `void`.
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::Void => None,
            Self::Int(_) => Some(Kind::Int),
            Self::Long(_) => Some(Kind::Long),
            Self::Float(_) => Some(Kind::Float),
            Self::Double(_) => Some(Kind::Double),
            Self::Object(_) => Some(Kind::Reference),
        }
    }

    /// The object, if it is a reference other than null.
    pub fn object(self) -> Option<Local> {
        if let Self::Object(object) = self { object } else { None }
    }

    /// The `int`, or the narrower value, that it holds.
    pub fn int(self) -> i32 {
        self.to_bits() as i32
    }
}

macro_rules! values {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

values!(bool => Int, i8 => Int, i16 => Int, u16 => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double);
values!(Local => Object, Option<Local> => Object);

/// The arguments of a native method or a leaf function, the receiver first, each in one slot. A native method's stay
/// current until it returns.
#[derive(Clone, Copy)]
pub struct Arguments(*const u64);

impl Arguments {
    pub(crate) fn in_frame(frame: Cursor) -> Self {
        Self(frame.fp)
    }

    pub(crate) fn at(first: *const u64) -> Self {
        Self(first)
    }

    /// The bits of an argument. Only the low half of a 32-bit value's means anything.
    ///
    /// # Safety
    /// The method has that many arguments, and has not returned.
    #[inline(always)]
    pub unsafe fn bits(self, index: usize) -> u64 {
        // SAFETY: The caller's.
        unsafe { *self.0.add(index) }
    }

    /// # Safety
    /// As for [`bits`](Self::bits), and the argument is a reference.
    #[inline(always)]
    pub unsafe fn object(self, thread: &Thread, index: usize) -> Option<Obj<'_>> {
        // SAFETY: The caller's.
        unsafe { thread.adopt(Ref(self.bits(index) as u32)) }
    }
}

/// Whether verified code of `user` is safe with an instance of `class` where it declares that type. The verifier takes an
/// interface for `Object`. A name that the loader has not resolved yet can only come to mean the supertype that has it.
fn may_pass_as(class: Class, declared: FieldType<'_>, user: Class) -> bool {
    let element = (0..declared.dimensions()).try_fold(class, |class, _| class.component());
    let Some(element) = element else { return false };
    let Some(name) = declared.element().class_name() else {
        return matches!(declared.element(), FieldType::Base(base_type) if element.base_type() == Some(base_type));
    };
    match user.loader().find_loaded(name) {
        Some(wanted) => !element.is_primitive() && (wanted.is_interface() || element.is_subtype_of(wanted)),
        None => element.ancestry().chain(element.all_interfaces().iter().copied()).any(|it| it.name() == name),
    }
}

impl Thread {
    /// Runs `method` itself, with no selection and no initialization. A receiver comes first. No exception may be pending.
    ///
    /// # Panics
    /// If an argument is not of the type that the method declares, or the receiver is null.
    pub fn call(&mut self, method: Method, arguments: &[Value]) -> JavaResult<Value> {
        let mut objects = arguments.iter().map(|it| it.object().map(|object| class_of(self.obj(object))));
        let has_receiver =
            method.is_static() || objects.next().flatten().is_some_and(|it| it.is_subtype_of(method.holder()));
        let fits =
            |(class, declared): (Option<Class>, _)| class.is_none_or(|it| may_pass_as(it, declared, method.holder()));
        let is_typed = has_receiver && objects.zip(method.parsed_descriptor().parameters()).all(fits);
        assert!(is_typed, "an argument of {method:?} is of another class");
        // SAFETY: That has just been checked.
        unsafe { self.call_unchecked(method, arguments) }
    }

    /// Like [`call`](Self::call), for a caller that vouches for the classes of the arguments.
    ///
    /// # Safety
    /// The receiver is not null, and the method uses no object as an instance of a class that it is not.
    ///
    /// # Panics
    /// If the number of arguments or the kind of one is wrong.
    pub unsafe fn call_unchecked(&mut self, method: Method, arguments: &[Value]) -> JavaResult<Value> {
        let declared = method.attachment().signature(method).arguments.iter().copied().map(Some);
        assert!(arguments.iter().map(|it| it.kind()).eq(declared), "arguments for {method:?}: {arguments:?}");
        let frame = Cursor { ip: method.attachment().entry(), fp: self.next_frame(0)? };
        (0_u32..).zip(arguments).for_each(|(register, argument)| frame.set(register, argument.to_bits()));
        frame.open_frame(exit_address());
        let bits = self.run(Resume::with(frame, method.address() as u64))?;
        // SAFETY: The method has just returned a value of that kind.
        Ok(unsafe { Value::from_bits(self, method.return_type().map(|returned| returned.kind()), bits) })
    }

    /// Where a frame called from Rust starts, if there is room for it and for `slots` more before the innermost one.
    pub(crate) fn next_frame(&mut self, slots: usize) -> JavaResult<*mut u64> {
        let top = self.top;
        let end = match top {
            Cursor::NOWHERE => self.stack_start(),
            _ if top.is_bridge() => top.fp.wrapping_add(crate::compiled::BRIDGE_REGISTERS),
            _ => top.fp.wrapping_add(top.code().registers.into()),
        };
        let frame = end.wrapping_add(FRAME_HEADER);
        if !self.has_room_for(frame.wrapping_add(slots)) || self.is_native_stack_low() {
            return self.fail(Trap::StackOverflow);
        }
        Ok(frame)
    }

    /// Whether Rust code that recurses should throw `StackOverflowError` rather than go deeper.
    pub fn is_native_stack_low(&self) -> bool {
        let marker = 0_u8;
        (std::ptr::from_ref(&marker) as usize) < self.native_stack_limit
    }

    pub(crate) fn run(&mut self, start: Resume) -> JavaResult<u64> {
        debug_assert!(self.check_exception().is_ok(), "Java code is called with an exception pending");
        self.callers.push(self.top);
        let bits = execute::run(self, start);
        self.top = self.callers.pop().expect("it was pushed above");
        self.check_exception().map(|()| bits)
    }
}
