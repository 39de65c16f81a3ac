//! A position in running code, and unchecked access to its operands and registers.
//!
//! Handlers are written as safe code on top of [`Cursor`] and [`Object`]. That rests on one invariant: a cursor is only
//! ever at an instruction that lowering made from verified bytecode, with that code's frame, and each handler reads
//! only the operands that were encoded for it. So registers are in range and hold values of the types that are read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use phin_heap::{Local, Mutator, OwnerCell, Primitive, Ref, Shape};

use super::Handler;
use crate::code::{Code, Word};
use crate::types::TypeInfo;
use crate::{Method, Thread};

/// The slots before a frame's registers: the entry of its code, then the address to return to.
pub(crate) const FRAME_HEADER: usize = 2;

/// Where an instruction's operands are, in bytes from its start.
pub(super) const A: isize = 8;
pub(super) const B: isize = 10;
pub(super) const C: isize = 12;
pub(super) const WIDE: isize = 16;
/// Where the last fields of a call are, in bytes from the instruction after it.
const RESULT_REGISTER: isize = -4;
const CALLEE_DISTANCE: isize = -2;

/// An instruction and its frame. It is passed in two machine registers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Cursor {
    pub ip: *const Word,
    pub fp: *mut u64,
}

impl Cursor {
    /// Where a thread is when it has no Java frames.
    pub const NOWHERE: Self = Self { ip: std::ptr::null(), fp: std::ptr::null_mut() };

    /// The operand at a byte offset from the instruction's start, or behind it.
    #[inline(always)]
    pub fn operand<T: Primitive>(self, offset: isize) -> T {
        // SAFETY: The module's invariant. Linking writes only the bytes that no installed handler reads.
        unsafe { self.ip.byte_offset(offset).cast::<T>().read() }
    }

    #[inline(always)]
    pub fn a(self) -> u16 {
        self.operand(A)
    }

    #[inline(always)]
    pub fn b(self) -> u16 {
        self.operand(B)
    }

    #[inline(always)]
    pub fn c(self) -> u32 {
        self.operand(C)
    }

    #[inline(always)]
    pub fn wide(self) -> u64 {
        self.operand(WIDE)
    }

    /// The method in the wide operand.
    #[inline(always)]
    pub fn method(self) -> Method {
        // SAFETY: The module's invariant, and code keeps alive the classes that it names.
        unsafe { Method::from_address(self.wide() as usize) }
    }

    /// What the cell holds whose address is the operand at `offset`.
    #[inline(always)]
    pub fn cell(self, offset: isize) -> u64 {
        // SAFETY: As for `method`.
        unsafe { OwnerCell::from_ptr(self.operand::<u64>(offset) as *const u32) }.get().0.into()
    }

    /// The shape in `c`.
    #[inline(always)]
    pub fn shape(self) -> Shape {
        // SAFETY: As for `method`.
        unsafe { Shape::from_id(self.c()) }
    }

    #[inline(always)]
    pub fn word<'a>(self, index: usize) -> &'a Word {
        // SAFETY: The module's invariant.
        unsafe { &*self.ip.add(index) }
    }

    /// The count at a byte offset from the instruction's start.
    #[inline(always)]
    pub fn counter<'a>(self, offset: usize) -> &'a AtomicU32 {
        // SAFETY: The module's invariant, and a count is never accessed with another size.
        unsafe { &*self.ip.byte_add(offset).cast() }
    }

    /// Gives the instruction those bytes of an operand word that are not zero. Another thread may be running the
    /// instruction, with a handler that reads only the other bytes.
    ///
    /// # Safety
    /// No other thread is in this function for the same instruction.
    pub unsafe fn add_operands(self, offset: isize, bits: u64) {
        for (index, byte) in (offset..).zip(bits.to_ne_bytes()) {
            if byte != 0 && self.operand::<u8>(index) != byte {
                // SAFETY: The byte is in the instruction, whose words allow mutation, and nothing reads it yet.
                unsafe { self.ip.byte_offset(index).cast::<u8>().cast_mut().write(byte) };
            }
        }
    }

    #[inline(always)]
    pub fn handler(self) -> Handler {
        // SAFETY: An instruction's first word is a handler.
        unsafe { std::mem::transmute::<usize, Handler>(self.word(0).load(Acquire) as usize) }
    }

    /// Makes every thread that comes here later run `handler`, which sees the operands stored before this.
    pub fn patch(self, handler: Handler) {
        self.word(0).store(handler as usize as u64, Release);
    }

    #[inline(always)]
    pub fn skip(self, words: usize) -> Self {
        Self { ip: self.ip.wrapping_add(words), ..self }
    }

    #[inline(always)]
    pub fn jump(self, bytes: i32) -> Self {
        Self { ip: self.ip.wrapping_byte_offset(bytes as isize), ..self }
    }

    #[inline(always)]
    pub fn get(self, register: impl Into<u32>) -> u64 {
        // SAFETY: The module's invariant.
        unsafe { *self.fp.add(register.into() as usize) }
    }

