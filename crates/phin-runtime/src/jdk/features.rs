//! What only some releases of the class library have or do. No code outside `jdk` compares release numbers.

use crate::prelude::*;

/// Something that came with one release, and that all later ones have.
#[derive(Clone, Copy, Debug)]
pub enum Feature {
    /// The module system, and with it the three phases of `System`'s start.
    Modules,
    /// `VersionProps.print` is told which stream to use.
    VersionToEitherStream,
    /// The messages for a bad index, a failed cast and an absent native method give the details.
    DetailedMessages,
    /// `Inflater`'s natives take their buffers as arguments.
    InflaterTakesBuffers,
    /// `UnsafeConstants`, which the VM fills in.
    UnsafeConstants,
    /// `Thread` sets its own interrupt flag.
    InterruptFlagInThread,
    /// `MemberName` has a flag for a final field that reflection cannot set.
    TrustedFinalFlag,
    /// A class whose initialization has failed gives that failure as the cause at each later use.
    InitializationErrorCause,
    /// The inner loops of cryptography and text coding mean what the VM's intrinsics take them to.
    KnownIntrinsics,
    /// The module system starts from the objects in two static fields, if the VM has filled those.
    ArchivedModules,
    /// Virtual threads, and the part of JVMTI that is about them.
    VirtualThreads,
    /// JVMTI no longer counts the threads that wait for a notification among those that want the monitor.
    SeparateWaiters,
    /// `ThreadDumper`, which writes all threads to a file.
    ThreadDumper,
    /// The VM has made two threads of its own by the time that `main` has its id.
    ReservedThreadIds,
}

impl Feature {
    fn first_release(self) -> u32 {
        match self {
            Self::Modules | Self::VersionToEitherStream | Self::DetailedMessages => 9,
            Self::InflaterTakesBuffers => 11,
            Self::UnsafeConstants => 13,
            Self::InterruptFlagInThread => 14,
            Self::TrustedFinalFlag => 15,
            Self::InitializationErrorCause | Self::KnownIntrinsics | Self::ArchivedModules => 17,
            Self::VirtualThreads => 19,
            Self::ThreadDumper => 21,
            Self::SeparateWaiters => 23,
            Self::ReservedThreadIds => 24,
        }
    }

    /// Whether the VM's class library has it.
    #[inline]
    pub fn is_present(self) -> bool {
        vm().release() >= self.first_release()
    }
}
