//! The one virtual machine of this process.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use phin_classpath::BootClassPath;
use phin_heap::Heap;
use phin_interpreter::{Machine, Running};
use phin_loader::Registry;

use crate::Options;
use crate::strings::InternTable;
use crate::threads::Threads;

static VM: OnceLock<Vm> = OnceLock::new();

pub(crate) struct Vm {
    pub options: Options,
    pub started: Instant,
    pub boot_path: BootClassPath,
    pub heap: Arc<Heap>,
    pub registry: Registry<Running>,
    pub machine: Machine,
    pub strings: InternTable,
    pub threads: Threads,
    pub blocked_threads: crate::continuations::BlockedThreads,
}

#[inline]
pub(crate) fn vm() -> &'static Vm {
    VM.get().expect("nothing runs before the VM is made")
}

impl Vm {
    /// Makes this the process's VM, unless it has one.
    pub fn install(self) -> Option<&'static Self> {
        VM.set(self).ok().map(|()| vm())
    }

    /// The feature release of the class library: 8, 17, 25.
    #[inline]
    pub fn release(&self) -> u32 {
        self.options.jdk.feature()
    }
}
