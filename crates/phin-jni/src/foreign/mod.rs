//! The calls of the foreign function API, from JDK 21 on.
//!
//! The class library applies the calling convention. It takes structs apart, and tells the VM where each primitive value
//! goes. The VM keeps that as a plan, and follows it at each call, unless the plan is so simple that compiled code
//! makes the call itself.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `downcall` | Java calls a C function |
//! | `upcall` | C calls a method handle |
//! | `thunks` | The addresses that C is given for that |

mod downcall;
mod thunks;
mod upcall;

use phin_classfile::BaseType;
use phin_runtime::exceptions::INTERNAL_ERROR;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::Registers;

pub(crate) use self::downcall::downcall;
pub use self::downcall::{compiled_downcall, free_downcall, new_downcall};
pub use self::upcall::{free_upcall, new_upcall};

/// Where a value is during a call.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// A position among the [`Registers`].
    Integer(u8),
    /// The same.
    Vector(u8),
    /// This many words above the return address.
    Stack(u16),
    /// The value is the function's address.
    Function,
    /// It is the address of the memory for a result that takes two registers.
    ResultBuffer,
    /// It is the address at which `errno` is wanted.
    CapturedState,
}

impl Storage {
    /// Reads a `VMStorage`.
    fn of(env: &mut Env, storage: Local) -> JavaResult<Self> {
        let position: u32 = env.get(storage, &jdk::storage::POSITION);
        let place = match env.get::<u8>(storage, &jdk::storage::KIND) {
            0 => Registers::integer(position).map(|at| Self::Integer(at as u8)),
            1 => Registers::vector(position).map(|at| Self::Vector(at as u8)),
            3 => u16::try_from(position / 8).ok().filter(|_| position.is_multiple_of(8)).map(Self::Stack),
            4 => [Self::Function, Self::ResultBuffer, Self::CapturedState].get(position as usize).copied(),
            _ => None,
        };
        place
            .map_or_else(|| env.throw_new(INTERNAL_ERROR, "a foreign call uses a register that phin does not know"), Ok)
    }

    /// Reads a `VMStorage[]`, which has null for the offset that follows an array.
    fn all_of(env: &mut Env, storages: Local) -> JavaResult<Vec<Option<Self>>> {
        env.elements(storages).into_iter().map(|it| it.map(|storage| Self::of(env, storage)).transpose()).collect()
    }
}

/// The registers of a result.
struct Results(Box<[(usize, usize)]>);

impl Results {
    /// Each register's position, and its offset in the buffer through which a result in two registers passes.
    fn of(env: &mut Env, storages: Local) -> JavaResult<Self> {
        let (mut all, mut offset) = (Vec::new(), 0);
        for place in Storage::all_of(env, storages)? {
            let (position, bytes) = match place {
                Some(Storage::Integer(position)) => (position, 8),
                Some(Storage::Vector(position)) => (position, 16),
                _ => return env.throw_new(INTERNAL_ERROR, "the result of a foreign call is not in a register"),
            };
            all.push((position.into(), offset));
            offset += bytes;
        }
        Ok(Self(all.into()))
    }
}

/// The parameter types of a `MethodType`, where `None` is a reference, and its result's, where `None` is `void`.
fn types_of(env: &Env, method_type: Local) -> (Vec<Option<BaseType>>, Option<BaseType>) {
    let base_type = |mirror: Option<Local>| env.mirrored(mirror?).base_type();
    let parameters = env.get_ref(method_type, &jdk::method_type::PARAMETER_TYPES).map(|it| env.elements(it));
    let result = base_type(env.get_ref(method_type, &jdk::method_type::RETURN_TYPE));
    (parameters.into_iter().flatten().map(base_type).collect(), result)
}
