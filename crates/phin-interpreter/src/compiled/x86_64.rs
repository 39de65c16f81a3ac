//! The stubs between compiled code and Rust. `r15` holds the thread.
//!
//! Each stub starts a frame record, the [`Link`](super::Link) to its caller, and passes its address on. The Rust
//! function answers with a value and the link to return through, which after an exception or a deoptimization belongs
//! to an outer frame.

use std::arch::naked_asm;
use std::mem::offset_of;

use phin_heap::MutatorLayout;

use super::{ForeignFlags, Service, ThreadLayout, bridge, services};
use crate::Thread;

/// Calls `entry` with the arguments in the thread's buffer. `boundary` is given that call's link.
///
/// # Safety
/// The thread is running and has opened a bridge, and the code takes those arguments.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter(thread: *mut Thread, entry: usize, boundary: *mut u64) -> u64 {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "push rbx", "push r12", "push r13", "push r14", "push r15", "push rax",
        "lea rax, [rsp - 16]", "mov [rdx], rax",
        "mov r15, rdi", "mov rax, rsi",
        "mov rsi, [r15 + {arguments}]", "mov rdx, [r15 + {arguments} + 8]", "mov rcx, [r15 + {arguments} + 16]",
        "mov r8, [r15 + {arguments} + 24]", "mov r9, [r15 + {arguments} + 32]",
        "call rax",
        "pop rcx", "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "ret",
        arguments = const ThreadLayout::ARGUMENTS,
    )
}

/// Defines a stub that is called like a method, and calls `function(thread, link, first register)`.
macro_rules! like_a_method {
    ($($name:ident => $function:path),*) => {$(
        #[unsafe(naked)]
        pub(super) unsafe extern "C" fn $name() {
            naked_asm!(
                "push rbp", "mov rbp, rsp",
                "mov [r15 + {arguments}], rsi", "mov [r15 + {arguments} + 8], rdx", "mov [r15 + {arguments} + 16], rcx",
                "mov [r15 + {arguments} + 24], r8", "mov [r15 + {arguments} + 32], r9",
                "mov rdx, rdi", "mov rdi, r15", "mov rsi, rbp", "call {function}",
                "mov rsp, rdx", "pop rbp", "ret",
                arguments = const ThreadLayout::ARGUMENTS,
                function = sym $function,
            )
        }
    )*};
}

like_a_method!(interpreted => bridge::interpret, routine => services::routine, exit => services::exit, throw => services::throw);

/// Takes the place of the return address into a frame whose code has been invalidated.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn invalidated() {
    naked_asm!(
        "lea rdx, [rip + {own}]", "push rdx", "push rbp", "mov rbp, rsp",
        "mov rdx, rax", "mov rdi, r15", "mov rsi, rbp", "call {function}",
        "mov rsp, rdx", "pop rbp", "ret",
        own = sym invalidated,
        function = sym services::returned_to_invalid_code,
    )
}

/// Saves the registers that a C function may change. Compiled code uses only the low 128 bits of a vector register.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn service() {
    naked_asm!(
        "push rbp", "mov rbp, rsp",
        "push rax", "push rcx", "push rdx", "push rsi", "push rdi", "push r8", "push r9", "push r10", "push r11",
        "sub rsp, 264",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movaps [rsp + 16 * \\n], xmm\\n", ".endr",
        "mov r8, rdx", "mov rcx, rsi", "mov rdx, rdi", "mov rdi, r15", "mov rsi, rbp", "call {function}",
        "cmp rdx, rbp", "jne 2f",
        "mov [r15 + {result}], rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movaps xmm\\n, [rsp + 16 * \\n]", ".endr",
        "add rsp, 264",
        "pop r11", "pop r10", "pop r9", "pop r8", "pop rdi", "pop rsi", "pop rdx", "pop rcx", "pop rax",
        "pop rbp", "ret",
        "2:", "mov rsp, rdx", "pop rbp", "ret",
        result = const ThreadLayout::RESULT,
        function = sym services::service,
    )
}

/// Calls a C function. It does what `Thread::leave_compiled_code` does, and follows [`MutatorLayout::AWAY`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn foreign() {
    naked_asm!(
        // The buffer is free for upcalls, so what is needed afterwards goes on the stack.
        "push rbp", "mov rbp, rsp", "push qword ptr [r15 + {errno}]", "push qword ptr [r15 + {flags}]",
        "mov r10, [r15 + {bridge_fp}]", "mov [r10 + {anchor}], rbp", "mov [r15 + {top_fp}], r10",
        "mov r10, [r15 + {bridge_ip}]", "mov [r15 + {top_ip}], r10",
        "mov r11, [r15 + {function}]",
        "test byte ptr [rsp], {critical}", "jnz 2f",
        "cmp byte ptr [r15 + {status}], 0", "jne 6f", "mov byte ptr [r15 + {away}], 1",
        // A variadic function is told that any of the vector registers may hold an argument.
        "2:", "mov eax, 8", "call r11",
        "test byte ptr [rsp], {floating}", "jz 3f", "movq rax, xmm0",
        "3:", "cmp qword ptr [rsp + 8], 0", "jne 7f",
        "4:", "mov rdx, rax", "test byte ptr [rsp], {critical}", "jnz 5f",
        "mov byte ptr [r15 + {away}], 0", "lock add dword ptr [rsp - 64], 0", "cmp byte ptr [r15 + {status}], 0", "jne 8f",
        "5:", "cmp dword ptr [r15 + {pending}], 0", "jne 8f",
        "mov rax, rdx", "leave", "ret",

        "6:", "push rdi", "push rdi", "mov edi, {enter_native}", "call {service}", "pop rdi", "pop rdi", "jmp 2b",
        "7:", "push rax", "push rax", "call {errno_location}@PLT", "mov eax, [rax]",
        "mov r10, [rbp - 8]", "mov [r10], eax", "pop rax", "pop rax", "jmp 4b",
        "8:", "mov rdi, r15", "mov rsi, rbp", "call {returned}", "mov rsp, rdx", "pop rbp", "ret",
        function = const ThreadLayout::FOREIGN[0],
        errno = const ThreadLayout::FOREIGN[1],
        flags = const ThreadLayout::FOREIGN[2],
        critical = const ForeignFlags::CRITICAL,
        floating = const ForeignFlags::FLOATING,
        anchor = const bridge::ANCHOR as usize * size_of::<u64>(),
        bridge_fp = const offset_of!(Thread, bridge.fp),
        bridge_ip = const offset_of!(Thread, bridge.ip),
        top_fp = const offset_of!(Thread, top.fp),
        top_ip = const offset_of!(Thread, top.ip),
        status = const MutatorLayout::STATUS,
        away = const MutatorLayout::AWAY,
        pending = const ThreadLayout::PENDING,
        enter_native = const Service::EnterNative as u8,
        service = sym service,
        errno_location = sym libc::__errno_location,
        returned = sym services::foreign_returned,
    )
}
