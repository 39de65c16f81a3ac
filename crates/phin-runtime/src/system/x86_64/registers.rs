//! Calls whose every register is chosen at run time, in both directions.

use std::arch::naked_asm;

/// The numbers of the integer registers that carry arguments or results, in the order of [`Registers::words`].
const INTEGERS: [u32; 7] = [7, 6, 2, 1, 8, 9, 0];

/// The registers that carry arguments and results. Of a vector register, the convention uses only the low half.
#[derive(Default)]
#[repr(C)]
pub struct Registers {
    /// `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9` and `rax`, then `xmm0` to `xmm7`.
    pub words: [u64; 15],
}

impl Registers {
    /// The position of `rax`.
    pub const RESULT: usize = INTEGERS.len() - 1;
    /// The position of `xmm0`.
    pub const FIRST_VECTOR: usize = INTEGERS.len();

    /// The position in [`words`](Self::words) of the integer register with that number in the instruction encoding.
    pub fn integer(number: u32) -> Option<usize> {
        INTEGERS.iter().position(|&known| known == number)
    }

    /// The same for a vector register.
    pub fn vector(number: u32) -> Option<usize> {
        (number < 8).then_some(Self::FIRST_VECTOR + number as usize)
    }

    /// Calls `function` with these registers and with `stack` above its return address, and takes in its results.
    ///
    /// # Safety
    /// `function` is the address of a C function that takes these arguments.
    #[inline]
    pub unsafe fn call(&mut self, function: usize, stack: &[u64]) {
        // SAFETY: The function takes these arguments, and the slice has that many words.
        unsafe { call_out(self, function, stack.as_ptr(), stack.len()) }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn call_out(registers: &mut Registers, function: usize, stack: *const u64, count: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "mov r10, rdi",
        "mov r11, rsi",
        // The stack is aligned to 16 bytes at a call, and has one word on it so far.
        "test cl, 1",
        "jnz 2f",
        "push rax",
        "jmp 3f",
        "2: push qword ptr [rdx + 8 * rcx - 8]",
        "dec rcx",
        "3: test rcx, rcx",
        "jnz 2b",
        "mov rdi, [r10 + 0]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        "mov rax, [r10 + 48]",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\index, qword ptr [r10 + 56 + 8 * \\index]",
        ".endr",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10 + 16], rdx",
        "mov [r10 + 48], rax",
        "movq qword ptr [r10 + 56], xmm0",
        "movq qword ptr [r10 + 64], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// What a [thunk](thunk_code) leads to. It gets the caller's registers, in which it leaves its results, the arguments on
/// the caller's stack, and the thunk's context.
pub type Callback = unsafe extern "C" fn(registers: &mut Registers, stack: *const u64, context: usize);

/// The data of a thunk, which is as long as its code.
#[repr(C, align(32))]
pub struct ThunkData {
    entry: unsafe extern "C" fn(),
    callback: Callback,
    /// What the callback is given.
    pub context: usize,
}

impl ThunkData {
    /// Makes a thunk call `callback` with `context`.
    pub fn new(callback: Callback, context: usize) -> Self {
        Self { entry: call_in, callback, context }
    }
}

/// The code of a C function that acts on the [`ThunkData`] that is `distance` bytes after its own start.
pub fn thunk_code(distance: u32) -> [u8; size_of::<ThunkData>()] {
    const TRAP: u8 = 0xCC;
    let [a, b, c, d] = (distance - 7).to_le_bytes();
    let (lea_r10, jump_through_r10) = ([0x4C, 0x8D, 0x15, a, b, c, d], [0x41, 0xFF, 0x22]);
    let mut bytes = lea_r10.into_iter().chain(jump_through_r10);
    std::array::from_fn(|_| bytes.next().unwrap_or(TRAP))
}

/// A thunk jumps here, with the address of its data in `r10`.
#[unsafe(naked)]
unsafe extern "C" fn call_in() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 120",
        ".cfi_def_cfa_offset 128",
        "mov [rsp + 0], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + 56 + 8 * \\index], xmm\\index",
        ".endr",
        "mov rdi, rsp",
        "lea rsi, [rsp + 128]",
        "mov rdx, [r10 + {context}]",
        "call qword ptr [r10 + {callback}]",
        "mov rdx, [rsp + 16]",
        "mov rax, [rsp + 48]",
        "movq xmm0, qword ptr [rsp + 56]",
        "movq xmm1, qword ptr [rsp + 64]",
        "add rsp, 120",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        context = const std::mem::offset_of!(ThunkData, context),
        callback = const std::mem::offset_of!(ThunkData, callback),
    )
}
