//! The one virtual machine of this process.

use std::any::{Any, TypeId};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use phin_classpath::BootClassPath;
use phin_heap::Heap;
use phin_interpreter::{Machine, Running};
use phin_loader::Registry;

use crate::threads::Threads;
use crate::{Listener, Options};

/// More than the modules that keep any.
const MAX_STATES: usize = 64;

static VM: OnceLock<Vm> = OnceLock::new();

/// All the state that threads share.
pub struct Vm {
    /// What it was asked to do.
    pub options: Options,
    /// When the process began to make it.
    pub started: Instant,
    /// Where the bootstrap loader finds classes.
    pub boot_path: BootClassPath,
    /// The objects.
    pub heap: Arc<Heap>,
    /// The loaders and their classes.
    pub registry: Registry<Running>,
    /// What runs bytecode.
    pub machine: Machine,
    /// The platform threads.
    pub threads: Threads,
    /// Those who hear of what happens, in the order in which they do.
    pub listeners: &'static [&'static dyn Listener],
    /// What [`state`](Self::state) gives.
    pub states: States,
}

/// At most one value of each type.
pub struct States([OnceLock<(TypeId, Box<dyn Any + Send + Sync>)>; MAX_STATES]);

impl Default for States {
    fn default() -> Self {
        Self([const { OnceLock::new() }; MAX_STATES])
    }
}

/// The process's VM.
///
/// # Panics
/// If none has been [installed](Vm::install).
#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("nothing runs before the VM is made")
}

impl Vm {
    /// Makes this the process's VM, unless it has one.
    pub fn install(self) -> Option<&'static Self> {
        VM.set(self).ok().map(|()| vm())
    }

    /// The feature release of the class library: 8, 17, 25. To ask what it has, use [`Feature`](crate::jdk::Feature).
    #[inline]
    pub fn release(&self) -> u32 {
        self.options.jdk.feature()
    }

    /// The VM's one `T`, which starts as the default. A module keeps what threads share in a type of its own, here,
    /// rather than in a `static`. Making the default must not ask for another state.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        let new = || (TypeId::of::<T>(), Box::new(T::default()) as Box<dyn Any + Send + Sync>);
        let mut states = self.states.0.iter().map(|slot| slot.get_or_init(new));
        let (_, state) = states.find(|(id, _)| *id == TypeId::of::<T>()).expect("there is a slot for each module");
        state.downcast_ref().expect("it was stored under its own type")
    }

    /// Tells every listener.
    #[inline]
    pub fn tell(&self, news: impl FnMut(&'static dyn Listener)) {
        self.listeners.iter().copied().for_each(news);
    }
}
