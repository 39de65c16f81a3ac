//! What an instruction with a symbolic reference does once it is resolved.

use phin_classfile::instruction::{InvokeKind, Kind};
use phin_classfile::{BaseType, Constant, FieldType, Instruction, MethodDescriptor, PoolIndex};
use phin_heap::OwnerCell;
use phin_ir::operators::Unary;

use crate::{Class, Field, Method};

/// The meaning of one resolved instruction.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// `getfield`.
    GetField(Field),
    /// `putfield`.
    PutField(Field),
    /// `getstatic`.
    GetStatic(Field),
    /// `putstatic`.
    PutStatic(Field),
    /// `new`.
    New(Class),
    /// `newarray` or `anewarray`, with the class of the array.
    NewArray(Class),
    /// `multianewarray`, with the class of the outermost array.
    NewMultiArray(Class),
    /// `checkcast`.
    CheckCast(Class),
    /// `instanceof`.
    InstanceOf(Class),
    /// `ldc` of a primitive, as the bits of its slot.
    Constant(u64),
    /// `ldc` of a reference. The cell is never written again.
    LoadCell(OwnerCell),
    /// Any of the invocation instructions.
    Call(CallTarget),
}

/// How a call finds its method.
#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    /// A static method, whose class is initialized first.
    Static(Method),
    /// An instance method that needs no selection.
    Special(Method),
    /// The method that the receiver's class selects (JVMS 5.4.6).
    Virtual(VirtualCall),
    /// The static method that the JDK chose for a dynamic call site or a call of a handle.
    Adapter {
        /// The method.
        adapter: Method,
        /// The extra last argument that it takes.
        appendix: OwnerCell,
        /// Whether the first argument is a handle, which must not be null.
        has_receiver: bool,
    },
    /// `MethodHandle.invokeBasic`: the code of the handle that is the first argument.
    InvokeBasic,
    /// `MethodHandle.linkToStatic` and its kin: the member that is the last argument.
    Member(MemberCall),
}

/// How a method handle calls a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberCall {
    /// With no receiver and no initialization check.
    Static,
    /// With a receiver and no selection.
    Special,
    /// With selection.
    Virtual,
}

/// A call that selects its method, and the receivers that it has met.
#[derive(Clone, Copy, Debug)]
pub struct VirtualCall {
    /// The class that the instruction names.
    pub through: Class,
    /// The method that it resolves to.
    pub resolved: Method,
    /// The instruction.
    pub kind: InvokeKind,
    pub(crate) seen: Receivers,
}

impl VirtualCall {
    /// A call of `resolved`, which the instruction names through the class `through`. For `invokespecial`, that is the
    /// interface that makes the call, which the receiver must implement.
    pub fn new(through: Class, resolved: Method, kind: InvokeKind) -> Self {
        Self { through, resolved, kind, seen: Receivers::None }
    }

    /// A call that names the class that declares `method`, and may meet any receiver.
    pub fn of(method: Method) -> Self {
        let kind = if method.holder().is_interface() { InvokeKind::Interface } else { InvokeKind::Virtual };
        Self { seen: Receivers::Many, ..Self::new(method.holder(), method, kind) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Receivers {
    None,
    /// One class, which lives at least as long as the caller, and the method that it selects.
    One(Class, Method),
    Many,
}

impl Action {
    /// The class that must be initialized first (JVMS 5.5).
    pub fn initializes(&self) -> Option<Class> {
        match *self {
            Self::GetStatic(field) | Self::PutStatic(field) => Some(field.holder()),
            Self::New(class) => Some(class),
            Self::Call(CallTarget::Static(method)) => Some(method.holder()),
            _ => None,
        }
    }

    /// Whether code of `method` may do this from now on, on any thread, without an initialization check.
    pub fn is_ready_in(&self, method: Method) -> bool {
        self.initializes().is_none_or(|class| {
            class.is_initialized() || (method.holder() == class && method.name() == "<clinit>" && method.is_static())
        })
    }
}

/// An instruction of a method's code, and what it was linked for.
#[derive(Clone, Copy, Debug)]
pub struct Linked {
    /// The method.
    pub method: Method,
    /// Tells the instruction from the method's others, in any process of this executable.
    pub site: u32,
    /// The class that a virtual call has met.
    pub receiver: Option<Class>,
}

/// The number of values that an invocation in `method` pops, and the type of the one that it pushes.
///
/// # Panics
/// If the instruction is another.
#[inline]
pub fn call_type(method: Method, instruction: Instruction<'_>) -> (usize, Option<FieldType<'static>>) {
    let pool = method.pool();
    let (descriptor, has_receiver) = match instruction {
        Instruction::Invoke(kind, index) => {
            (pool.member_ref(index).map(|it| it.descriptor), kind != InvokeKind::Static)
        }
        Instruction::InvokeDynamic(index) => (pool.invoke_dynamic(index).map(|it| it.descriptor), false),
        other => unreachable!("{other:?} is no invocation"),
    };
    let descriptor = descriptor.ok().and_then(MethodDescriptor::parse).expect("verified code has its descriptors");
    (descriptor.parameters().len() + usize::from(has_receiver), descriptor.return_type())
}

/// The kind of what `ldc` pushes in `method`, and its bits if it is a number that needs no resolving.
#[inline]
pub fn pool_constant(method: Method, index: PoolIndex) -> (Kind, Option<u64>) {
    let pool = method.pool();
    match pool.get(index) {
        Ok(Constant::Integer(value)) => (Kind::Int, Some((value as u32).into())),
        Ok(Constant::Float(value)) => (Kind::Float, Some(value.to_bits().into())),
        Ok(Constant::Long(value)) => (Kind::Long, Some(value as u64)),
        Ok(Constant::Double(value)) => (Kind::Double, Some(value.to_bits())),
        Ok(Constant::Dynamic { .. }) => {
            let declared = pool.dynamic(index).ok().and_then(|constant| FieldType::parse(constant.descriptor));
            (declared.expect("a checked constant has a type").kind(), None)
        }
        _ => (Kind::Reference, None),
    }
}

/// How `ireturn` in `method` drops the bits that its declared type lacks (JVMS 6.5). The JDK's own code has none to drop.
#[inline]
pub fn result_narrowing(method: Method) -> Option<Unary> {
    match (!method.holder().loader().is_boot()).then(|| method.return_type())?? {
        FieldType::Base(narrow) if narrow.kind() == Kind::Int && narrow != BaseType::Int => {
            Some(Unary::conversion(Kind::Int, narrow))
        }
        _ => None,
    }
}
