//! The contract between machine code and the VM.
//!
//! The thread's address is in the pinned register. A call takes the callee's [`Method`] first, and then its arguments,
//! each as 64 bits: a reference is an address, and a floating-point number is its bits. Those that do not fit in
//! registers are in the thread's buffer, at their own positions. The result comes back in the same form.

use std::mem::offset_of;

use phin_ir::Routine;

use super::x86_64;
use crate::{Method, MethodState, Thread};

/// The arguments that a call passes in registers, after the method.
pub const ARGUMENT_REGISTERS: usize = 5;
/// The most arguments of a call, and the most values with which a loop is entered.
pub const MAX_ARGUMENTS: usize = 256;

/// Offsets in bytes from a [`Thread`], which starts with its mutator.
pub struct ThreadLayout;

impl ThreadLayout {
    /// The buffer for arguments, of eight bytes each.
    pub const ARGUMENTS: i32 = offset_of!(Thread, arguments) as i32;
    /// The result of a [`Service`].
    pub const RESULT: i32 = offset_of!(Thread, scratch) as i32;
    /// The pending exception, as a compressed reference.
    pub const PENDING: i32 = offset_of!(Thread, pending) as i32;
    /// A method that is entered polls if this less the stack pointer is not below the poll word, as signed numbers.
    pub const DEPTH_BASE: i32 = offset_of!(Thread, depth_base) as i32;
    /// The address of the cell that holds the object for the running thread.
    pub const CURRENT_THREAD: i32 = offset_of!(Thread, current_thread_cell) as i32;

    /// For [`Stubs::foreign`]: the function's address, the address for `errno` or zero, and the [`ForeignFlags`].
    pub const FOREIGN: [i32; 3] = [Self::ARGUMENTS, Self::ARGUMENTS + 8, Self::ARGUMENTS + 16];

    /// Where, from a method's address, the address is that calls it.
    pub fn entry_in(method: Method) -> i32 {
        let state = std::ptr::from_ref(method.attachment()) as usize;
        (state - method.address() + offset_of!(MethodState, compiled_entry)) as i32
    }
}

/// The bits that tell [`Stubs::foreign`] what kind of call to make.
pub struct ForeignFlags;

impl ForeignFlags {
    /// The thread stays running.
    pub const CRITICAL: u8 = 1;
    /// The result is a floating-point number.
    pub const FLOATING: u8 = 2;
}

/// The slow part of an operation. It takes up to two values, and leaves its result in the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Service {
    /// Stops for other threads.
    Poll,
    /// Does the same, and throws if the stack is full.
    EntryPoll,
    /// Makes an instance of a shape.
    New,
    /// Makes an array of a shape and a length.
    NewArray,
    /// Takes an object's monitor.
    Lock,
    /// Releases an object's monitor. This and the ones below never stop.
    Unlock,
    /// Whether a shape is that of a subtype of another.
    IsSubtype,
    /// The method that a shape selects for the address of a [`VirtualCall`](crate::VirtualCall), or zero.
    Dispatch,
    /// The method that a shape selects for the address of a method, or zero.
    DispatchMember,
    /// Turns safe on the way into a C function, although another thread is stopping this one.
    EnterNative,
}

/// The addresses by which machine code calls the VM.
pub struct Stubs;

impl Stubs {
    /// Takes a [`Service`] and its values, and preserves all registers.
    pub fn service() -> usize {
        x86_64::service as *const () as usize
    }

    /// Called like a method, with [`routine_number`](Self::routine_number) in the method's place.
    pub fn routine() -> usize {
        x86_64::routine as *const () as usize
    }

    /// What [`routine`](Self::routine) takes.
    pub fn routine_number(routine: Routine) -> u64 {
        routine as u64
    }

    /// Takes nothing, and goes on in the interpreter.
    pub fn exit() -> usize {
        x86_64::exit as *const () as usize
    }

    /// Takes an exception, and throws it from the calling frame's caller.
    pub fn throw() -> usize {
        x86_64::throw as *const () as usize
    }

    /// Called like a C function whose arguments are all in registers, it calls the one that [`ThreadLayout::FOREIGN`]
    /// names. The result comes back as a method's does, and the caller's frame is at a stop meanwhile.
    pub fn foreign() -> usize {
        x86_64::foreign as *const () as usize
    }

    /// A C function from the thread and a leaf function's address to the leaf's result and whether it finished. The
    /// arguments are all in the thread's buffer. They and the result have references compressed.
    pub fn leaf() -> usize {
        super::services::leaf as *const () as usize
    }

    /// A C function from the position of an operator in `Unary::ALL` and a value's bits to the result's bits.
    pub fn unary() -> usize {
        super::services::unary as *const () as usize
    }

    /// The same for `Binary::ALL` and two values.
    pub fn binary() -> usize {
        super::services::binary as *const () as usize
    }

    pub(crate) fn interpreted() -> usize {
        x86_64::interpreted as *const () as usize
    }
}
