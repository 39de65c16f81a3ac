//! Shared libraries, through the system's dynamic linker.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::NonNull;
use std::sync::OnceLock;

use phin_runtime::prelude::*;

#[derive(Default)]
struct Libjava(OnceLock<Library>);

/// A handle from `dlopen`, which the class library keeps and closes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: The dynamic linker's functions may be called on any thread.
unsafe impl Send for Library {}
// SAFETY: A handle has no state of its own to share.
unsafe impl Sync for Library {}

impl Library {
    /// Fails with the dynamic linker's message. The library's initializers run, so the caller is not a running mutator.
    pub fn open(path: &CStr) -> Result<Self, String> {
        let mut outcome = Self::open_alone(path);
        // Under `java`, a library finds those of the JDK that it needs through the search path of the executable. Here
        // it finds them because they are loaded already.
        while let Some(needed) = outcome.as_ref().err().and_then(|problem| bundled_culprit(problem))
            && Self::open_alone(&needed).is_ok()
        {
            let earlier = std::mem::replace(&mut outcome, Self::open_alone(path));
            if earlier.err().as_ref() == outcome.as_ref().err() {
                break;
            }
        }
        outcome
    }

    fn open_alone(path: &CStr) -> Result<Self, String> {
        // SAFETY: Running a library's code is what the program asked for. After a failure there is a message.
        unsafe {
            let handle = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY));
            phin_runtime::system::abi::FloatMode::JAVA.install();
            handle.map(Self).ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        }
    }

    /// Opens the JDK's `lib{name}.so`.
    pub fn open_bundled(name: &str) -> Result<Self, String> {
        let path = vm().options.jdk.native_library_dir().join(format!("lib{name}.so"));
        Self::open(&CString::new(path.into_os_string().into_vec()).map_err(|error| error.to_string())?)
    }

    pub(crate) fn core() -> Self {
        *vm().state::<Libjava>().0.get().expect("it is opened before any Java code runs")
    }

    /// The address of a symbol.
    pub fn find(self, symbol: &[u8]) -> Option<usize> {
        let symbol = CString::new(symbol).ok()?;
        // SAFETY: The handle is open.
        Some(unsafe { libc::dlsym(self.0.as_ptr(), symbol.as_ptr()) } as usize).filter(|&address| address != 0)
    }

    /// Gives up this handle.
    ///
    /// # Safety
    /// Nothing of the library is used again.
    pub unsafe fn close(self) {
        // SAFETY: The handle is open, and nothing of the library is in use.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// The JDK's library that a message of the dynamic linker starts with the name of, if there is one.
fn bundled_culprit(problem: &str) -> Option<CString> {
    let name = problem.split_once(": ").map(|(name, _)| name).filter(|name| !name.contains('/'))?;
    let path = Some(vm().options.jdk.native_library_dir().join(name)).filter(|path| path.is_file())?;
    CString::new(path.into_os_string().into_vec()).ok()
}

/// Opens the JDK's own libraries, before any Java code runs. They need `libjvm.so`, which is this executable's name.
pub fn open_core_libraries(env: &mut Env) -> Result<(), String> {
    env.blocking(|| Library::open_bundled("java")).map(|library| _ = vm().state::<Libjava>().0.set(library))
}
