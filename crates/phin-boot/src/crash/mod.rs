//! The end of a process that cannot go on: a fault in native code or in phin, or a panic.
//!
//! The report is written from a signal handler, perhaps while the C library's allocator is broken or locked, so it
//! allocates nothing. If one part of it faults, the handler comes in again and goes on with the next.

mod report;

use std::ffi::{CString, c_int, c_void};
use std::fmt::Arguments;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::system::{abi, mapped_files};
use phin_runtime::{exit, system};

use self::report::{Cause, Output, PARTS};
use crate::commands;

/// A report that has taken this long is waiting for a lock that the crash has left held.
const MAX_SECONDS: u32 = 10;

/// A signal handler can reach only statics without a lock.
static FILES: OnceLock<Files> = OnceLock::new();
/// The thread that is reporting, or zero.
static REPORTER: AtomicI32 = AtomicI32::new(0);
static NEXT_PART: AtomicUsize = AtomicUsize::new(0);
static OUTPUT: OnceLock<Output> = OnceLock::new();

/// The places for the report, best first, with the flags for creating each.
struct Files(Vec<(CString, c_int)>);

/// From here on, a crash is reported.
pub(crate) fn install_handlers() {
    FILES.get_or_init(Files::chosen);
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // A thread's signal stack overlaps its own, and SIGBUS may return.
        let stack = if signal == libc::SIGSEGV { libc::SA_ONSTACK } else { 0 };
        // SAFETY: Zeroes are a valid `sigaction`, and the handler has the type that the flags say.
        unsafe {
            let mut action = MaybeUninit::<libc::sigaction>::zeroed().assume_init();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART | stack;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
    std::panic::set_hook(Box::new(|panic| crash(&Cause::Other(format_args!("phin {panic}")))));
}

/// Reports a crash that an option has asked for.
pub(crate) fn crash_because(reason: Arguments<'_>) -> ! {
    crash(&Cause::Other(reason))
}

unsafe extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    // A signal that a process has sent has no address.
    // SAFETY: The kernel gives each of these signals one.
    let address = (info.si_code > 0).then(|| unsafe { info.si_addr() } as usize);
    // SAFETY: This is the handler for that access, and the interrupted code gets its `errno` back.
    unsafe {
        let errno = *libc::__errno_location();
        if signal == libc::SIGBUS
            && info.si_code == libc::BUS_ADRERR
            && address.is_some_and(|it| mapped_files::recover(it))
        {
            *libc::__errno_location() = errno;
            return;
        }
    }
    // SAFETY: A handler with SA_SIGINFO gets the interrupted context.
    let instruction = abi::program_counter(unsafe { &*context.cast() });
    crash(&Cause::Signal { signal, address, instruction })
}

extern "C" fn give_up(_: c_int) {
    exit::abort()
}

fn crash(cause: &Cause<'_>) -> ! {
    // SAFETY: None of these has a precondition.
    unsafe {
        let own = libc::gettid();
        while REPORTER.compare_exchange(0, own, SeqCst, SeqCst).is_err_and(|reporter| reporter != own) {
            libc::pause();
        }
        libc::signal(libc::SIGALRM, give_up as *const () as usize);
        libc::alarm(MAX_SECONDS);
    }
    let failure = &vm().options.failure;
    if !failure.is_silent {
        let mut output = *OUTPUT.get_or_init(open_output);
        while let Some(part) = PARTS.get(NEXT_PART.fetch_add(1, SeqCst)) {
            // There is nobody to tell of a failure to write.
            _ = part(&mut output, cause);
        }
        if NEXT_PART.load(SeqCst) == PARTS.len() + 1 {
            // SAFETY: It has no precondition. A command may be a debugger, and take any time.
            unsafe { libc::alarm(0) };
            commands::run("OnError", &failure.on_crash);
        }
    }
    exit::abort()
}

impl Files {
    /// The name is HotSpot's, which build tools and operators' scripts look for.
    fn chosen() -> Self {
        let named = vm().options.failure.report_file.iter().map(|path| (path.as_str(), libc::O_APPEND));
        // Others may write to these folders, so a file or a link that is there already is left alone.
        let usual = ["hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"].map(|path| (path, libc::O_EXCL));
        let expanded = |path| CString::new(system::bytes_of(&phin_tooling::with_process_id(path)).into_vec()).ok();
        Self(named.chain(usual).filter_map(|(path, flags)| Some((expanded(path)?, flags))).collect())
    }
}

fn open_output() -> Output {
    let create = |(path, flags): &'static (CString, c_int)| {
        // SAFETY: The path is a C string.
        let file =
            unsafe { libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CREAT | libc::O_CLOEXEC | flags, 0o644) };
        (file >= 0).then_some((file, path.as_c_str()))
    };
    match vm().options.failure.report_stream {
        Some(Stream::Stdout) => Output { stream: libc::STDOUT_FILENO, file: None },
        Some(Stream::Stderr) => Output { stream: libc::STDERR_FILENO, file: None },
        None => {
            let file = FILES.get().and_then(|files| files.0.iter().find_map(create));
            // Containers often have `-XX:ErrorFile=/dev/stderr`.
            let file = file.filter(|&(file, _)| identity(file) != identity(libc::STDERR_FILENO));
            Output { stream: libc::STDERR_FILENO, file }
        }
    }
}

fn identity(descriptor: c_int) -> Option<(libc::dev_t, libc::ino_t)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: The status is read only if the call has written it.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init())? };
    Some((status.st_dev, status.st_ino))
}
