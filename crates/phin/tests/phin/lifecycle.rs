//! JVMS chapters 4 and 5, a topic to a program.

fixtures!("lifecycle":
    AccessControl,
    Arithmetic,
    ArrayClasses,
    BootAppend,
    ByteSources,
    DefineErrors,
    Delegation,
    DynamicLinkage,
    Exceptions,
    ExitHalt,
    ExitNormal,
    ExitSignal,
    ExitStatus,
    ExitUncaught,
    FormatErrors,
    HierarchyErrors,
    InitFailure,
    InitInterfaces,
    InitOrder,
    InitThreads,
    InitTriggers,
    LoaderConstraints,
    Monitors,
    NativeBinding,
    OldVersions,
    References,
    Reflection,
    Resolution,
    Selection,
    Unloading,
    UnloadingRoots,
    VerifyErrors,
    VerifyNone,
);

/// The same rules hold in compiled code, which these short programs would otherwise never reach. The threshold is low
/// enough for their own methods, and spares most of the library's start-up. `cargo xtask compiler` runs all with `-Xcomp`.
mod compiled {
    fixtures!("lifecycle", options ["-Xbatch", "-XX:CompileThreshold=4", "--verify-graphs"]:
        Arithmetic, DynamicLinkage, Exceptions, InitThreads, InitTriggers, Monitors, Selection, Unloading,
    );
}
