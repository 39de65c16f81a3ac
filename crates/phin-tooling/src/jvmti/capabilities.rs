//! What an agent may ask to be able to do. One that is not named here is never granted.

use phin_runtime::prelude::*;

use super::agents::Phase;

bitflags::bitflags! {
    /// The first half of `jvmtiCapabilities`. The second is reserved.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Can: u64 {
        const TAGS = 1 << 0;
        const FIELD_WRITES = 1 << 1;
        const FIELD_READS = 1 << 2;
        const BYTECODES = 1 << 3;
        const SYNTHETIC = 1 << 4;
        const OWNED_MONITORS = 1 << 5;
        const CONTENDED_MONITOR = 1 << 6;
        const MONITOR_USAGE = 1 << 7;
        const POP_FRAME = 1 << 8;
        const REDEFINE = 1 << 9;
        const SIGNAL_THREAD = 1 << 10;
        const SOURCE_FILE = 1 << 11;
        const LINE_NUMBERS = 1 << 12;
        const DEBUG_EXTENSION = 1 << 13;
        const VARIABLES = 1 << 14;
        const METHOD_ORDER = 1 << 15;
        const STEPS = 1 << 16;
        const EXCEPTIONS = 1 << 17;
        const FRAME_POPS = 1 << 18;
        const BREAKPOINTS = 1 << 19;
        const SUSPEND = 1 << 20;
        const REDEFINE_ANY = 1 << 21;
        const OWN_CPU_TIME = 1 << 22;
        const CPU_TIME = 1 << 23;
        const METHOD_ENTRIES = 1 << 24;
        const METHOD_EXITS = 1 << 25;
        const ALL_CLASS_HOOKS = 1 << 26;
        const MONITOR_EVENTS = 1 << 28;
        const COLLECTIONS = 1 << 31;
        const OBJECT_FREE = 1 << 32;
        const EARLY_RETURN = 1 << 33;
        const MONITOR_DEPTHS = 1 << 34;
        const CONSTANT_POOL = 1 << 35;
        const RETRANSFORM = 1 << 37;
        const RETRANSFORM_ANY = 1 << 38;
        const VIRTUAL_THREADS = 1 << 44;
    }
}

impl Can {
    /// Those that need a debuggable machine, which it can become only before it runs any code.
    pub const DEBUG: Self = Self::FIELD_WRITES
        .union(Self::FIELD_READS)
        .union(Self::POP_FRAME)
        .union(Self::VARIABLES)
        .union(Self::STEPS)
        .union(Self::EXCEPTIONS)
        .union(Self::FRAME_POPS)
        .union(Self::BREAKPOINTS)
        .union(Self::METHOD_ENTRIES)
        .union(Self::METHOD_EXITS)
        .union(Self::EARLY_RETURN);

    /// Those that can be granted now.
    pub fn potential() -> Self {
        let mut potential = Self::all();
        potential.set(Self::DEBUG, Phase::current() == Phase::Loading || vm().machine.is_debuggable());
        potential.set(Self::VIRTUAL_THREADS, jdk::Feature::VirtualThreads.is_present());
        potential
    }
}