    #[inline(always)]
    pub fn set(self, register: impl Into<u32>, bits: u64) {
        // SAFETY: The module's invariant. A callee's registers are within the slack beyond the stack's limit.
        unsafe { *self.fp.add(register.into() as usize) = bits }
    }

    /// Fills in the header of a new frame, which starts at its code's entry.
    #[inline(always)]
    pub fn open_frame(self, return_to: *const Word) {
        // SAFETY: A frame starts at least a header's length into the stack.
        unsafe { self.fp.sub(FRAME_HEADER).cast::<[*const Word; 2]>().write([self.ip, return_to]) }
    }

    /// Makes the frame run other code for the same method, or a method with the same arguments.
    #[inline(always)]
    pub fn switch_code(self, entry: *const Word) -> Self {
        let entered = Self { ip: entry, ..self };
        entered.open_frame(self.header()[1]);
        entered
    }

    #[inline(always)]
    pub fn header(self) -> [*const Word; 2] {
        // SAFETY: Every frame has one.
        unsafe { self.fp.sub(FRAME_HEADER).cast::<[*const Word; 2]>().read() }
    }

    pub fn code<'a>(self) -> &'a Code {
        // SAFETY: A frame keeps its class loaded, and nobody looks at a frame before its method is translated.
        unsafe { Code::with_entry(self.header()[0]) }
    }

    /// Just after the call that made this frame.
    #[inline(always)]
    pub fn caller(self) -> Self {
        let after_call = Self { ip: self.header()[1], ..self };
        Self { fp: self.fp.wrapping_sub(after_call.callee_distance()), ..after_call }
    }

    /// The same instruction in another frame.
    pub fn in_frame(self, fp: *mut u64) -> Self {
        Self { fp, ..self }
    }

    /// From just after a call: a position within that call.
    #[inline(always)]
    pub fn in_call(self) -> Self {
        Self { ip: self.ip.wrapping_sub(1), ..self }
    }

    /// From just after a call: the slots from this frame to the callee's.
    #[inline(always)]
    pub fn callee_distance(self) -> usize {
        self.operand::<u16>(CALLEE_DISTANCE).into()
    }

    /// From just after a call: the register for its result.
    #[inline(always)]
    pub fn result_register(self) -> u16 {
        self.operand(RESULT_REGISTER)
    }
}

/// A reference that a handler has just read, and that is not null. It is not kept across a safepoint.
#[derive(Clone, Copy)]
pub(crate) struct Object(Ref);

/// A value as a field or an array element holds it.
pub(crate) trait Stored: Primitive {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! stored {
    ($($narrow:ty => $wide:ty),*) => {$(
        impl Stored for $narrow {
            #[inline(always)]
            fn to_bits(self) -> u64 {
                self as $wide as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

stored!(i8 => u32, i16 => u32, u16 => u32, u32 => u32, u64 => u64);

impl Object {
    #[inline(always)]
    pub fn new(bits: u64) -> Option<Self> {
        (bits as u32 != 0).then_some(Self(Ref(bits as u32)))
    }

    /// For a reference that an earlier step has shown not to be null.
    #[inline(always)]
    pub fn known(bits: u64) -> Self {
        Self(Ref(bits as u32))
    }

    #[inline(always)]
    pub fn raw(self) -> Ref {
        self.0
    }

    #[inline(always)]
    pub fn shape_id(self) -> u32 {
        // SAFETY: The reference is current.
        unsafe { self.0.shape_id() }
    }

    #[inline(always)]
    pub fn type_info<'a>(self) -> &'a TypeInfo {
        TypeInfo::with_id(self.shape_id())
    }

    #[inline(always)]
    pub fn length(self) -> u32 {
        // SAFETY: The reference is current, and verified code asks only an array.
        unsafe { self.0.length() }
    }

    /// A field or an element. A reference reads as a `u32`.
    #[inline(always)]
    pub fn read<T: Stored>(self, offset: usize) -> u64 {
        // SAFETY: The reference is current, and the offset was resolved for its class or checked against its length.
        unsafe { self.0.get_volatile::<T>(offset) }.to_bits()
    }

    #[inline(always)]
    pub fn write<T: Stored, const VOLATILE: bool>(self, offset: usize, bits: u64) {
        // SAFETY: As for `read`.
        unsafe {
            if VOLATILE {
                self.0.set_volatile(offset, T::from_bits(bits))
            } else {
                self.0.set(offset, T::from_bits(bits))
            }
        }
    }

    #[inline(always)]
    pub fn write_reference<const VOLATILE: bool>(self, offset: usize, bits: u64, mutator: &Mutator) {
        let value = Ref(bits as u32);
        // SAFETY: As for `read`, and the value comes from a register that holds a reference.
        unsafe {
            if VOLATILE {
                self.0.set_ref_volatile(offset, value, mutator)
            } else {
                self.0.set_ref(offset, value, mutator)
            }
        }
    }

    pub fn local(self, thread: &Thread) -> Local {
        // SAFETY: The reference is current.
        unsafe { thread.local_from_raw(self.0) }.expect("an object is not null")
    }
}
