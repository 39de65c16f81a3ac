//! The words of a crash report. Nothing here allocates.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt::{self, Arguments, Display, Formatter, Write};
use std::mem::MaybeUninit;

use phin_interpreter::Frame;
use phin_runtime::backtrace::line_number;
use phin_runtime::prelude::*;
use phin_runtime::system::signals;

/// Enough to see the way in, and short of a whole runaway recursion.
const MAX_FRAMES: usize = 64;

/// Why the process ends.
pub(super) enum Cause<'a> {
    Signal {
        signal: c_int,
        /// What was accessed, unless the signal was sent.
        address: Option<usize>,
        instruction: usize,
    },
    Other(Arguments<'a>),
}

/// Where the report goes.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub stream: c_int,
    pub file: Option<(c_int, &'static CStr)>,
}

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for descriptor in self.file.map(|(file, _)| file).into_iter().chain([self.stream]) {
            // SAFETY: The text is there to be read. What a closed or full stream does not take is lost.
            unsafe { libc::write(descriptor, text.as_ptr().cast(), text.len()) };
        }
        Ok(())
    }
}

type Part = fn(&mut Output, &Cause<'_>) -> fmt::Result;

/// The parts of the report, with the ones that are surest to succeed first.
pub(super) const PARTS: [Part; 4] = [heading, java_frames, native_frames, closing];

fn heading(out: &mut Output, cause: &Cause<'_>) -> fmt::Result {
    writeln!(out, "#\n# A fatal error has been detected by the Java Runtime Environment:\n#")?;
    match *cause {
        Cause::Signal { signal, address, instruction } => {
            write!(out, "#  SIG{}", signals::name(signal).unwrap_or_default())?;
            if let Some(address) = address.filter(|_| matches!(signal, libc::SIGSEGV | libc::SIGBUS)) {
                write!(out, " on access to {address:#x}")?;
            }
            writeln!(out, "\n#  in {}", CodeAddress(instruction))?;
        }
        Cause::Other(reason) => writeln!(out, "#  {reason}")?,
    }
    let mut name = [0 as c_char; 16];
    // SAFETY: The kernel writes at most sixteen bytes, with a terminator.
    let (name, thread) = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        (Text(CStr::from_ptr(name.as_ptr()).to_bytes()), libc::gettid())
    };
    let jdk = &vm().options.jdk;
    writeln!(out, "#\n# Process {}, thread \"{name}\" ({thread})", std::process::id())?;
    writeln!(out, "# phin {} on JDK {} in {}\n#", env!("CARGO_PKG_VERSION"), jdk.version(), jdk.home().display())
}

fn java_frames(out: &mut Output, cause: &Cause<'_>) -> fmt::Result {
    // SAFETY: It is this thread's. It may be half way through a change, and then this part of the report faults.
    let Some(env) = (unsafe { Env::current().as_ref() }) else { return Ok(()) };
    if let Cause::Signal { instruction, .. } = *cause
        && env.is_running()
        && env.may_be_in_compiled_code()
    {
        writeln!(out, "\nThe thread was in compiled Java code, whose frames are not recorded. -Xint shows them.")?;
        // SAFETY: This thread has faulted there, and the process ends.
        let Some(code) = (unsafe { env.machine().faulted_code(instruction) }) else { return Ok(()) };
        return writeln!(out, "\tat {}+{:#x}", MethodName(code.request.method), instruction - code.entry());
    }
    let is_stale = env.is_running() && matches!(cause, Cause::Signal { .. });
    writeln!(out, "\nJava frames{}:", if is_stale { ", as the thread last recorded them" } else { "" })?;
    for frame @ Frame { method, .. } in env.frames().take(MAX_FRAMES) {
        write!(out, "\tat {}", MethodName(method))?;
        match (method.holder().file().and_then(|file| file.source_file()), line_number(frame)) {
            _ if method.is_native() => writeln!(out, "(Native Method)")?,
            (Some(file), line @ 0..) => writeln!(out, "({}:{line})", Text(file.as_bytes()))?,
            _ => writeln!(out, "(Unknown Source)")?,
        }
    }
    Ok(())
}

fn native_frames(out: &mut Output, cause: &Cause<'_>) -> fmt::Result {
    // The C library's `backtrace` allocates the first time that it is called. This is what it is built on.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: unsafe extern "C" fn(*mut c_void, *mut Walk) -> c_int, walk: *mut Walk) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
    }

    #[repr(C)]
    struct Walk {
        addresses: [usize; MAX_FRAMES],
        count: usize,
    }

    unsafe extern "C" fn visit(context: *mut c_void, walk: *mut Walk) -> c_int {
        // SAFETY: The unwinder passes its own context, and the walk that it was given.
        let (address, walk) = unsafe { (_Unwind_GetIP(context), &mut *walk) };
        walk.addresses[walk.count] = address;
        walk.count += 1;
        (walk.count == MAX_FRAMES).into()
    }

    let mut walk = Walk { addresses: [0; MAX_FRAMES], count: 0 };
    // SAFETY: The walk outlives the call, and stops it when it is full.
    unsafe { _Unwind_Backtrace(visit, &raw mut walk) };
    let found = &walk.addresses[..walk.count];
    // The frames before the one that has faulted are the report's own.
    let is_culprit = |&address: &usize| matches!(*cause, Cause::Signal { instruction, .. } if instruction == address);
    let first = found.iter().position(is_culprit).unwrap_or(0);
    writeln!(out, "\nNative frames:")?;
    for address in found[first..].iter().filter(|&&address| address != 0) {
        // A caller's address is the one after its call, which may be past the end of the function.
        writeln!(out, "\t{}", CodeAddress(address - usize::from(!is_culprit(address))))?;
    }
    Ok(())
}

fn closing(out: &mut Output, _: &Cause<'_>) -> fmt::Result {
    out.file.map_or(Ok(()), |(_, path)| writeln!(out, "\n# This report is in {}", Text(path.to_bytes())))
}

/// An address in code, by its library and by the symbol that it is in, if that is exported.
struct CodeAddress(usize);

impl Display for CodeAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: The answer is read only if there is one. Its names are null, or C strings that stay.
        unsafe {
            if libc::dladdr(self.0 as *const c_void, info.as_mut_ptr()) == 0 {
                return write!(f, "{:#x}, which is in no library", self.0);
            }
            let libc::Dl_info { dli_fname, dli_fbase, dli_sname, dli_saddr } = info.assume_init();
            write!(f, "{}+{:#x}", Text(CStr::from_ptr(dli_fname).to_bytes()), self.0 - dli_fbase as usize)?;
            if !dli_sname.is_null() {
                write!(f, " ({}+{:#x})", Text(CStr::from_ptr(dli_sname).to_bytes()), self.0 - dli_saddr as usize)?;
            }
        }
        Ok(())
    }
}

struct MethodName(Method);

impl Display for MethodName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for part in self.0.holder().name().as_bytes().split(|&byte| byte == b'/') {
            write!(f, "{}.", Text(part))?;
        }
        Text(self.0.name().as_bytes()).fmt(f)
    }
}

/// A name of any origin, with nothing in it that a terminal would obey.
struct Text<'a>(&'a [u8]);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match str::from_utf8(self.0) {
            Ok(text) if !text.contains(char::is_control) => f.write_str(text),
            _ => self.0.escape_ascii().fmt(f),
        }
    }
}
