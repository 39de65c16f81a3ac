//! The ids of members. Each is the address of the member in its class's first edition, as in JNI.

use phin_classfile::{Bci, Constant, PoolIndex};
use phin_interpreter::Frame;
use phin_runtime::prelude::*;

use super::error::{Error, ensure};
use super::events::Argument;

/// Marks the address of a method in one edition, whose code the newest edition no longer has.
const OBSOLETE: usize = 1;
/// The location of a native method's frame.
const NO_LOCATION: i64 = -1;

/// `jmethodID`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(super) struct MethodId(usize);

/// `jfieldID`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct FieldId(usize);

/// `jvmtiFrameInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Location {
    pub method: MethodId,
    pub index: i64,
}

impl MethodId {
    pub fn of(method: Method) -> Self {
        if !is_obsolete(method) {
            return Self(method.original().address());
        }
        // An agent may use the id at any later time, so this edition and its class stay for good.
        phin_runtime::classes::owner_of(method.edition().arena()).pin();
        Self(method.address() | OBSOLETE)
    }

    /// The method, in the edition whose attributes the id stands for.
    pub fn get(self) -> Result<Method, Error> {
        ensure(self.0 & !OBSOLETE != 0, Error::INVALID_METHODID)?;
        // SAFETY: Only an agent makes one, from an id that it has been given and whose class is still loaded.
        let method = unsafe { Method::from_address(self.0 & !OBSOLETE) };
        Ok(if self.is_obsolete() { method } else { method.current() })
    }

    pub fn is_obsolete(self) -> bool {
        self.0 & OBSOLETE != 0
    }

    pub fn word(self) -> u64 {
        self.0 as u64
    }
}

impl FieldId {
    pub fn of(field: Field) -> Self {
        Self(field.address())
    }

    pub fn get(self) -> Result<Field, Error> {
        // SAFETY: Only an agent makes one, from an id that it has been given and whose class is still loaded.
        ensure(self.0 != 0, Error::INVALID_FIELDID).map(|()| unsafe { Field::from_address(self.0) })
    }

    pub fn word(self) -> u64 {
        self.0 as u64
    }
}

impl Location {
    pub fn of(Frame { method, bci }: Frame) -> Self {
        Self { method: MethodId::of(method), index: if method.is_native() { NO_LOCATION } else { bci.0.into() } }
    }

    /// As an event takes it.
    pub fn arguments(self) -> [Argument; 2] {
        [Argument::Word(self.method.word()), Argument::Word(self.index as u64)]
    }
}

/// Whether a redefinition has given `method` other code. A method whose code has stayed is the same in both editions.
pub(super) fn is_obsolete(method: Method) -> bool {
    let current = method.current();
    let Some((old, new)) = method.code().zip(current.code()).filter(|_| method != current) else { return false };
    let is_same = |(before, after): (phin_classfile::Decoded<'_>, phin_classfile::Decoded<'_>)| {
        let span = |from: Bci, to: Bci| usize::from(from)..usize::from(to);
        (before.opcode, before.next) == (after.opcode, after.next)
            && match before.instruction.pool_index().zip(after.instruction.pool_index()) {
                Some(indices) => is_same_constant([method, current], indices),
                None => old.bytes[span(before.bci, before.next)] == new.bytes[span(after.bci, after.next)],
            }
    };
    old.bytes.len() != new.bytes.len() || !old.instructions().flatten().zip(new.instructions().flatten()).all(is_same)
}

/// A call site or a dynamic constant is taken for the same if its name and type are.
fn is_same_constant(methods: [Method; 2], (one, other): (PoolIndex, PoolIndex)) -> bool {
    use Constant::*;
    let same = |one, other| is_same_constant(methods, (one, other));
    let (Ok(one), Ok(other)) = (methods[0].pool().get(one), methods[1].pool().get(other)) else { return false };
    match (one, other) {
        (Class(a), Class(b))
        | (String(a), String(b))
        | (MethodType(a), MethodType(b))
        | (MethodHandle { reference: a, .. }, MethodHandle { reference: b, .. })
        | (Dynamic { name_and_type: a, .. }, Dynamic { name_and_type: b, .. })
        | (InvokeDynamic { name_and_type: a, .. }, InvokeDynamic { name_and_type: b, .. }) => same(a, b),
        (Member { class: a, name_and_type: c, .. }, Member { class: b, name_and_type: d, .. })
        | (NameAndType { name: a, descriptor: c }, NameAndType { name: b, descriptor: d }) => same(a, b) && same(c, d),
        _ => one == other,
    }
}
