//! Ordinary programs that lean on the class library.

fixtures!("programs":
    Assertions,
    BootLayer,
    BulkMemory,
    ChildProcess,
    Churn,
    Concatenation,
    Continuations,
    FileIo,
    Hello,
    HotCode,
    Inflating,
    InstanceMain,
    Intrinsics,
    Lambdas,
    Management,
    MemberOrder,
    NotifiedWaiter,
    NullMessages,
    OddBytecode,
    OldInternals,
    OwnLoader,
    PackageAccess,
    PolymorphicCalls,
    Records,
    RemoteManagement,
    ReservedStack,
    ResourceLimits,
    ReflectiveCalls,
    SharedArenas,
    Shortcuts,
    SignalNames,
    Sockets,
    StackWalking,
    StoppedThreads,
    Streams,
    ThreadDump,
    ThreadPools,
    TruncatedFile,
    VirtualMonitors,
    VirtualStacks,
    VirtualThreads,
);

/// The smaller ones, with objects moving under the VM's feet. A prime interval lands on different chances in each loop.
mod gc_stress {
    fixtures!("programs", options ["--gc-stress=101"]: Concatenation, Lambdas, OwnLoader, Records, ThreadPools);
    fixtures!("programs", options ["--gc-stress=1009"]: StackWalking, VirtualMonitors);
    fixtures!("programs", options ["--gc-stress=211", "--verify-heap"]: Hello);
}

mod demonstration {
    fixtures!("demo": Lifecycle);
}
