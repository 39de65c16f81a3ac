//! What is particular to x86-64: the System V calling convention, for calls whose signature is known only at run time
//! and for C variadics; the floating-point mode; and the registers that a signal handler gets.

mod registers;

use std::arch::asm;

use smallvec::SmallVec;

pub use self::registers::{Callback, Registers, ThunkData, thunk_code};

const INTEGER_REGISTERS: usize = 6;
/// Where the floating-point registers start in a `va_list`'s save area, and where they end.
const SAVED_FLOATS: std::ops::Range<u32> = 48..176;

/// How a thread's processor rounds, whether it traps, and whether it takes the smallest numbers for zero. A library
/// built with `-ffast-math` changes that as it loads, and Java's arithmetic allows only one mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatMode(u32);

impl FloatMode {
    /// IEEE 754's default.
    pub const JAVA: Self = Self(0x1F80);
    /// The bits of MXCSR that only record what has happened.
    const STATUS_BITS: u32 = 0x3F;

    /// Puts the calling thread in this mode, and returns the one that it was in.
    #[inline]
    pub fn install(self) -> Self {
        let mut register = 0_u32;
        // SAFETY: It writes four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut register, options(nostack, preserves_flags)) };
        let before = Self(register & !Self::STATUS_BITS);
        if before != self {
            // SAFETY: The value is the default or one that the register has had. Rust code needs the default, and the
            // other modes are only given back to the library that chose them.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack, readonly)) };
        }
        before
    }
}

/// The address of the instruction at which a signal has interrupted a thread.
pub fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

/// The arguments of a call, each where the convention puts it.
#[derive(Default)]
pub struct Call {
    registers: Registers,
    integer_count: usize,
    float_count: usize,
    stack: SmallVec<[u64; 8]>,
}

/// Both registers in which a function may have left its result.
pub struct Returned {
    /// An integer or a pointer.
    pub integer: u64,
    /// A `double`, or a `float` in the low bits.
    pub float: f64,
}

impl Call {
    /// Adds an integer or a pointer. A narrow integer must have been extended to 32 bits.
    #[inline]
    pub fn push_integer(&mut self, bits: u64) {
        match self.registers.words[..INTEGER_REGISTERS].get_mut(self.integer_count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.integer_count += 1;
    }

    /// Adds the bits of a `float` or a `double`.
    #[inline]
    pub fn push_float(&mut self, bits: u64) {
        match self.registers.words[Registers::FIRST_VECTOR..].get_mut(self.float_count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.float_count += 1;
    }

    /// # Safety
    /// `function` is the address of a C function that takes these arguments.
    #[inline]
    pub unsafe fn run(&mut self, function: usize) -> Returned {
        // SAFETY: The registers and the stack get what the function takes.
        unsafe { self.registers.call(function, &self.stack) };
        let words = &self.registers.words;
        Returned { integer: words[Registers::RESULT], float: f64::from_bits(words[Registers::FIRST_VECTOR]) }
    }
}

/// A position among a function's variable arguments.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaCursor {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

/// A `va_list` as a parameter. Only C code and [`variadic!`] make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct VaList(*mut VaCursor);

impl VaList {
    /// What `va_copy` makes.
    pub fn cursor(self) -> VaCursor {
        // SAFETY: The caller of the function that got the list has started it.
        unsafe { *self.0 }
    }
}

impl VaCursor {
    /// The bits of the next argument, which is a `double` if `is_float`, and otherwise an integer or a pointer.
    ///
    /// # Safety
    /// There is such an argument.
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, end, step) = match is_float {
            true => (&mut self.float_offset, SAVED_FLOATS.end, 16),
            false => (&mut self.integer_offset, SAVED_FLOATS.start, 8),
        };
        let place = if *offset < end {
            self.registers.wrapping_add(std::mem::replace(offset, *offset + step) as usize).cast()
        } else {
            let following = self.stack.wrapping_add(1);
            std::mem::replace(&mut self.stack, following)
        };
        // SAFETY: The argument is there, in the save area or on the stack.
        unsafe { *place }
    }
}

/// The body of a naked function that takes that many integers or pointers and then `...`. It passes them to `target`,
/// followed by a [`VaList`] of the rest. Stable Rust cannot define such a function itself.
#[macro_export]
macro_rules! variadic {
    (2, $target:path) => { $crate::variadic!(2, "rdx", $target) };
    (3, $target:path) => { $crate::variadic!(3, "rcx", $target) };
    (4, $target:path) => { $crate::variadic!(4, "r8", $target) };
    ($fixed:literal, $list:literal, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            // The save area, then the list.
            "sub rsp, 200",
            ".cfi_def_cfa_offset 208",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 48 + 16 * \\index], xmm\\index",
            ".endr",
            "mov dword ptr [rsp + 176], {integer_offset}",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rsp + 208]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            concat!("lea ", $list, ", [rsp + 176]"),
            "call {target}",
            "add rsp, 200",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            integer_offset = const $fixed * 8,
            target = sym $target,
        )
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    extern "C" fn weigh_alternating(pairs: u64, _: u64, list: VaList) -> f64 {
        let mut cursor = list.cursor();
        // SAFETY: The test passes that many pairs.
        let mut pair = || unsafe { cursor.next(false) as f64 * f64::from_bits(cursor.next(true)) };
        (0..pairs).map(|_| pair()).sum()
    }

    #[unsafe(naked)]
    unsafe extern "C" fn weigh() {
        variadic!(2, weigh_alternating)
    }

    #[test]
    fn arguments_arrive_in_order_through_registers_and_stack() {
        for pairs in 0..20 {
            let mut call = Call::default();
            [pairs, 0].into_iter().for_each(|fixed| call.push_integer(fixed));
            for number in 1..=pairs {
                call.push_integer(number);
                call.push_float((number as f64).to_bits());
            }
            // SAFETY: The function takes what was pushed.
            let returned = unsafe { call.run(weigh as *const () as usize) };
            assert_eq!(returned.float, (pairs * (pairs + 1) * (2 * pairs + 1) / 6) as f64);
        }
    }
}
